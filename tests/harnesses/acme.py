"""A harness and its policy in one file, as another package would write them."""

from sessions.harnesses import Harness
from sessions.policies import sizes
from sessions.policies.clues import SEARCH
from sessions.policies.description import COUNTS, HISTORY_REMEDIES, Knob, Policy, call_code
from sessions.policies.mechanisms.drop import Dropping

MEMORY = Knob("memory", 8, "How many results stay.", steps=COUNTS, remedies=HISTORY_REMEDIES, counts=sizes.results)


class Forgetting(Dropping):
    pins_question = True

    def start_at_call(self) -> int:
        return self.start_of_newest_results(self.settings[MEMORY])


POLICY = Policy(
    name="acme.forget",
    help="the question and the newest results",
    build=Forgetting,
    knobs=(MEMORY,),
    guess=lambda clues: [{"memory": SEARCH}] if clues.dropped else [],
    tuned=(MEMORY,),
    code=lambda settings: call_code("acme.Agent", settings),
)
HARNESS = Harness(name="acme", title="Acme", prompt_signs=("You look things up.",), policies=(POLICY,))
