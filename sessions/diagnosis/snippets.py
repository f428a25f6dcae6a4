"""Settings as code for the frameworks that can apply them."""

from sessions.policies.settings import KNOBS, Settings

_IN_PROMPTISE = (
    "after_tool_results",
    "keep_result_chars",
    "reuse_results",
    "history_messages",
    "history_chars",
    "max_tokens",
    "max_result_chars",
)


def snippets(settings: Settings) -> dict[str, str]:
    """By framework. One that has no equivalent is left out."""
    if settings.policy == "recorded":
        return {}
    default = Settings()
    fields = [knob.field for knob in KNOBS if settings.uses(knob)]
    given = {name: getattr(settings, name) for name in fields if getattr(settings, name) != getattr(default, name)}
    code = {"ctxinspect": f"build_agent(..., context_compaction={_compaction(given)})"}
    if settings.lists_facts or settings.tool_caps:
        return code

    shared = {name: value for name, value in given.items() if name in _IN_PROMPTISE}
    if settings.policy == "full":
        off = _compaction({"enabled": False, **shared}) if shared else "False"
        code["Promptise"] = f"build_agent(..., context_compaction={off})"
    elif settings.policy in ("auto", "ledger"):
        pattern = 'agent_pattern="managed", ' * (settings.policy == "ledger")
        code["Promptise"] = f"build_agent(..., {pattern}context_compaction={_compaction(shared)})"
        if settings.policy == "auto" and settings.after_tool_results > 50:
            code["Promptise"] += "  # Promptise counts no further than 50 results, so this threshold never fires"

    keep, trigger = settings.keep_results, settings.trigger_tokens
    middleware = {
        "full": "",
        "clear": f"ContextEditingMiddleware(edits=[ClearToolUsesEdit(trigger={trigger}, keep={keep})])",
        "summarize": f'SummarizationMiddleware(model, trigger=("tokens", {trigger}), keep=("messages", {2 * keep}))',
    }.get(settings.policy)
    if middleware is not None and settings.max_result_chars is None:
        code["LangChain"] = f"create_agent(..., middleware=[{middleware}])"
    return code


def _compaction(given: dict[str, object]) -> str:
    if given == {"policy": "full"}:
        return "False"
    values = {name: list(value) if isinstance(value, tuple) else value for name, value in given.items()}
    return f"ContextCompaction({', '.join(f'{name}={value!r}' for name, value in values.items())})"
