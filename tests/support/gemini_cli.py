"""Writes Gemini CLI's chat files."""

from tests.support.chats import saved

SESSION = "5eed0001-0000-4000-8000-000000000000"


def response(call_id, output):
    return {"functionResponse": {"id": call_id, "name": "read_file", "response": {"output": output}}}


class ChatFile:
    def __init__(self, session_id=SESSION, minute=0):
        self.lines = [{"sessionId": session_id, "projectHash": "abc", "startTime": "2026-03-02T10:00:00Z"}]
        self.minute = minute

    def entry(self, name, kind, content, **more):
        time = f"2026-03-02T10:{self.minute:02}:{len(self.lines):02}Z"
        self.lines.append({"id": name, "timestamp": time, "type": kind, "content": content, **more})
        return self.lines[-1]

    def user(self, name, text):
        self.entry(name, "user", [{"text": text}])

    def reply(self, name, text, tokens, **more):
        counts = {"input": tokens, "output": 7, "cached": tokens // 2, "thoughts": 3, "tool": 0}
        return self.entry(name, "gemini", text, tokens=counts, model="gemini-2.5-pro", **more)

    def read(self, name, tokens, output, results_apart=True, **more):
        """A reply that reads a file, written again at each step as Gemini CLI does."""
        reply = self.reply(name, "", tokens)
        call = {"id": f"{name}-call", "name": "read_file", "args": {"file_path": f"{name}.md"}} | more
        result = [response(call["id"], output)]
        self.lines += [reply | {"toolCalls": [call]}, reply | {"toolCalls": [call | {"result": result}]}]
        if results_apart:
            self.entry(f"{name}-result", "user", result)

    def save(self, folder, name="session-2026-03-02T10-00-5eed0001.jsonl"):
        return saved(folder, self.lines, name)


def short_chat(results_apart=True):
    chat = ChatFile()
    chat.user("u0", "<session_context>\nThis is the Gemini CLI. It is March.\n</session_context>")
    chat.user("u1", "What is sown?")
    chat.read("r1", 100, "Leeks, in bed 4.", results_apart)
    chat.reply("r2", "Leeks.", 140, thoughts=[{"subject": "Beds", "description": "One is sown."}])
    return chat
