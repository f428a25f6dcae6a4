"""Google's Agent Development Kit: `ContextFilterPlugin`."""

from collections.abc import Sequence

from sessions.harnesses.harness import Harness
from sessions.model import Message
from sessions.policies import kinds
from sessions.policies.description import Policy, call_code
from sessions.policies.mechanisms.drop import Dropping, guess_by_search

INVOCATIONS = kinds.kept_turns(
    "num_invocations_to_keep",
    None,
    "How many of the user's newest turns stay, the present one included.",
    label="invocations",
)


def _by_invocation(step: Sequence[Message], message: Message) -> bool:
    return message.role == "user" and step[-1].role != "user"


class Filter(Dropping):
    grouping = staticmethod(_by_invocation)

    def start_at_call(self) -> int:
        return len(self.steps) - int(self.settings[INVOCATIONS] or len(self.steps))


HARNESS = Harness(
    name="adk",
    title="Google ADK",
    modules=("google.adk",),
    prompt_signs=("You are an agent. Your internal name is ",),
    policies=(
        Policy(
            name="adk.filter",
            help="ContextFilterPlugin keeps the newest turns",
            build=Filter,
            knobs=(INVOCATIONS,),
            guess=guess_by_search(INVOCATIONS),
            tuned=(INVOCATIONS,),
            code=lambda settings: f"App(..., plugins=[{call_code('ContextFilterPlugin', settings)}])",
            off="Take ContextFilterPlugin out of the app's plugins.",
        ),
    ),
)
