"""The agent that comes with ctxinspect: `sessions.build_agent`."""

from sessions.harnesses.harness import Harness
from sessions.policies.own import OWN_POLICIES
from sessions.policies.wording import FACTS, SUMMARY

HARNESS = Harness(
    name="ctxinspect",
    title="build_agent",
    modules=("sessions.agent",),
    openings={SUMMARY: "summary", FACTS: "facts"},
    policies=OWN_POLICIES,
)
