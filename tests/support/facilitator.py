"""The demo's simulated facilitator, made to misbehave on demand, and a wallet that pays 402s.

with Facilitator() as facilitator:
    settings.TERMS_EXCHANGE = {"WALLETS": facilitator.settings}
    wallet = facilitator.wallet()
    page = client.get(path, headers=wallet.x402(client.get(path).headers))
    assert facilitator.balance(PAY_TO) == price
"""

import asyncio
import json
import sys
import threading
from collections import Counter, defaultdict, deque
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace

from eth_account import Account
from mpp import Challenge
from mpp.methods.evm import BASE_SEPOLIA_USDC, BASE_USDC
from mpp.methods.evm import client as evm
from mpp.runtime import CredentialParams
from x402 import x402ClientSync
from x402.http.utils import decode_payment_required_header, encode_payment_signature_header
from x402.mechanisms.evm.exact import register_exact_evm_client

from demo_site.facilitator import REVERTED, SimulatedFacilitator, payer_and_nonce

from .servers import PATIENCE

NETWORK = BASE_USDC.network
# It has letters, so that its checksum matters.
PAY_TO = "0xAb12AB12Ab12AB12ab12Ab12ab12aB12AB12aB12"
USDC = {asset.chain_id: asset for asset in (BASE_USDC, BASE_SEPOLIA_USDC)}


@dataclass
class Hang:
    """Holds calls until `release`. `wait` returns once the first of them is being held."""

    reached: threading.Event = field(default_factory=threading.Event)
    released: threading.Event = field(default_factory=threading.Event)

    def hold(self):
        self.reached.set()
        self.released.wait(PATIENCE)

    def wait(self):
        assert self.reached.wait(PATIENCE), "The facilitator was never called."

    def release(self):
        self.released.set()


class Facilitator(SimulatedFacilitator):
    """An `endpoint` is "verify", "settle" or "supported". Its faults happen in the order given.

    Each lasts for `times` calls. With `after=True` the call does its work first, so that a
    settlement moves the money.
    """

    def __init__(self, network=NETWORK):
        super().__init__(network)
        self.calls = Counter()
        # Each call's endpoint, headers and JSON.
        self.requests = []
        self.connections = 0
        self._faults = defaultdict(deque)
        self._hangs = []
        self._pending = {}

    @property
    def settings(self):
        """The WALLETS setting of a site that settles here."""
        return {"FACILITATOR": self.url, "NETWORK": self.network, "PAY_TO": PAY_TO}

    def wallet(self, units=100_000_000):
        wallet = Wallet()
        self.fund(wallet.address, units)
        return wallet

    def hang(self, endpoint, *, after=False, times=1):
        """Answer late: when the `Hang` that this returns is released."""
        hang = Hang()
        self._hangs.append(hang)

        def fault(work, body):
            answer = work() if after else None
            hang.hold()
            return answer or work()

        self._faults[endpoint].extend([fault] * times)
        return hang

    def error(self, endpoint, *, after=False, times=1, status=500, body=b'{"error": "internal"}'):
        def fault(work, request):
            if after:
                work()
            return status, body

        self._faults[endpoint].extend([fault] * times)

    def garbage(self, endpoint, *, after=False, times=1):
        self.error(endpoint, after=after, times=times, status=200, body=b"<html>\xff")

    def fail_settlement(self, reason=REVERTED, *, times=1):
        def fault(work, body):
            return self._failure(body, "", reason)

        self._faults["settle"].extend([fault] * times)

    def pending(self, times=1):
        """Move the money, but answer `settlement_pending`. The call after that succeeds."""

        def fault(work, body):
            status, answer = work()
            settled = json.loads(answer)
            if not settled["success"]:
                return status, answer
            key = payer_and_nonce(body["paymentPayload"]["payload"]["authorization"])
            self._pending[key] = settled
            return self._failure(body, settled["transaction"], "settlement_pending")

        self._faults["settle"].extend([fault] * times)

    def recover(self):
        """Drop the faults that are still to come, and release every hang."""
        with self.lock:
            self._faults.clear()
        for hang in self._hangs:
            hang.release()

    def answer(self, path, headers, body):
        endpoint = path.removeprefix("/")
        with self.lock:
            self.calls[endpoint] += 1
            self.requests.append((endpoint, headers, body))
            fault = self._faults[endpoint].popleft() if self._faults[endpoint] else None

        def work():
            return SimulatedFacilitator.answer(self, path, headers, body)

        return fault(work, body) if fault else work()

    def settle(self, payment, required):
        key = payer_and_nonce(payment["payload"]["authorization"])
        return self._pending.pop(key, None) or super().settle(payment, required)

    def _failure(self, body, transaction, reason):
        authorization = body["paymentPayload"]["payload"]["authorization"]
        return 200, json.dumps(self.settlement(authorization, transaction, reason)).encode()

    def process_request(self, request, client_address):
        self.connections += 1
        super().process_request(request, client_address)

    def handle_error(self, request, client_address):
        """A site that hangs up, or is killed, is part of the tests."""
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, client_address)

    def __exit__(self, *exc_info):
        self.recover()
        super().__exit__(*exc_info)


class Wallet:
    """Turns the headers of a 402 into those that pay it, with the protocols' own clients.

    To pay wrongly, pass the `amount`, `asset`, `network` or `pay_to` to sign for instead.
    """

    def __init__(self):
        self.account = Account.create()
        self.address = self.account.address

    def x402(self, headers, *, disguised=False, **wrong):
        """If `disguised`, the payment claims to accept what was asked, whatever it signs.

        It also takes `max_timeout_seconds`, for which the authorization is valid.
        """
        required = decode_payment_required_header(headers["PAYMENT-REQUIRED"])
        asked = required.accepts[0]
        required.accepts = [asked.model_copy(update=wrong)]
        client = register_exact_evm_client(x402ClientSync(), self.account)
        payment = client.set_spend_controls(False).create_payment_payload(required)
        if disguised:
            payment.accepted = asked
        return {"PAYMENT-SIGNATURE": encode_payment_signature_header(payment)}

    def mpp(self, headers, *, amount=None, asset=None, network=None, pay_to=None, domain=None):
        """The challenge is echoed as it came, whatever is signed.

        `domain` has the EIP-712 `name` and `version` of a token other than USDC.
        """
        value = headers["WWW-Authenticate"]
        challenge = Challenge.from_www_authenticate(value[value.index("Payment ") :])
        asked, details = challenge.request, challenge.request["methodDetails"]
        chain_id = int(network.removeprefix("eip155:")) if network else details["chainId"]
        request = {
            "amount": amount or asked["amount"],
            "currency": asset or asked["currency"],
            "recipient": pay_to or asked["recipient"],
            "methodDetails": details | {"chainId": chain_id},
        }
        usdc = USDC.get(details["chainId"], BASE_USDC)
        method = evm.charge(
            account=self.account,
            currency=request["currency"],
            chain_id=chain_id,
            decimals=details.get("decimals", usdc.decimals),
            authorization=domain or {"name": usdc.name, "version": usdc.version},
        )
        params = CredentialParams(challenge=replace(challenge, request=request))
        signing = method.create_credential(params)
        # In a thread, as this one may already run an event loop.
        with ThreadPoolExecutor(1) as pool:
            return {challenge.credential_header: pool.submit(asyncio.run, signing).result()}
