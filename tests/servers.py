"""A server on loopback that stands for the user's retriever or model."""

import json
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Event, Thread

from tests.scripted import LIBRARY


@dataclass
class Response:
    body: object = ""
    status: int = 200
    headers: dict = field(default_factory=dict)


HANG, DROP, HALF = "never answers", "closes the connection", "closes it within the body"


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.seen.append({"path": self.path, "key": self.headers["Authorization"], **body})
        answer = self.server.answer(body)
        if answer is HANG:
            self.server.closing.wait()
        elif answer is HALF:
            self._send(Response({"choices": []}), promised=1000)
        elif answer is not DROP:
            self._send(answer if isinstance(answer, Response) else Response(answer))

    def _send(self, response, promised=None):
        is_text = isinstance(response.body, str)
        data = (response.body if is_text else json.dumps(response.body)).encode()
        kind = "text/html" if is_text else "application/json"
        headers = {"Content-Type": kind, "Content-Length": promised or len(data)}
        with suppress(ConnectionError):
            self.send_response(response.status)
            for name, value in (headers | response.headers).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(data)

    def log_message(self, *_):
        pass


@contextmanager
def serving(answer):
    """`answer(body)` gives JSON, a `Response`, or a way to fail. `seen` has the requests."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.answer, server.seen, server.closing = answer, [], Event()
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.closing.set()
            server.shutdown()


def in_turn(*answers):
    """One answer for each request, and the last for all that follow."""
    left = list(answers)
    return lambda _: left.pop(0) if left[1:] else left[0]


def completion(text, finish_reason="stop"):
    message = {"role": "assistant", "content": text}
    return {"choices": [{"index": 0, "message": message, "finish_reason": finish_reason}]}


def search(query, k):
    """The scripted library, as a user's function would give it."""
    return [{"id": it.id, "title": it.title, "text": it.text} for it in LIBRARY.search(query, k)]
