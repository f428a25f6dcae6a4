"""An MCP server with no SDK, which does all that the specification allows and Python's SDK would not."""

import json
import sys

LONG_NAME = "warehouse.inventory." + "very_" * 12 + "long"
NAME = {"type": "object", "properties": {"name": {"type": "string", "pattern": r"^\p{L}+$"}}}
TOOLS = [
    {"name": "greet", "inputSchema": NAME, "outputSchema": NAME},
    {"name": "misspell", "inputSchema": {"type": "object"}, "outputSchema": NAME},
    *(
        {"name": name, "inputSchema": {"type": "object"}}
        for name in ("files.read", "files_read", "files.list", LONG_NAME, LONG_NAME + "er", "hang", "weather")
    ),
]


def result_of(name, arguments):
    if name == "greet":
        return {"content": [{"type": "text", "text": json.dumps(arguments)}], "structuredContent": arguments}
    if name == "misspell":
        return {"content": [], "structuredContent": {"name": "R2"}}
    if name == "weather":
        return {"content": [{"type": "text", "text": "See the data."}], "structuredContent": {"celsius": 21}}
    return {"content": [{"type": "text", "text": f"ran {name}"}]}


def serve():
    for line in sys.stdin:
        request = json.loads(line)
        params = request.get("params") or {}
        if request["method"] == "initialize":
            about = {"name": "plain", "version": "1"}
            result = {"protocolVersion": params["protocolVersion"], "capabilities": {"tools": {}}, "serverInfo": about}
        elif request["method"] == "tools/list":
            result = {"tools": TOOLS}
        elif request["method"] == "tools/call" and params["name"] != "hang":
            result = result_of(params["name"], params.get("arguments"))
        else:
            continue
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)


if __name__ == "__main__":
    serve()
