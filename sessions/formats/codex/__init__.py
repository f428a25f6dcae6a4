"""Codex CLI rollouts: the items of the model's history as they were added, with usage in events between them."""
