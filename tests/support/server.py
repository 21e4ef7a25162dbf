"""A model server on loopback. Only its words are scripted."""

import json
import socket
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support import protocols
from tests.support.protocols import Refusal


def framed(event, lines=False):
    """One HTTP chunk, with a server-sent event or with a line of JSON."""
    name = f"event: {event['type']}\n" if isinstance(event, dict) and "type" in event else ""
    text = event if isinstance(event, str) else json.dumps(event)
    data = (f"{text}\n" if lines else f"{name}data: {text}\n\n").encode()
    return b"%x\r\n%b\r\n" % (len(data), data)


@dataclass
class Say:
    text: str = ""
    calls: list = field(default_factory=list)  # (name, arguments as a dict or as raw text)
    reasoning: str = ""
    finish: str = "stop"  # or length, refusal; or the fault: drop, end, stall, error
    usage: bool = True
    chunk: int = 5
    delay: float = 0
    prepared: bytes = b""

    def prepare(self, protocol):
        """Encode it beforehand, so that a benchmark does not measure the server."""
        self.prepared = b"".join(map(framed, protocol.events(self, {"stream_options": {"include_usage": True}})))
        return self


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *arguments):
        pass

    def do_GET(self):
        self.send_json(*self.server.pages.get(self.path, (404, {"error": "not found"})))

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        server = self.server
        if self.path in server.pages or self.path in ("/api/generate", "/api/show"):
            return self.do_GET()
        if server.is_aside(body):
            return self.send_json(200, protocols.Chat.whole(Say("Aside")))
        if not server.strict:
            del server.requests[1:]
        server.requests.append(body)
        server.times.append(time.perf_counter())
        server.seen.append((self.path, self.headers, self.client_address[1]))
        try:
            protocol = protocols.for_path(self.path, server.chat)
            if server.strict:
                protocol.check(body, self.headers)
            if protocol is protocols.Embeddings:
                return self.send_json(200, protocol.whole(body, server.embed))
            reply = server.next_reply(body)
            if isinstance(reply, Refusal):
                raise reply
        except Refusal as refusal:
            error = refusal.error["message"] if self.path.startswith("/api/") else refusal.error
            return self.send_json(refusal.status, {"error": error}, refusal.headers)
        say = Say(reply) if isinstance(reply, str) else reply
        if isinstance(say, dict):  # a whole reply, as it is
            return self.send_json(200, say)
        if isinstance(say, list):  # the events of a stream, as they are
            return self.send_stream(Say(), say)
        if not body.get("stream"):
            return self.send_json(200, protocol.whole(say, body))
        with suppress(OSError):
            self.send_stream(say, protocol.events(say, body))
        return None

    def send_json(self, status, value, headers=None):
        data = json.dumps(value).encode()
        self.send_response(status)
        for name, content in {
            "Content-Type": "application/json",
            "Content-Length": len(data),
            **(headers or {}),
        }.items():
            self.send_header(name, str(content))
        self.end_headers()
        self.wfile.write(data)

    def send_stream(self, say, events):
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        for frame in (
            [say.prepared] if say.prepared else map(partial(framed, lines=self.path.startswith("/api/")), events)
        ):
            self.wfile.write(frame)
            if say.delay:
                time.sleep(say.delay)
        if say.finish == "stall":
            self.server.closing.wait(60)
        if say.finish in ("drop", "stall"):
            self.close_connection = True
            self.connection.shutdown(socket.SHUT_RDWR)
        else:
            self.wfile.write(b"0\r\n\r\n")


class ModelServer(ThreadingHTTPServer):
    """`script` holds replies: text, Say, Refusal, JSON, or a function of the request. After them, `default` answers."""

    request_queue_size = 128

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.script, self.requests, self.times, self.seen, self.pages = [], [], [], [], {}
        self.default = Refusal(400, "the script has run out")
        self.chat = protocols.Chat  # or one of the dialects
        self.embed = lambda text: [1.0, 0.0]
        self.strict = True  # a benchmark turns this off, so as not to time the checks or keep the middle requests
        self.is_aside = lambda body: False
        self.closing = threading.Event()
        self.root = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        self.url = f"{self.root}/v1"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def say(self, *replies):
        self.script[:] = replies

    def next_reply(self, body):
        reply = self.script.pop(0) if self.script else self.default
        return reply(body) if callable(reply) else reply

    @property
    def last(self):
        return json.dumps(self.requests[-1], ensure_ascii=False)

    def handle_error(self, request, client_address):
        pass

    def __exit__(self, *exception):
        self.closing.set()
        self.shutdown()
        self.server_close()
