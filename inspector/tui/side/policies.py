"""The policies that the side panel offers for a run, its own first."""

from collections.abc import Sequence

from sessions.policies.description import Policy
from sessions.policies.own import FULL, GENERAL, RECORDED
from sessions.simulation.choosing import policies
from sessions.simulation.detection import Detection


def offered(detected: Detection, functions: Sequence[Policy]) -> dict[str, list[Policy]]:
    """In groups, by heading. `functions` are the user's own. A rule built into another harness is left out."""
    harness, start = detected.harness, detected.settings.description
    groups = {
        "To compare with": [RECORDED, FULL] if start is RECORDED else [FULL],
        harness.title or "This harness": list(harness.policies),
        "This run": [policy for policy in (start, detected.closest) if policy and policy.name not in GENERAL],
        "Your own": list(functions),
        "General": [policy for policy in GENERAL.values() if policy is not RECORDED],
        "Of frameworks and providers": [
            each for each in policies().values() if not (each.always_on or each is RECORDED)
        ],
    }
    seen: set[Policy] = set()
    for heading, group in groups.items():
        groups[heading] = [policy for policy in dict.fromkeys(group) if policy not in seen]
        seen.update(group)
    return {heading: group for heading, group in groups.items() if group}
