"""Record the samples' traces again: `python -m sample_runs.remake [NAME...]`."""

import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from sample_runs import FOLDER, RECORDINGS, Sample
from sessions.recording.launcher import Recording


def record(sample: Sample) -> bytes:
    """The sample's trace, without the paths of the machine that made it."""
    with TemporaryDirectory() as scratch:
        run = Recording(sample.command, Path(scratch, "run.jsonl"), python=sys.executable, directory=str(FOLDER))
        if status := run.wait():
            sys.exit(f"{' '.join(sample.command)} ended with status {status}; run it in {FOLDER} to see why")
        lines = run.path.read_bytes().splitlines(keepends=True)
    for number, line in enumerate(lines):
        if "directory" in (fields := json.loads(line)):
            lines[number] = json.dumps(fields | {"python": "", "directory": ""}, separators=(",", ":")).encode() + b"\n"
    return b"".join(lines)


if __name__ == "__main__":
    for name in sys.argv[1:] or RECORDINGS:
        if name not in RECORDINGS:
            sys.exit(f"there is no sample {name!r}; choose from {', '.join(RECORDINGS)}")
        RECORDINGS[name].path.write_bytes(record(RECORDINGS[name]))
        print(RECORDINGS[name].path)
