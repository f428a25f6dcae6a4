"""Asks a model in every way with every HTTP client, and prints what came back. A request's text names the way."""

import asyncio
import json
import sys

import aiohttp
import httpx
import httpx2
import requests

URL = sys.argv[1] + "/chat/completions?key=key-in-the-query"
HEADERS = {"Authorization": "Bearer key-in-the-header", "X-Other": "other-header"}
WAYS = ["plain", "stream", "gzip", "br", "zstd", "refused", "dropped", "abandoned"]
results = {}


def body(client, way):
    streamed = way in ("stream", "dropped", "abandoned")
    return {"model": "m", "messages": [{"role": "user", "content": f"{client} {way} é"}], "stream": streamed}


def with_httpx(client, way):
    with client.stream("POST", URL, json=body(type(client).__module__, way), headers=HEADERS) as reply:
        return next(reply.iter_lines()) if way == "abandoned" else [reply.read().decode(), bool(reply.elapsed)]


async def with_httpx_async(client, way):
    async with client.stream("POST", URL, json=body(f"{type(client).__module__}-async", way), headers=HEADERS) as reply:
        return await anext(reply.aiter_lines()) if way == "abandoned" else (await reply.aread()).decode()


def with_requests(client, way):
    request = body("requests", way)
    with client.post(URL, json=request, headers=HEADERS, stream=request["stream"]) as reply:
        return next(reply.iter_lines(None)).decode() if way == "abandoned" else reply.text


async def with_aiohttp(client, way):
    request = body("aiohttp", way)
    content = {"json": request} if way == "plain" else {"data": json.dumps(request)}
    async with client.post(URL, headers=HEADERS, **content) as reply:
        return (await reply.content.readline()).decode() if way == "abandoned" else await reply.text()


async def main():
    async with aiohttp.ClientSession() as session:
        for name, ask, client in [
            ("httpx", with_httpx, httpx.Client(verify=False)),
            ("httpx2", with_httpx, httpx2.Client(verify=False)),
            ("httpx-async", with_httpx_async, httpx.AsyncClient(verify=False)),
            ("httpx2-async", with_httpx_async, httpx2.AsyncClient(verify=False)),
            ("requests", with_requests, requests.Session()),
            ("aiohttp", with_aiohttp, session),
        ]:
            for way in WAYS:
                try:
                    result = ask(client, way)
                    results[f"{name} {way}"] = await result if asyncio.iscoroutine(result) else result
                except Exception as error:
                    results[f"{name} {way}"] = type(error).__name__


asyncio.run(main())
requests.post(sys.argv[1] + "/embeddings", json={"model": "m", "input": ["other traffic"]})
requests.post(sys.argv[1] + "/channels/7/messages", json={"model": "m", "content": "other traffic"})
print(json.dumps(results))
