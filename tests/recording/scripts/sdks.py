"""Asks through each provider's own SDK: plain and streamed, sync and async."""

import asyncio
import sys

import anthropic
import openai
from google import genai

ORIGIN, KEY = sys.argv[1], "the-key-of-this-test"
CHAT = {"model": "gpt-5-mini", "messages": [{"role": "user", "content": "Hi"}]}
CLAUDE = {**CHAT, "model": "claude-sonnet-4-5", "max_tokens": 50, "system": "Be brief."}
GEMINI = {"model": "gemini-2.5-flash", "contents": "Hi", "config": {"system_instruction": "Be brief."}}
COUNTED = {"stream": True, "stream_options": {"include_usage": True}}

gpt = openai.OpenAI(base_url=ORIGIN + "/v1", api_key=KEY)
gpt.chat.completions.create(**CHAT)
list(gpt.chat.completions.create(**CHAT, **COUNTED))
claude = anthropic.Anthropic(base_url=ORIGIN, api_key=KEY)
claude.messages.create(**CLAUDE)
with claude.messages.stream(**CLAUDE) as stream:
    stream.until_done()
gemini = genai.Client(api_key=KEY, http_options={"base_url": ORIGIN})
gemini.models.generate_content(**GEMINI)
list(gemini.models.generate_content_stream(**GEMINI))


async def main():
    for http_client in (None, openai.DefaultAioHttpClient()):
        async with openai.AsyncOpenAI(base_url=ORIGIN + "/v1", api_key=KEY, http_client=http_client) as gpt:
            await gpt.chat.completions.create(**CHAT)
            [_ async for _ in await gpt.chat.completions.create(**CHAT, **COUNTED)]
    async with anthropic.AsyncAnthropic(base_url=ORIGIN, api_key=KEY) as claude:
        await claude.messages.create(**CLAUDE)
        [_ async for _ in await claude.messages.create(**CLAUDE, stream=True)]
    await gemini.aio.models.generate_content(**GEMINI)
    [_ async for _ in await gemini.aio.models.generate_content_stream(**GEMINI)]
    await gemini.aio.aclose()


asyncio.run(main())
