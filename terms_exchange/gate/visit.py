"""One request at the gate, and its way of waiting, which alone differs between WSGI and ASGI."""

import asyncio
from collections.abc import Callable, Coroutine
from concurrent.futures import Executor
from dataclasses import dataclass
from time import time
from typing import Any, TypeVar

from asgiref.sync import sync_to_async
from django.http import HttpRequest, HttpResponseBase

from ..blocking import without_blocking
from ..payments.contract import PaymentMethod, RemoteMethod, Sale
from ..payments.idempotency import Attempt
from ..protocol.components import Message
from ..protocol.decision import UNDECIDED, UNPROVEN, Caller, Decision
from ..protocol.money import Price
from ..protocol.terms import Block
from ..runtime.sites import Address, Site
from ..runtime.snapshot import Snapshot
from ..runtime.worker import Worker
from .access import RequestTerms
from .links import Links, links_of
from .message import message_of

_Result = TypeVar("_Result")


@dataclass(slots=True)
class Payment:
    method: PaymentMethod
    sale: Sale
    # What the method's `check` returned.
    offer: Any
    # Whether its method's `hold` has run, and neither `settle` nor `release` since.
    is_held: bool = False

    @property
    def is_remote(self) -> bool:
        return isinstance(self.method, RemoteMethod)


class Visit:
    """A request that the gate must look into. Each step is a function that reads and updates it."""

    def __init__(
        self,
        request: HttpRequest,
        worker: Worker,
        snapshot: Snapshot,
        site: Site,
        block: Block,
        is_async: bool = False,
    ) -> None:
        self.request, self.worker, self.snapshot = request, worker, snapshot
        self.site, self.block = site, block
        self.terms: RequestTerms = request.terms  # type: ignore[attr-defined]
        self.now = time()
        self.is_async = is_async
        self.caller: Caller = UNPROVEN
        # Set until the request's nonce has been claimed.
        self.claim_nonce: Callable[[], None] | None = None
        # Whether that can wait for the first commit that the request makes.
        self.nonce_may_wait = False
        # Set if a request that is handled as unsigned has a signature that was used before.
        self.is_copy = False
        # The `error` of RSL's challenge, if the request's licence token was of no use.
        self.token_error = ""
        # Set once it has counted towards the rate limit, since `authorize` may start again.
        self.is_metered = False
        self.decision: Decision = UNDECIDED
        # Set if the page has a price, so that a 402 can say how to pay it.
        self.sale: Sale | None = None
        # What a delivery will settle, unless the path is only observed.
        self.payment: Payment | None = None
        # Set if the page has a price, and the request an `Idempotency-Key`.
        self.attempt: Attempt | None = None
        # What the view answered, if it ran.
        self.response: HttpResponseBase | None = None
        # The outcome to count, and any price that went unpaid. A later step can say otherwise.
        self.ending: tuple[str, Price | None] | None = None
        self._address: Address | None = None
        self._message: Message | None = None
        self._links: Links | None = None
        # Set if the client hung up during a step in a thread, which cannot be stopped.
        self._has_hung_up = False

    @property
    def address(self) -> Address:
        self._address = self._address or self.site.address_of(self.request)
        return self._address

    @property
    def message(self) -> Message:
        self._message = self._message or message_of(self.request, self.address)
        return self._message

    @property
    def links(self) -> Links:
        self._links = self._links or links_of(self.request, self.address)
        return self._links

    @property
    def has_something_held(self) -> bool:
        payment, attempt = self.payment, self.attempt
        return bool((payment and payment.is_held) or (attempt and attempt.is_open))

    def take_claim(self) -> Callable[[], None] | None:
        """Return the nonce's claim if it is still to be made, for the caller to commit."""
        claim, self.claim_nonce = self.claim_nonce, None
        return claim

    def finish_claim(self) -> None:
        if claim := self.take_claim():
            self.worker.claim(claim)

    def query(self, work: Callable[..., _Result], *arguments: Any) -> _Result:
        return self.worker.database.run(work, *arguments)

    async def call(self, step: Callable[..., _Result], *arguments: Any) -> _Result:
        """Call a step that seldom blocks. If it does under ASGI, it starts again in a thread."""
        if self.is_async:
            return await without_blocking(step, self, *arguments)
        return step(self, *arguments)

    async def wait_for(self, step: Callable[..., _Result], *arguments: Any) -> _Result:
        """Call a step that always waits, within a deadline, for the database or Redis."""
        if self.is_async:
            return await self._in_thread(self.worker.executor, step, self, *arguments)
        return step(self, *arguments)

    async def ask_service(self, ask: Callable[[Sale, Any], _Result], payment: Payment) -> _Result:
        """Wait for a payment service, which takes seconds and must hold up no other request."""
        arguments = payment.sale, payment.offer
        if self.is_async:
            return await self._in_thread(self.worker.service_executor, ask, *arguments)
        return ask(*arguments)

    async def _in_thread(
        self, executor: Executor, work: Callable[..., _Result], *arguments: Any
    ) -> _Result:
        if self.worker.database.uses_callers_connection:
            return await sync_to_async(work)(*arguments)
        loop, ended = asyncio.get_running_loop(), asyncio.Event()
        job = executor.submit(work, *arguments)
        job.add_done_callback(lambda job: loop.call_soon_threadsafe(ended.set))
        while not ended.is_set():
            try:
                await ended.wait()
            except asyncio.CancelledError:
                # The step goes on in its thread, and may hold or take money. So the gate carries
                # on too, as far as the view or the end of the visit.
                self._has_hung_up = True
        return job.result()

    async def view(self, get_response: Callable[[HttpRequest], Any]) -> HttpResponseBase:
        self.stop_if_hung_up()
        answer = get_response(self.request)
        response: HttpResponseBase = await answer if self.is_async else answer
        self.response = response
        return response

    def stop_if_hung_up(self) -> None:
        if self._has_hung_up:
            raise asyncio.CancelledError


def run_now(steps: Coroutine[Any, Any, _Result]) -> _Result:
    """Run the pipeline under WSGI. Nothing suspends there, so it needs no event loop."""
    try:
        steps.send(None)
    except StopIteration as end:
        return end.value  # type: ignore[no-any-return]
    raise RuntimeError("A step suspended, with no event loop to resume it.")
