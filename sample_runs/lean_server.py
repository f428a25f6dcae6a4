"""An MCP server that does the counting itself, and lets the model look up the lines it wants."""

import json
import re

from logs_server import list_logs, read_log, serve

MOST_LINES = 20


def log_summary(service: str) -> str:
    """Get one service's line count per level, its time span, its slowest request and all its ERROR lines."""
    log: str = read_log(service)
    if service not in list_logs():
        return log
    lines = log.splitlines()
    by_level: dict[str, list[str]] = {}
    for entry in lines:
        by_level.setdefault(entry.split()[1], []).append(entry)
    return json.dumps(
        {
            "service": service,
            "levels": {level: len(own) for level, own in by_level.items()},
            "span": [lines[0].split()[0], lines[-1].split()[0]],
            "slowest": max(lines, key=_duration),
            "errors": by_level.get("ERROR", []),
        }
    )


def search_log(service: str, text: str, limit: int = MOST_LINES) -> str:
    """Find the lines of one service's log that contain `text`: at most `limit`, and never more than 20."""
    log: str = read_log(service)
    if service not in list_logs():
        return log
    found = [line for line in log.splitlines() if text in line]
    shown = found[: max(0, min(limit, MOST_LINES))]
    return "\n".join([f"{len(shown)} of {len(found)} matching lines:", *shown])


def _duration(line: str) -> int:
    return int(found[1]) if (found := re.search(r"duration=(\d+)", line)) else 0


if __name__ == "__main__":
    serve(list_logs, log_summary, search_log)
