"""smolagents."""

from sessions.harnesses.harness import CutMarker, Harness

HARNESS = Harness(
    name="smolagents",
    title="smolagents",
    modules=("smolagents",),
    prompt_signs=("You are an expert assistant who can solve any task using ",),
    openings={"Now proceed and carry out this plan.": "injected"},
    calls_heading="Calling tools:\n",
    result_openings=("Observation:", "Call id:", "Error:"),
    cut_markers=(CutMarker(r"\.\.\._This content has been truncated to stay below \d+ characters_", ("middle",)),),
    noise=(r"(?m:^Call id: \S+$)",),
    failures=(r"\nNow let's retry: take care not to repeat previous errors!",),
)
