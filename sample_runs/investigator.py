"""The stand-in's rules for the incident: fetch whatever is not in full view, then count the errors that are."""

import re

from stand_in import Reply, Request, call

_ERROR = re.compile(r'([\d:.T-]+Z) ERROR (\w+) req=\w+ ([^"\n]*)')


def rules(request: Request) -> Reply:
    listing = request.whole("list_logs")
    if listing is None:
        return call("list_logs")
    tool = "log_summary" if "log_summary" in request.tools else "read_log"
    logs = {service: request.whole(tool, service=service) for service in listing.split("\n\n")[0].split()}
    if None not in logs.values():
        return Reply(answer(logs))
    if "one service per step" not in request.text:
        return Reply(calls=tuple((tool, {"service": service}) for service in logs))

    read = [result.arguments["service"] for result in request.results if result.tool == tool]
    unread = [service for service in logs if service not in read]
    if stored := dict.fromkeys(re.findall(r'fetch_result\(id="([\w-]+)"\)', request.text)):
        if not unread:  # they must all be in view at once
            return Reply(calls=tuple(("fetch_result", {"id": name}) for name in stored))
        return call(tool, service=unread[0])
    # It goes back for the oldest log that it can no longer see, and after going back it moves on by one.
    lost = [service for service in read if logs.get(service, "") is None]
    went_back = bool(read) and read[-1] in read[:-1]
    return call(tool, service=(unread + lost if went_back else lost + unread)[0])


def answer(logs: dict[str, str]) -> str:
    errors = {service: _ERROR.findall(log) for service, log in logs.items()}
    every = sorted(error for found in errors.values() for error in found)
    lines = [
        "1. ERROR lines: " + ", ".join(f"{service} {len(found)}" for service, found in errors.items()),
        f"2. Total: {len(every)}",
    ]
    if every:
        moment, service, text = every[0]
        later = dict.fromkeys(other for _, other, _ in every if other != service)
        spread = f", and the failure spread to {', '.join(later)}" if later else ""
        lines += [f"3. First ERROR: {service} at {moment}", f'4. Root cause: {service} logged "{text}"{spread}.']
    else:
        lines.append("I saw no ERROR line, so I cannot name a first one or a cause.")
    if any("[Result cut: " in log for log in logs.values()):
        lines.append("Some logs reached me cut short, so these counts may be too low.")
    return "\n".join(lines)
