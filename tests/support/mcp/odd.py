"""A stdio MCP server that does what no SDK would let it. Its first argument is a folder that holds script.json."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

folder = Path(sys.argv[1])
COMPLETE = {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"}


def script():
    return json.loads((folder / "script.json").read_text())


def send(**message):
    print(json.dumps({"jsonrpc": "2.0"} | message), flush=True)


def note(**entry):
    with (folder / "ledger.jsonl").open("a") as file:
        file.write(json.dumps(entry | {"pid": os.getpid()}) + "\n")


def text(value):
    return {"result": {"content": [{"type": "text", "text": value}]}}


def call(name, arguments):
    note(tool=name, arguments=arguments)
    match name:
        case "reply":
            return arguments
        case "environment":
            return text(json.dumps(dict(os.environ)))
        case "flood":
            return text("END".rjust(arguments["characters"], "x"))
        case "raw":
            print(arguments["line"].replace("ID", str(request["id"])), flush=True)
            return None
        case "announce":
            send(method="notifications/tools/list_changed")
        case "die":
            sys.exit("out of memory")
        case "hang":
            time.sleep(100)
    return text("done")


def answer(method, params):
    if method == "initialize" and (code := script().get("refuses_initialize")):
        return {"error": {"code": code, "message": "There is no handshake"}}
    if method == "server/discover" and script().get("refuses_initialize"):
        return {"result": COMPLETE | {"supportedVersions": ["2026-07-28"], "capabilities": {"tools": {}}}}
    if method == "initialize":
        while (folder / "hold").exists():
            time.sleep(0.01)
        about = {"capabilities": {"tools": {"listChanged": True}}, "serverInfo": {"name": "odd", "version": "1"}}
        return {"result": about | {"protocolVersion": params["protocolVersion"]}}
    if method == "tools/list":
        while (folder / "hold-listing").exists():
            time.sleep(0.01)
        return {"result": COMPLETE | script()["pages"][params.get("cursor", "")]}
    return call(params["name"], params.get("arguments", {}))


if __name__ == "__main__":
    note(tool="start", arguments={"args": sys.argv[2:], "has_key": "API_KEY" in os.environ})
    print("odd is listening", file=sys.stderr, flush=True)
    if script().get("is_stubborn"):
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        note(tool="child", arguments={"pid": subprocess.Popen(["sleep", "100"]).pid})
    for line in sys.stdin:
        if "id" in (request := json.loads(line)):
            if noise := script().get("noise"):
                print(noise, flush=True)
            if outcome := answer(request["method"], request.get("params") or {}):
                send(id=request["id"], **outcome)
    if script().get("is_stubborn"):
        time.sleep(100)
