"""Writes Claude Code sessions line by line."""

import json


def text(words):
    return {"type": "text", "text": words}


def use(id, name="Read", **arguments):
    return {"type": "tool_use", "id": id, "name": name, "input": arguments}


class Transcript:
    """Each method adds lines after the last one, or after `parent`, and gives the last new line's uuid."""

    def __init__(self, name="s1", start=0, **common):
        self.lines, self.last, self.name, self.clock = [], None, name, start
        self.common = {"sessionId": "s1", "isSidechain": False} | common

    def add(self, type, parent="last", **fields):
        self.clock += 1
        line = {"parentUuid": self.last if parent == "last" else parent, **self.common, "type": type, **fields}
        self.last = f"{self.name}-{len(self.lines)}"
        time = f"2026-03-02T10:{self.clock // 60:02}:{self.clock % 60:02}.000Z"
        self.lines.append(line | {"uuid": self.last, "timestamp": time})
        return self.last

    def user(self, content, **fields):
        return self.add("user", message={"role": "user", "content": content}, **fields)

    def result(self, id, content, **fields):
        return self.user([{"type": "tool_result", "tool_use_id": id, "content": content}], **fields)

    def reply(self, id, *blocks, model="claude-sonnet-4-5", stop="end_turn", parent="last", **tokens):
        usage = {"input_tokens": 5, "cache_read_input_tokens": 900, "cache_creation_input_tokens": 95}
        usage |= {"output_tokens": 20} | tokens
        for block in blocks:
            message = {"id": id, "role": "assistant", "model": model, "content": [block], "stop_reason": stop}
            self.add("assistant", parent, message=message | {"usage": usage})
            parent = "last"
        return self.last

    def compact(self, summary="We read the seed list.", **details):
        details = {"trigger": "auto", "preTokens": 150_000} | details
        self.add("system", None, subtype="compact_boundary", logicalParentUuid=self.last, compactMetadata=details)
        return self.user(summary, isCompactSummary=True)

    def save(self, path):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(json.dumps(line, separators=(",", ":")) + "\n" for line in self.lines))
        return path


def short_session():
    session = Transcript()
    session.user("When do I sow leeks?")
    session.reply("m1", text("Checking."), use("t1", file_path="seeds.md"))
    session.result("t1", "Leeks: February.")
    session.reply("m2", text("In February."))
    return session


def delegating_session():
    """A session, and the subagent to which it hands a task."""
    session = Transcript()
    session.user("Tidy the shed.")
    session.reply("m1", use("t1", "Task", subagent_type="Explore", prompt="List the tools."))
    helper = Transcript("h", start=2, isSidechain=True, agentId="a77")
    helper.user("List the tools.")
    helper.reply("h1", text("Looking."), use("t2", file_path="shed.md"))
    helper.result("t2", "hoe, rake")
    helper.reply("h2", text("A hoe and a rake."))
    session.clock = helper.clock
    session.result("t1", "A hoe and a rake.", toolUseResult={"usage": {"input_tokens": 999}})
    session.reply("m2", text("Done."))
    return session, helper
