"""What takes longer than the list of calls, and so may come a moment after it."""

from sessions.analysis.facts import fates, needed
from sessions.analysis.inspection import Inspection
from sessions.analysis.weights import by_result, by_tool
from sessions.diagnosis.findings import all_findings, find
from sessions.metering.cache import fit


class Details:
    def __init__(self, run: Inspection) -> None:
        facts = needed(run)
        self.findings = find(run)
        self.facts = sorted(zip(facts, fates(run, facts), strict=True), key=lambda pair: pair[1].state == "in view")
        """Each with its fate. Those that left the view come first."""
        self.facts_kept = sum(fate.state == "in view" for _, fate in self.facts)
        self.heavy_results, self.heavy_tools = by_result(run), by_tool(run)
        self.cache_fit = fit(run.session.calls, run.figures)
        breaks = [finding for finding in all_findings(run) if finding.kind == "cache_break"]
        self.miss_causes = {call: finding.cause for finding in breaks for call in finding.calls}
        """By call, why the prompt cache missed."""
