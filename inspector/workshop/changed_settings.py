"""A simulation's settings, in the words of the side panel."""

from inspector.tui.side.controls import called_tools, controls
from sessions.analysis.inspection import Inspection
from sessions.simulation import settings_of


def changed_settings(run: Inspection) -> str:
    """Those that differ from the recording's, as Markdown."""
    before, after = settings_of(run.recorded), settings_of(run)
    changes = [] if after.policy == before.policy else [f"`policy` at `{after.policy}`"]
    main, folded = controls(after, called_tools(run))
    for control in main + folded:
        if not control.differs_from(before):
            continue
        if control.toggles:
            changes.append(f"`{control.label}` {'on' if control.value else 'off'}")
        else:
            changes.append(f"`{control.label}` at {control.text}")
    return " and ".join(changes) or "the recorded settings"
