"""Writes Codex rollouts, and the same exchanges as each proxy would log them."""

import json

HOST, PATH = "https://api.openai.com", "/v1/chat/completions"
HEADERS = {"authorization": "Bearer header-secret"}


def claude_trace(exchanges, url=HOST + PATH):
    return [
        {
            "request": {"timestamp": 1.8e9 + n, "method": "POST", "url": url, "headers": HEADERS, "body": x["request"]},
            "response": {"timestamp": 1.8e9 + n, "status_code": 200, "headers": {}, "body": x["response"]},
            "logged_at": f"2027-01-15T08:00:{n + 2:02}.000Z",
        }
        for n, x in enumerate(exchanges)
    ]


def claude_tap(exchanges, path=PATH):
    return [
        {
            "timestamp": f"2027-01-15T08:00:{n + 2:02}+00:00",
            "turn": n + 1,
            "duration_ms": 2000,
            "upstream_base_url": HOST,
            "request": {"method": "POST", "path": path, "headers": HEADERS, "body": x["request"]},
            "response": {"status": 200, "headers": {}, "body": x["response"]},
        }
        for n, x in enumerate(exchanges)
    ]


def har(exchanges, url=HOST + PATH):
    headers = [{"name": name, "value": value} for name, value in HEADERS.items()]
    entries = [
        {
            "request": {
                "method": "POST",
                "url": url,
                "headers": headers,
                "postData": {"text": json.dumps(x["request"])},
            },
            "response": {"status": 200, "content": {"text": json.dumps(x["response"])}},
            "startedDateTime": f"2027-01-15T08:00:{n:02}.000Z",
            "time": 2000,
        }
        for n, x in enumerate(exchanges)
    ]
    return {"log": {"version": "1.2", "entries": entries}}


def uuid7(time):
    return f"019d0000-{time:04x}-7000-8000-000000000000"


def said(role, text):
    kind = "output_text" if role == "assistant" else "input_text"
    return {"type": "message", "role": role, "content": [{"type": kind, "text": text}]}


class Rollout:
    def __init__(self, time=1, **meta):
        self.lines, self.total = [], 0
        self.add("session_meta", id=uuid7(time), base_instructions={"text": "You are a gardener."}, **meta)

    def add(self, kind, **payload):
        self.lines.append({"timestamp": f"2026-03-02T10:00:{len(self.lines):02}Z", "type": kind, "payload": payload})

    def say(self, role, text):
        self.add("response_item", **said(role, text))

    def turn(self, text, time=2, model="gpt-5"):
        self.add("event_msg", type="task_started", turn_id=uuid7(time))
        self.add("turn_context", model=model)
        self.say("user", text)
        self.add("event_msg", type="user_message", message=text)

    def ask(self, id):
        self.add("response_item", type="reasoning", summary=[], encrypted_content="c2VjcmV0")
        self.add("response_item", type="function_call", name="shell", arguments='{"cmd":"ls"}', call_id=id)

    def answer(self, id, output="seeds.md"):
        self.add("response_item", type="function_call_output", call_id=id, output=output)

    def count(self, tokens, again=False):
        self.total += 0 if again else tokens
        last = {"input_tokens": tokens, "cached_input_tokens": tokens // 2, "output_tokens": 30 if tokens else 0}
        info = {
            "total_token_usage": {"input_tokens": self.total},
            "last_token_usage": last,
            "model_context_window": 900,
        }
        self.add("event_msg", type="token_count", info=info)


def codex_session(question="What is here?"):
    rollout = Rollout()
    rollout.turn(question)
    rollout.ask("c1")
    rollout.count(100)
    rollout.answer("c1")
    rollout.add("compacted", message="", replacement_history=[said("user", question)])
    rollout.say("assistant", "A seed list.")
    rollout.count(60)
    rollout.add("event_msg", type="thread_rolled_back", num_turns=1)
    return rollout.lines
