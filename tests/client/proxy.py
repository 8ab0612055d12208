"""An HTTP proxy on loopback that stands between a client and one site, and mishandles answers."""

import threading
from contextlib import closing
from dataclasses import dataclass
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

from tests.support.servers import HOST, PATIENCE


@dataclass
class Answer:
    status: int
    # With names in lower case.
    headers: dict
    body: bytes = b""


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        answer = self._forward()
        is_paying = "Access-Payment" in self.headers or self.headers["crawler-max-price"] not in (
            None,
            "USD 0",
        )
        if is_paying:
            answer = self.server.mishandle(answer, self._forward)
        if answer:
            self.send_response(answer.status)
            for name, value in ({"content-length": len(answer.body)} | answer.headers).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(answer.body)

    def _forward(self):
        with closing(HTTPConnection(self.server.site, timeout=PATIENCE)) as connection:
            connection.request("GET", urlsplit(self.path).path, headers=self.headers)
            response = connection.getresponse()
            headers = {name.lower(): value for name, value in response.getheaders()}
            return Answer(response.status, headers, response.read())

    def log_message(self, *args):
        pass


class Proxy(ThreadingHTTPServer):
    """`mishandle(answer, send_again)` gets each answer to an offer. It returns None to hang up."""

    def __init__(self, site):
        super().__init__((HOST, 0), _Handler)
        self.site = urlsplit(site).netloc
        self.url = f"http://{HOST}:{self.server_port}"
        self.mishandle = lambda answer, send_again: answer

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *exc_info):
        self.shutdown()
        self.server_close()
