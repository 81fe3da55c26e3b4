"""A real HTTP server on loopback, scripted by a test."""

import json
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def reply(body=b"", status=200, **headers):
    """`body` is bytes, text, a JSON value, or an iterator of pieces to send one by one."""
    if isinstance(body, dict | list):
        body, headers = json.dumps(body), {"content_type": "application/json"} | headers
    return status, headers, body.encode() if isinstance(body, str) else body


def in_turn(*replies):
    remaining = iter(replies)
    return lambda request: next(remaining)


class Exchange(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        request = Request(self.command, self.path, self.headers, body, self.client_address[1])
        self.server.requests.append(request)
        status, headers, content = self.server.answer(request)
        with suppress(OSError):
            self.send_response(status)
            for name, values in headers.items():
                for value in values if isinstance(values, list) else [values]:
                    self.send_header(name.replace("_", "-"), value)
            whole = isinstance(content, bytes)
            self.send_header(*(("content-length", len(content)) if whole else ("connection", "close")))
            self.end_headers()
            for piece in [content] if whole else content:
                self.wfile.write(piece)

    do_POST = do_PUT = do_GET

    def log_message(self, *arguments):
        pass


class Request:
    def __init__(self, method, path, headers, body, client_port):
        self.method, self.path, self.headers, self.body, self.client_port = method, path, headers, body, client_port

    @property
    def json(self):
        return json.loads(self.body)


class Server(ThreadingHTTPServer):
    block_on_close = False

    def __init__(self, answer, tls=None):
        super().__init__(("127.0.0.1", 0), Exchange)
        self.answer, self.requests = answer, []
        self.url = f"http{'s' if tls else ''}://127.0.0.1:{self.server_port}"
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)

    def handle_error(self, request, client_address):
        """Clients hang up on purpose in these tests."""


def chat(text, finish_reason="stop"):
    choice = {"message": {"role": "assistant", "content": text}, "finish_reason": finish_reason}
    return reply({"choices": [choice], "usage": {"prompt_tokens": 100, "completion_tokens": 20}})
