from hypothesis import given
from hypothesis import strategies as st

from sessions.chain import EMPTY, common_length
from sessions.metering.blocks import BlockCounter
from sessions.metering.cache_rules import rule_for
from sessions.metering.counter import TokenCounter
from sessions.metering.formulas import formula_for
from sessions.metering.sent import PromptRequest, SentTree
from sessions.metering.steps import BilledSizes
from sessions.model import Call, Envelope, Message, Text

MESSAGES = [Message("user", (Text(word),)) for word in ("yes", "no")]


@given(st.lists(st.tuples(st.lists(st.sampled_from(MESSAGES), max_size=9), st.sampled_from("abc")), max_size=25))
def test_the_tree_finds_the_longest_beginning_and_who_first_sent_it(sent):
    counter = TokenCounter(BlockCounter(formula_for("gpt-5", "")), BilledSizes(keeps_reasoning=False))
    tree, requests = None, []
    for messages, thread in sent:
        count = counter.count(Call(envelope=Envelope("openai-chat"), view=EMPTY.plus(messages)))
        request = PromptRequest(count, count.total, rule_for("gpt-5"), "gpt-5", thread, None)
        tree = tree or SentTree(request)
        longest, sender = tree.add(request)
        if lengths := [common_length(messages, earlier) for earlier, _ in sent[: len(requests)]]:
            assert longest.depth == max(lengths)
            assert sender is requests[lengths.index(max(lengths))]
        requests.append(request)
