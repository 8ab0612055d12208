"""Asking the facilitator, which checks a payment against the chain and submits it."""

import logging
import re
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from enum import Enum, auto
from functools import lru_cache
from http import HTTPStatus
from threading import BoundedSemaphore
from time import monotonic, sleep
from typing import Any, NamedTuple

import certifi
import orjson
import urllib3
from eth_utils.address import to_checksum_address
from mpp.x402 import X402_VERSION

from ...runtime.worker import Worker
from .authorization import Authorization
from .conf import WalletSettings
from .records import Offer
from .turns import Turns

MAX_CALLS = 64
MAX_ANSWER_BYTES = 64 * 1024
# How long a call goes on after its request has stopped waiting, for an answer that comes late.
LISTEN_SECONDS = 45
VERIFY_SECONDS = 15
ASK_AGAIN_SECONDS = 0.5

TRANSACTION = re.compile("0x[0-9a-fA-F]{64}")
_PENDING = "settlement_pending"
_with_checksum = lru_cache(maxsize=256)(to_checksum_address)

logger = logging.getLogger(__name__)


class Verdict(Enum):
    YES = auto()
    NO = auto()
    # No answer, or none that says whether money has moved.
    UNKNOWN = auto()


class Answer(NamedTuple):
    verdict: Verdict
    # The facilitator's own code for a no.
    reason: str = ""
    transaction: str = ""


NO_ANSWER = Answer(Verdict.UNKNOWN)


class Facilitator:
    """One for each process. Calls run in threads of their own, so that a request can give up."""

    def __init__(self, settings: WalletSettings) -> None:
        self._settings = settings
        self._http = urllib3.PoolManager(maxsize=MAX_CALLS, ca_certs=certifi.where(), retries=False)
        self._threads = ThreadPoolExecutor(MAX_CALLS, "terms-exchange-facilitator")
        self._free_threads = BoundedSemaphore(MAX_CALLS)
        self.turns = Turns(settings)
        # Each payment whose request gave up, with its call.
        self.late: deque[tuple[Offer, Future[Answer]]] = deque()

    def verify(self, payment: Authorization) -> Future[Answer]:
        return self._start(self._verify, payment)

    def settle(self, payment: Authorization) -> Future[Answer]:
        return self._start(self._settle, payment)

    def _start(
        self, call: Callable[[Authorization], Answer], payment: Authorization
    ) -> Future[Answer]:
        if not self._free_threads.acquire(blocking=False):
            refused: Future[Answer] = Future()
            refused.set_result(NO_ANSWER)
            return refused
        future = self._threads.submit(call, payment)
        future.add_done_callback(lambda done: self._free_threads.release())
        return future

    def _verify(self, payment: Authorization) -> Answer:
        match self._post("verify", payment, VERIFY_SECONDS):
            case HTTPStatus.OK, {"isValid": True}:
                return Answer(Verdict.YES)
            case status, {"isValid": False} as body if status < HTTPStatus.INTERNAL_SERVER_ERROR:
                return Answer(Verdict.NO, _code(body.get("invalidReason")))
        return NO_ANSWER

    def _settle(self, payment: Authorization) -> Answer:
        deadline, was_pending = monotonic() + LISTEN_SECONDS, False
        while (left := deadline - monotonic()) > 0:
            match self._post("settle", payment, left):
                case HTTPStatus.OK, {"success": True, "transaction": str(transaction)}:
                    is_hash = TRANSACTION.fullmatch(transaction)
                    return Answer(Verdict.YES, "", transaction.lower()) if is_hash else NO_ANSWER
                case _, {"success": False, "errorReason": reason} if reason == _PENDING:
                    was_pending = True
                    sleep(ASK_AGAIN_SECONDS)
                # After "pending", a no may only mean that the first attempt has gone through.
                case status, {"success": False} as body if (
                    status < HTTPStatus.INTERNAL_SERVER_ERROR and not was_pending
                ):
                    return Answer(Verdict.NO, _code(body.get("errorReason")))
                case _:
                    break
        return NO_ANSWER

    def _post(self, endpoint: str, payment: Authorization, seconds: float) -> tuple[int, Any]:
        """Return the status and the JSON, or a status of 0 if there is none.

        The libraries' own clients drop the body of a 400, in which hosted facilitators say no.
        """
        settings, asked = self._settings, payment.transfer.requirement
        # The x402 package's facilitator refuses an address that is all in lower case.
        parties = {name: _with_checksum(payment.message[name]) for name in ("from", "to")}
        payload = {"authorization": {**payment.message, **parties}, "signature": payment.signature}
        request = {
            "x402Version": X402_VERSION,
            "paymentPayload": {"x402Version": X402_VERSION, "accepted": asked, "payload": payload},
            "paymentRequirements": asked,
        }
        try:
            credentials = settings.headers(endpoint) if settings.headers else {}
            with self._http.urlopen(
                "POST",
                f"{settings.facilitator}/{endpoint}",
                body=orjson.dumps(request),
                headers={"Content-Type": "application/json", **credentials},
                timeout=urllib3.Timeout(total=seconds),
                redirect=False,
                preload_content=False,
            ) as response:
                status, body = response.status, response.read(MAX_ANSWER_BYTES)
            if status != HTTPStatus.OK:
                logger.warning(
                    "The facilitator answered %s with %d: %r", endpoint, status, body[:200]
                )
            return status, orjson.loads(body)
        except Exception as error:
            # The site's own function for the headers may raise anything.
            logger.warning("The facilitator gave no answer to %s: %r", endpoint, error)
            return 0, None


def wait_for(call: Future[Answer], seconds: float) -> Answer:
    try:
        return call.result(seconds)
    except TimeoutError:
        return NO_ANSWER


# By worker, so that it outlasts each reload of the terms, and no forked child shares its sockets.
@lru_cache(maxsize=1)
def facilitator_of(worker: Worker, settings: WalletSettings) -> Facilitator:
    return Facilitator(settings)


def _code(reason: object) -> str:
    return re.sub("[^A-Za-z0-9_-]", "_", str(reason or "unspecified")[:100])
