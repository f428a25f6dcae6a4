"""ORIGIN whole|stream RESULT-WORDS QUESTION=CLIENT...: a tool call and an answer through each real client.

For each it prints the tool's arguments, the answer, and the input tokens that the last reply gave.
"""

import asyncio
import json
import sys

ORIGIN, STREAM, RESULT = sys.argv[1], sys.argv[2] == "stream", "word " * int(sys.argv[3])
SCHEMA = {"type": "object", "properties": {"name": {"type": "string"}}}
FUNCTION = {"name": "read", "description": "Read a log.", "parameters": SCHEMA}
CHAT = {"model": "gpt-5-mini", "tools": [{"type": "function", "function": FUNCTION}]}
CLAUDE = {"max_tokens": 50, "tools": [{"name": "read", "input_schema": SCHEMA}]}


def chat_loop(ask, question):
    messages = [{"role": "user", "content": question}]
    call = ask(messages)["choices"][0]["message"]["tool_calls"][0]
    function = {key: call["function"][key] for key in ("name", "arguments")}
    messages.append({"role": "assistant", "tool_calls": [{"id": call["id"], "type": "function", "function": function}]})
    reply = ask([*messages, {"role": "tool", "tool_call_id": call["id"], "content": RESULT}])
    return json.loads(function["arguments"]), reply["choices"][0]["message"]["content"], reply["usage"]["prompt_tokens"]


def chat(question):
    import openai

    completions = openai.OpenAI(base_url=ORIGIN + "/v1").chat.completions

    def ask(messages):
        if not STREAM:
            return completions.create(**CHAT, messages=messages).to_dict()
        with completions.stream(**CHAT, messages=messages, stream_options={"include_usage": True}) as stream:
            return stream.get_final_completion().to_dict()

    return chat_loop(ask, question)


def aiohttp(question):
    import aiohttp

    async def ask(messages):
        async with aiohttp.ClientSession(ORIGIN) as session:
            reply = await session.post("/v1/chat/completions", json=CHAT | {"messages": messages})
            return await reply.json()

    return chat_loop(lambda messages: asyncio.run(ask(messages)), question)


def requests(question):
    import requests

    url = ORIGIN + "/v1/chat/completions"
    return chat_loop(lambda messages: requests.post(url, json=CHAT | {"messages": messages}).json(), question)


def responses(question, held=False):
    import openai

    client = openai.OpenAI(base_url=ORIGIN + "/v1")

    def ask(items, **more):
        options = {"model": "gpt-5-mini", "tools": [{"type": "function", **FUNCTION}], "input": items, **more}
        if not STREAM:
            return client.responses.create(**options)
        with client.responses.stream(**options) as stream:
            return stream.get_final_response()

    items = [{"role": "user", "content": question}]
    first = ask(items)
    call = first.output[-1]
    result = {"type": "function_call_output", "call_id": call.call_id, "output": RESULT}
    sent_back = call.model_dump(include={"type", "call_id", "name", "arguments"})
    reply = ask([result], previous_response_id=first.id) if held else ask([*items, sent_back, result])
    return json.loads(call.arguments), reply.output_text, reply.usage.input_tokens


def held(question):
    return responses(question, held=True)


def claude_loop(client, question):
    def ask(messages):
        options = {"model": "claude-sonnet-4-5", "messages": messages, **CLAUDE}
        if not STREAM:
            return client.messages.create(**options)
        with client.messages.stream(**options) as stream:
            return stream.get_final_message()

    messages = [{"role": "user", "content": question}]
    content = ask(messages).content
    call = content[-1]
    assert all(block.signature == "signed" for block in content[:-1])
    used = {"type": "tool_use", "id": call.id, "name": call.name, "input": call.input}
    result = {"type": "tool_result", "tool_use_id": call.id, "content": RESULT}
    reply = ask([*messages, {"role": "assistant", "content": [used]}, {"role": "user", "content": [result]}])
    return call.input, reply.content[0].text, reply.usage.input_tokens + (reply.usage.cache_read_input_tokens or 0)


def anthropic(question):
    import anthropic

    return claude_loop(anthropic.Anthropic(base_url=ORIGIN), question)


def invoke(question):
    import anthropic

    return claude_loop(anthropic.AnthropicBedrock(base_url=ORIGIN, aws_region="us-east-1"), question)


def gemini(question):
    from google import genai

    client = genai.Client(http_options={"base_url": ORIGIN})

    def ask(contents):
        config = {"tools": [{"function_declarations": [FUNCTION]}]}
        options = {"model": "gemini-2.5-flash", "contents": contents, "config": config}
        models = client.models
        return list(models.generate_content_stream(**options))[-1] if STREAM else models.generate_content(**options)

    contents = [{"role": "user", "parts": [{"text": question}]}]
    first = ask(contents)
    result = {"role": "user", "parts": [{"function_response": {"name": "read", "response": {"output": RESULT}}}]}
    reply = ask([*contents, first.candidates[0].content, result])
    return first.function_calls[0].args, reply.text, reply.usage_metadata.prompt_token_count


def converse(question):
    import boto3

    client = boto3.client("bedrock-runtime", endpoint_url=ORIGIN)
    tools = {"tools": [{"toolSpec": {"name": "read", "inputSchema": {"json": SCHEMA}}}]}

    def ask(messages):
        options = {"modelId": "us.amazon.nova-pro-v1:0", "messages": messages, "toolConfig": tools}
        if not STREAM:
            reply = client.converse(**options)
            return reply["output"]["message"]["content"][0], reply["usage"]
        events = {kind: event for each in client.converse_stream(**options)["stream"] for kind, event in each.items()}
        block = events["contentBlockDelta"]["delta"]
        if "toolUse" in block:
            start = events["contentBlockStart"]["start"]["toolUse"]
            block = {"toolUse": start | {"input": json.loads(block["toolUse"]["input"])}}
        return block, events["metadata"]["usage"]

    messages = [{"role": "user", "content": [{"text": question}]}]
    call, _ = ask(messages)
    result = {"toolResult": {"toolUseId": call["toolUse"]["toolUseId"], "content": [{"text": RESULT}]}}
    said, usage = ask([*messages, {"role": "assistant", "content": [call]}, {"role": "user", "content": [result]}])
    return call["toolUse"]["input"], said["text"], usage["inputTokens"]


def ollama(question):
    import ollama

    def ask(messages):
        reply = ollama.Client(ORIGIN).chat("llama3", messages, tools=CHAT["tools"], stream=STREAM)
        pieces = list(reply) if STREAM else [reply]
        return pieces[0].message, pieces[-1].prompt_eval_count

    messages = [{"role": "user", "content": question}]
    first, _ = ask(messages)
    said, tokens = ask([*messages, first, {"role": "tool", "tool_name": "read", "content": RESULT}])
    return first.tool_calls[0].function.arguments, said.content, tokens


for job in sys.argv[4:]:
    subject, _, name = job.partition("=")
    print(json.dumps(globals()[name](f"Why is {subject} down?")))
