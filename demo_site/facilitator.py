"""A simulated x402 facilitator. It checks real signatures, and moves only numbers in memory."""

import json
import secrets
import threading
import time
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from eth_account import Account
from eth_account.messages import encode_typed_data
from eth_keys.exceptions import BadSignature
from eth_utils import ValidationError, is_checksum_address

from terms_exchange.contrib.wallets.authorization import EIP_712_TYPES

HOST = "127.0.0.1"
# An authorization must outlive the request by this long, as the x402 package demands.
SECONDS_TO_MINE = 6
# The x402 package's words for what only a chain can tell.
NONCE_USED = "invalid_exact_evm_nonce_already_used"
NO_FUNDS = "invalid_exact_evm_insufficient_balance"
REVERTED = "transaction_failed"


def is_signed_by_payer(payload, required):
    authorization = payload["authorization"]
    domain = {
        "name": required["extra"]["name"],
        "version": required["extra"]["version"],
        "chainId": int(required["network"].removeprefix("eip155:")),
        "verifyingContract": required["asset"],
    }
    try:
        message = encode_typed_data(domain, EIP_712_TYPES, authorization)
        signer = Account.recover_message(message, signature=payload["signature"])
    except (BadSignature, ValidationError, ValueError):
        return False
    return signer.lower() == authorization["from"].lower()


def fault_of_payment(payment, required):
    """Return what is wrong with the payment itself, in the x402 package's words and order."""
    authorization, now = payment["payload"]["authorization"], int(time.time())
    if payment["accepted"]["scheme"] != "exact":
        return "unsupported_scheme"
    if payment["accepted"]["network"] != required["network"]:
        return "network_mismatch"
    if authorization["to"].lower() != required["payTo"].lower():
        return "invalid_exact_evm_payload_recipient_mismatch"
    if int(authorization["value"]) != int(required["amount"]):
        return "invalid_exact_evm_payload_authorization_value_mismatch"
    if int(authorization["validBefore"]) < now + SECONDS_TO_MINE:
        return "invalid_exact_evm_payload_authorization_valid_before"
    if int(authorization["validAfter"]) > now:
        return "invalid_exact_evm_payload_authorization_valid_after"
    if not is_signed_by_payer(payment["payload"], required):
        return "invalid_exact_evm_payload_signature"
    # The package hands both to web3.py, which takes no address without its checksum.
    if not all(is_checksum_address(authorization[party]) for party in ("from", "to")):
        return "invalid_exact_evm_transaction_simulation_failed"
    return None


def payer_and_nonce(authorization):
    return authorization["from"].lower(), authorization["nonce"].lower()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        self.reply(*self.server.answer(self.path, self.headers, None))

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.reply(*self.server.answer(self.path, self.headers, body))

    def reply(self, status, body):
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *args):
        pass


class SimulatedFacilitator(ThreadingHTTPServer):
    """Serves on loopback, from a thread, while it is used as a context manager.

    Any wallet may spend `overdraft` units more than it was given.
    """

    request_queue_size = 128

    def __init__(self, network, overdraft=0):
        super().__init__((HOST, 0), Handler)
        self.network, self.overdraft = network, overdraft
        self.url = f"http://{HOST}:{self.server_port}"
        self.balances = Counter()
        # The hash of each transfer, by its payer and nonce.
        self.transfers = {}
        self.lock = threading.RLock()

    def fund(self, address, units):
        with self.lock:
            self.balances[address.lower()] += units

    def balance(self, address):
        return self.balances[address.lower()]

    def answer(self, path, headers, body):
        """Return a status and a body."""
        if path == "/supported":
            kind = {"x402Version": 2, "scheme": "exact", "network": self.network}
            found = {"kinds": [kind], "extensions": [], "signers": {}}
        elif body and path in ("/verify", "/settle"):
            endpoint = self.verify if path == "/verify" else self.settle
            found = endpoint(body["paymentPayload"], body["paymentRequirements"])
        else:
            return 404, b"{}"
        return 200, json.dumps(found).encode()

    def verify(self, payment, required):
        authorization = payment["payload"]["authorization"]
        reason = fault_of_payment(payment, required) or self.fault_of_transfer(authorization)
        verdict = {"isValid": False, "invalidReason": reason} if reason else {"isValid": True}
        return verdict | {"payer": authorization["from"]}

    def settle(self, payment, required):
        """Like the x402 package's, this does not say why a transfer reverts. Only `verify` does.

        So a payment that is settled a second time fails with `transaction_failed`.
        """
        authorization = payment["payload"]["authorization"]
        if reason := fault_of_payment(payment, required):
            return self.settlement(authorization, "", reason)
        transaction = f"0x{secrets.token_hex(32)}"
        with self.lock:
            if self.fault_of_transfer(authorization):
                return self.settlement(authorization, transaction, REVERTED)
            self.fund(authorization["from"], -int(authorization["value"]))
            self.fund(authorization["to"], int(authorization["value"]))
            self.transfers[payer_and_nonce(authorization)] = transaction
        return self.settlement(authorization, transaction)

    def fault_of_transfer(self, authorization):
        if payer_and_nonce(authorization) in self.transfers:
            return NONCE_USED
        if self.balance(authorization["from"]) + self.overdraft < int(authorization["value"]):
            return NO_FUNDS
        return None

    def settlement(self, authorization, transaction, reason=None):
        outcome = {"success": False, "errorReason": reason} if reason else {"success": True}
        return outcome | {
            "transaction": transaction,
            "network": self.network,
            "payer": authorization["from"],
        }

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *exc_info):
        self.shutdown()
        self.server_close()
