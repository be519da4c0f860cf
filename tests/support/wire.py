"""A client for fixtures that speaks raw JSON-RPC, so that it sees v1 and v2 servers alike."""

import contextlib
import http.client
import json
import os
import socket
import subprocess
import sys
import time

HELLO = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "wire", "version": "1"}}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def _data(text):
    with contextlib.suppress(ValueError):
        return json.loads(text)
    return text


class Stdio:
    def __init__(self, process):
        self.process, self.count, self.progress = process, 0, []
        self.hello = self.request("initialize", **HELLO)["result"]
        self.notify("notifications/initialized")

    def notify(self, method, **message):
        self.process.stdin.write(json.dumps({"jsonrpc": "2.0", "method": method, **message}) + "\n")
        self.process.stdin.flush()

    def request(self, method, **params):
        self.count += 1
        self.notify(method, id=self.count, params=params)
        for message in map(json.loads, self.process.stdout):
            if message.get("method") == "notifications/progress":
                self.progress.append(message["params"])
            elif "method" not in message:
                return message
        raise SystemExit("the server ended")

    def call(self, name, meta=None, **arguments):
        """Print what a model would see of a tool's result."""
        reply = self.request("tools/call", name=name, arguments=arguments, **({"_meta": meta} if meta else {}))
        result = reply.get("result") or {"content": [], "protocol error": reply["error"]["message"]}
        content = [_data(each["text"]) if "text" in each else each for each in result["content"]]
        print(name, result.get("protocol error") or ("failed" if result.get("isError") else "ok"), content)
        return result

    def show(self, method, **params):
        reply = self.request(method, **params)
        print(method, json.dumps(reply.get("result", reply.get("error", {}).get("message")), sort_keys=True))

    def tells(self, text, method, **params):
        print(method, repr(text), text in json.dumps(self.request(method, **params)))


@contextlib.contextmanager
def _running(arguments, env=None, **streams):
    with subprocess.Popen([sys.executable, *arguments], env={**os.environ, **(env or {})}, **streams) as process:
        try:
            yield process
        finally:
            process.kill()


@contextlib.contextmanager
def stdio(*arguments):
    with _running(arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        yield Stdio(process)


@contextlib.contextmanager
def listening(*arguments, **env):
    """Start a server with a free port in $PORT. Yields a function that prints how it answers a request."""
    port = free_port()
    with _running(arguments, {"PORT": str(port), **env}, stdout=subprocess.DEVNULL) as process:
        while True:
            with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                break
            if process.poll() is not None:
                raise SystemExit("the server ended")
            time.sleep(0.05)

        def ask(path, host="localhost", verb="POST"):
            link = http.client.HTTPConnection("127.0.0.1", port, timeout=30)
            body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": HELLO})
            accepted = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
            link.request(verb, path, body if verb == "POST" else None, {"Host": f"{host}:{port}", **accepted})
            reply = link.getresponse()
            kind = reply.headers.get_content_type() if reply.status == 200 else ""
            first = next(line for line in reply if line.startswith(b"data")) if verb == "GET" and kind else b""
            print(verb, path, host, reply.status, kind, "mcp-session-id" in reply.headers, first.partition(b"?")[0])

        ask.url = f"http://127.0.0.1:{port}"
        yield ask
