"""A visitor without a browser, who sends what the page sends and anything else besides."""

import json
import secrets
import socket
import time
from copy import deepcopy
from itertools import count

import httpx
from gradio_client.utils import apply_diff


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never came about"
        time.sleep(0.02)


class Visitor:
    """A component goes by its `elem_id`, its label, or a button's text."""

    def __init__(self, url):
        self.http = httpx.Client(base_url=url, timeout=120, trust_env=False)
        self.session = secrets.token_hex(8)
        self._requests = count(1)
        self.heard = [self.http.get("config").text]
        """Everything that the server has sent."""
        self.config = json.loads(self.heard[0])
        self._props = {each["id"]: each["props"] for each in self.config["components"]}

    def name_of(self, id_):
        props = self._props.get(id_, {})
        return props.get("elem_id") or props.get("label") or str(props.get("value"))

    def id_of(self, name):
        return next(id_ for id_ in self._props if self.name_of(id_) == name)

    def events(self, name, kind):
        """With no name, those of the page itself."""
        return [
            event
            for event in self.config["dependencies"]
            if any(
                kind == its and name in (None, self.name_of(id_)) for id_, its in event["targets"]
            )
        ]

    def stream(self, event, values=None, sent=None):
        """Each update's outputs by name, or `{"error": message}`. Closing it hangs up."""
        values = values or {}
        data = [
            values.get(self.name_of(it), self._props[it].get("value")) for it in event["inputs"]
        ]
        body = {"fn_index": event["id"], "data": data, "event_data": sent}
        self.http.post("gradio_api/queue/join", json=self._signed(body)).raise_for_status()
        names, outputs = [self.name_of(id_) for id_ in event["outputs"]], None
        with self.http.stream("GET", "gradio_api/queue/data", params=self._signed({})) as reply:
            for line in filter(None, reply.iter_lines()):
                self.heard.append(line)
                message = json.loads(line.removeprefix("data: "))
                if message["msg"] == "log":
                    yield {"error": message["log"]}
                elif message.get("success") is False:
                    yield {"error": message["output"].get("error")}
                elif "output" in message:
                    new = message["output"]["data"]
                    # After a stream's first frame, only differences travel.
                    changes = outputs and message["msg"] == "process_generating"
                    outputs = list(map(apply_diff, outputs, new)) if changes else new
                    yield dict(zip(names, deepcopy(outputs), strict=False))

    def do(self, name, kind, values=None, sent=None):
        """Fire every listener of one event, and return all that they answered as text."""
        events = self.events(name, kind)
        assert events
        updates = [update for it in events for update in self.stream(it, values, sent)]
        return json.dumps(updates, ensure_ascii=False)

    def ask(self, question, **values):
        """The run's HTML as it grows."""
        (event,) = self.events("Ask", "click")
        for update in self.stream(event, {"question": question, **values}):
            yield update.get("run") or update["error"]

    def send(self, name, **message):
        return self.do(name, "message", sent={"sent": message})

    def view(self, tab, study, **request):
        (event,) = self.events(tab, "request")
        message = {"action": "view", "study": study, "request": request}
        (update,) = self.stream(event, sent={"sent": message, "number": next(self._requests)})
        return json.loads(update[tab]["text"])

    def _signed(self, body):
        return body | {"session_hash": self.session}
