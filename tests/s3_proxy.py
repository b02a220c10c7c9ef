"""A proxy on loopback that makes an S3 server slow and unreliable, and records what it is asked."""

import http.client
import threading
from contextlib import closing, contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple


class Request(NamedTuple):
    method: str
    path: str
    headers: http.client.HTTPMessage
    size: int

    @property
    def is_part(self):
        return "partNumber=" in self.path

    @property
    def is_commit(self):
        is_whole = self.method == "PUT" and not self.is_part
        return is_whole or (self.method == "POST" and "uploadId=" in self.path)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def _relay(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Request(self.command, self.path, self.headers, len(body))
        self.server.requests.append(request)
        fate = self.server.fate(request)
        if isinstance(fate, tuple):
            error = "<Error><Code>{1}</Code><Message>The proxy says {0}.</Message></Error>"
            text = error.format(*fate).encode()
            self._answer(fate[0], [("Content-Length", len(text))], text)
            return
        headers = {name: value for name, value in self.headers.items() if name != "Expect"}
        with closing(http.client.HTTPConnection("127.0.0.1", self.server.upstream)) as upstream:
            upstream.request(self.command, self.path, body, headers)
            answer = upstream.getresponse()
            text = answer.read()
        if fate != "unanswered":
            kept = [each for each in answer.getheaders() if each[0] != "Connection"]
            self._answer(answer.status, kept, text[: len(text) // 2] if fate == "cut" else text)
        self.close_connection = fate is not None

    def _answer(self, status, headers, body):
        self.send_response_only(status)
        for name, value in headers:
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else body)

    def log_message(self, *_):
        pass

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = _relay  # noqa: N815


@contextmanager
def running_proxy(upstream):
    """Its `fate` takes a request, and gives None, "cut", "unanswered", or a status and a code."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler, bind_and_activate=False) as proxy:
        proxy.request_queue_size = 128
        proxy.server_bind()
        proxy.server_activate()
        proxy.upstream, proxy.requests, proxy.fate = upstream, [], lambda _: None
        proxy.url = f"http://127.0.0.1:{proxy.server_port}"
        threading.Thread(target=proxy.serve_forever, args=[0.02]).start()
        try:
            yield proxy
        finally:
            proxy.shutdown()
