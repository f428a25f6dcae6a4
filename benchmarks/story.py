"""A seeded agent run: what the model says and calls at each step, and what its tools return."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from random import Random
from typing import Any

Json = dict[str, Any]

MODEL = "gpt-5-mini"
QUESTION = "Last night's freight manifests do not add up. Find the depot at fault, and say why."
PHRASE = "scale 7 at the north depot reads 40 kg low"
"""It stands in the second result only."""

_NOUNS = "crate pallet depot route driver permit tariff seal berth cargo ramp scale label token key dock".split()  # noqa: SIM905
_VERBS = "weighs loads signs holds routes scans clears bills stacks seals".split()  # noqa: SIM905
_TOOLS = {"tail_log": "log", "open_source": "py", "get_records": "json", "open_manual": "txt"}
_SECRET = "FREIGHT_DB_PASSWORD=made-up-4-benchmarks"
_LINES = 4000


@dataclass(frozen=True)
class Fetch:
    id: str
    tool: str
    arguments: Json
    result: str


@dataclass(frozen=True)
class Step:
    number: int
    said: str
    fetches: list[Fetch]

    @property
    def reply(self) -> Json:
        calls = [
            {"id": f.id, "type": "function", "function": {"name": f.tool, "arguments": json.dumps(f.arguments)}}
            for f in self.fetches
        ]
        return {"role": "assistant", "content": self.said} | ({"tool_calls": calls} if calls else {})

    @property
    def messages(self) -> list[Json]:
        """What it adds to the history, as Chat Completions spells it."""
        return [self.reply, *({"role": "tool", "tool_call_id": f.id, "content": f.result} for f in self.fetches)]


@dataclass(frozen=True)
class Story:
    seed: int
    calls: int
    width: int = 1
    """Tool calls in each step."""
    chars: int | None = None
    """Of each result. By default 1,000 to 8,000, and 50,000 in every fiftieth step."""

    @property
    def opening(self) -> list[Json]:
        prompt = "You audit freight records with the tools. " + " ".join(_lines(self.seed % 8, "txt")[:40])
        return [{"role": "system", "content": prompt}, {"role": "user", "content": f"{QUESTION} (case {self.seed})"}]

    @property
    def tools(self) -> list[Json]:
        schema = {"type": "object", "properties": {"path": {"type": "string"}}, "required": ["path"]}
        return [
            {
                "type": "function",
                "function": {"name": name, "description": f"Reads a {kind} file.", "parameters": schema},
            }
            for name, kind in _TOOLS.items()
        ]

    def __iter__(self) -> Iterator[Step]:
        """The last step is the answer, which names a file that an earlier result did."""
        random = Random(self.seed)
        for number in range(1, self.calls):
            yield Step(number, _line(random, "txt"), [self._fetch(random, number) for _ in range(self.width)])
        yield Step(self.calls, "The north depot is at fault; see calibration_7b.log.", [])

    def _fetch(self, random: Random, number: int) -> Fetch:
        tool, kind = random.choice(list(_TOOLS.items()))
        chars = self.chars or (50_000 if number % 50 == 25 else random.randrange(1000, 8000))
        lines = _lines(self.seed % 8, kind)
        result = "\n".join(random.choices(lines, k=1 + chars * 50 // sum(map(len, lines[:50]))))
        result += {2: f"\ncalibration_7b.log: {PHRASE}", 3: f"\n{_SECRET}"}.get(number, "")
        path = f"/freight/{random.choice(_NOUNS)}/{random.getrandbits(24):06x}.{kind}"
        return Fetch(f"call_{random.getrandbits(64):016x}", tool, {"path": path}, result)


def tokens(value: object) -> int:
    """Made-up usage."""
    return len(json.dumps(value)) * 3 // 10


@cache
def _lines(seed: int, kind: str) -> list[str]:
    random = Random(f"{seed} {kind}")
    return [_line(random, kind) for _ in range(_LINES)]


def _line(random: Random, kind: str) -> str:
    (a, b, c), verb, n = random.sample(_NOUNS, 3), random.choice(_VERBS), random.randrange(10, 10_000)
    if kind == "log":
        return f"2027-03-02 03:{n % 60:02}:{n % 59:02} {a} trip={random.getrandbits(36):09x} {verb} {b} kg={n}"
    if kind == "py":
        return f'def {verb}_{a}_{n}({b}):\n    return [each.{c} for each in {b}.items if each.kg < {n}]  # "{a}"\n'
    if kind == "json":
        return json.dumps({"ref": f"{random.getrandbits(40):010x}", a: n, "marks": [b, c], "state": verb})
    return f"Every {a} {verb} its {b} before the {c} leaves, unless it is over {n % 1000} kg."
