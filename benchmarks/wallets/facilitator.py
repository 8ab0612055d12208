"""A facilitator that accepts every payment at once. Its own time counts against both sites."""

import socket
import sys
from collections import Counter
from secrets import token_hex
from socketserver import StreamRequestHandler, ThreadingTCPServer

import orjson

from tests.support.servers import CHECKOUT, HOST, Server

NETWORK = "eip155:8453"
PAY_TO = "0x1111111111111111111111111111111111111111"

_calls = Counter()


class InstantFacilitator(Server):
    """A GET of `/calls` tells how often each path was asked for."""

    def __init__(self):
        super().__init__()
        self.url = f"http://{HOST}:{self.port}"

    @property
    def process_options(self):
        return {"cwd": CHECKOUT}

    def command(self):
        return [sys.executable, "-m", __name__, self.port]

    def answers(self):
        with socket.create_connection((HOST, self.port)):
            return True


def _answer(path, body):
    _calls[path] += 1
    if path == "/calls":
        return _calls
    if path == "/supported":
        kind = {"x402Version": 2, "scheme": "exact", "network": NETWORK}
        return {"kinds": [kind], "extensions": [], "signers": {}}
    payer = orjson.loads(body)["paymentPayload"]["payload"]["authorization"]["from"]
    if path == "/verify":
        return {"isValid": True, "payer": payer}
    transaction = f"0x{token_hex(32)}"
    return {"success": True, "transaction": transaction, "network": NETWORK, "payer": payer}


class _Handler(StreamRequestHandler):
    """Not `http.server`, whose parsing of headers would hide the difference between the sites."""

    disable_nagle_algorithm = True

    def handle(self):
        while first := self.rfile.readline():
            length = 0
            while line := self.rfile.readline().strip():
                name, _, value = line.partition(b":")
                if name.lower() == b"content-length":
                    length = int(value)
            body = orjson.dumps(_answer(first.split()[1].decode(), self.rfile.read(length)))
            head = b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: %d"
            self.wfile.write(head % len(body) + b"\r\n\r\n" + body)


class _Server(ThreadingTCPServer):
    allow_reuse_address = daemon_threads = True


if __name__ == "__main__":
    _Server((HOST, int(sys.argv[1])), _Handler).serve_forever()
