"""Record, read, count and re-simulate the model calls of an agent run."""
