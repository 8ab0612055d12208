"""The payment method: hold, verify, run the view, collect, record."""

from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from functools import lru_cache
from random import Random
from time import monotonic, sleep, time

from ...payments.contract import (
    Code,
    Example,
    Instructions,
    Price,
    Refusal,
    RemoteMethod,
    Sale,
    Signatory,
)
from ...protocol.fields import MAX_FIELD_BYTES
from ...protocol.money import PLACES
from ...runtime import worker as workers
from . import instructions, mpp, records, x402
from .authorization import Transfer, WrongAmount
from .conf import WalletSettings, wallet_settings
from .facilitator import Facilitator, Verdict, facilitator_of
from .follow_up import follow_up
from .format import WalletFormat
from .models import RevokedPayer
from .records import WalletOffer
from .turns import QUEUE_SECONDS

# Of `TIMEOUT`. Verifying only reads the chain, so it is the quicker call.
VERIFY_SHARE = 0.3


class Wallets(WalletFormat, RemoteMethod):
    def __init__(self) -> None:
        self._configured = wallet_settings.get()
        self._tokens = self._configured.tokens if self._configured else {}
        revoked = RevokedPayer.objects.values_list("payer", flat=True)
        self._random = Random()
        self._transfer = lru_cache(maxsize=256)(self._transfer_of)
        self._revoked = frozenset(revoked if self._configured else ())

    def takes(self, currency: str) -> bool:
        return currency in self._tokens

    def instructions(self, example: Example) -> Instructions | None:
        if not self.takes(example.price.currency):
            return None
        return instructions.for_a_page(example, self._transfer(example.price))

    def is_offered(self, sale: Sale) -> bool:
        return self.is_among(sale.headers) and self.takes(sale.price.currency)

    @staticmethod
    def is_among(headers: Mapping[str, str]) -> bool:
        return "payment-signature" in headers or _credential(headers) is not None

    def advice(self, sale: Sale) -> str:
        if not self.takes(sale.price.currency):
            return f"This site takes no {sale.price.currency} from a wallet."
        return "Pay the price from a wallet by x402 or MPP, as this response's headers ask."

    def challenge(self, sale: Sale, refusal: Refusal) -> Mapping[str, str]:
        asked, decimals = self._transfer(sale.price), self._tokens[sale.price.currency].decimals
        salt = self._random.randbytes(mpp.SALT_BYTES)
        return {
            "PAYMENT-REQUIRED": x402.challenge(asked, sale.url, refusal.code),
            "WWW-Authenticate": mpp.challenge(asked, decimals, sale.url, sale.now, salt),
        }

    def check(self, sale: Sale) -> WalletOffer:
        asked, credential = self._transfer(sale.price), _credential(sale.headers)
        header = credential or sale.headers.get("payment-signature", "")
        try:
            if len(header) > MAX_FIELD_BYTES:
                raise ValueError(f"it is longer than {MAX_FIELD_BYTES} bytes")
            if credential:
                offer = WalletOffer(*mpp.read(header, asked, sale.url))
            else:
                offer = WalletOffer(x402.read(header, asked))
        except ValueError as error:
            is_short = isinstance(error, WrongAmount) and error.is_too_little
            code = Code.PAYMENT_INSUFFICIENT if is_short else Code.PAYMENT_INVALID
            raise Refusal(code, f"The payment was refused: {error}.", price=sale.price) from None
        if (payer := offer.authorization.payer) in self._revoked:
            raise Refusal(Code.PAYER_REVOKED, f"The site has revoked {payer}; contact it.")
        return offer

    def payer_of(self, offer: WalletOffer) -> Signatory:
        return offer.authorization.signatory

    def hold(self, sale: Sale, offer: WalletOffer) -> None:
        turns = self._facilitator.turns
        if sale.holds_a_thread and not turns.has_time_left():
            raise _busy(retry_after=20)
        records.hold(sale, offer)
        if sale.holds_a_thread and not offer.transaction:
            self._take_turn(offer)

    def verify(self, sale: Sale, offer: WalletOffer) -> None:
        if offer.transaction:
            return
        with self._waiting(sale):
            if sale.holds_a_thread and offer.turn is None:
                self._queue_for_turn(offer)
            seconds = self._settings.timeout * VERIFY_SHARE
            answer = self._facilitator.verify(offer.authorization, seconds)
        if answer.verdict is not Verdict.YES and offer.is_in_doubt:
            raise records.pending()
        if answer.verdict is Verdict.UNKNOWN:
            detail = "The site cannot check payments right now. Nothing was charged; try again."
            raise Refusal(Code.PAYMENT_UNAVAILABLE, detail, retry_after=5)
        if answer.verdict is Verdict.NO:
            detail = f"The facilitator refused the payment: {answer.reason}."
            raise Refusal(Code.PAYMENT_INVALID, detail, price=sale.price)
        if sale.key:
            workers.current().database.run(records.use_earlier_payment, sale, offer)

    def collect(self, sale: Sale, offer: WalletOffer) -> Mapping[str, str]:
        if not offer.transaction:
            records.begin_settling(workers.current().database, offer, time())
            self._settle_on_chain(sale, offer)
        if offer.challenge_id:
            return mpp.outcome(offer.challenge_id, offer.authorization, offer.transaction)
        return x402.outcome(offer.authorization, offer.transaction)

    def settle(self, sale: Sale, offer: WalletOffer) -> Mapping[str, str]:
        records.deliver(offer)
        self._give_back_turn(offer)
        signed = offer.authorization
        return {
            "payer": signed.payer,
            "network": signed.transfer.network,
            "transaction": offer.transaction,
            "nonce": signed.message["nonce"],
        }

    def release(self, sale: Sale, offer: WalletOffer) -> None:
        records.release(offer)
        self._give_back_turn(offer)

    def maintain(self, now: float) -> None:
        if self._configured:
            follow_up(self._facilitator, workers.current().database, now)

    @property
    def _settings(self) -> WalletSettings:
        assert self._configured
        return self._configured

    @property
    def _facilitator(self) -> Facilitator:
        return facilitator_of(workers.current(), self._settings)

    def _transfer_of(self, price: Price) -> Transfer:
        token = self._tokens[price.currency]
        units = price.micros * 10 ** (token.decimals - PLACES)
        pay_to = self._settings.pay_to
        return Transfer(token.chain_id, token.address, token.name, token.version, pay_to, units)

    def _settle_on_chain(self, sale: Sale, offer: WalletOffer) -> None:
        with self._waiting(sale):
            answer = self._facilitator.settle(offer.authorization, self._settings.timeout)
        if answer.verdict is Verdict.YES:
            offer.transaction = answer.transaction
        elif answer.verdict is Verdict.NO and not offer.is_in_doubt:
            offer.reason = answer.reason
            detail = f"The payment could not be settled: {answer.reason}."
            headers = (
                {} if offer.challenge_id else x402.outcome(offer.authorization, "", answer.reason)
            )
            raise Refusal(Code.PAYMENT_INVALID, detail, price=sale.price, headers=headers)
        else:
            if answer.late:
                offer.is_late = True
                offer.is_in_doubt |= bool(answer.reason)
                self._facilitator.late.append((offer, answer.late))
            raise records.pending()

    def _waiting(self, sale: Sale) -> AbstractContextManager[None]:
        return self._facilitator.turns.waiting() if sale.holds_a_thread else nullcontext()

    def _take_turn(self, offer: WalletOffer) -> None:
        now = time()
        number = self._facilitator.turns.take(now)
        offer.turn = None if number is None else (number, now)

    def _queue_for_turn(self, offer: WalletOffer) -> None:
        run, deadline = workers.current().database.run, monotonic() + QUEUE_SECONDS
        while offer.turn is None:
            if monotonic() > deadline or not run(self._facilitator.turns.is_worth_queueing, time()):
                raise _busy(retry_after=2)
            sleep(0.02)
            run(self._take_turn, offer)

    def _give_back_turn(self, offer: WalletOffer) -> None:
        if offer.turn:
            self._facilitator.turns.give_back(*offer.turn)


def _credential(headers: Mapping[str, str]) -> str | None:
    """Return the header with which a request pays by MPP. `Authorization` has other uses too."""
    for name in "payment-authorization", "authorization":
        if name in headers and mpp.is_credential(headers[name]):
            return headers[name]
    return None


def _busy(retry_after: int) -> Refusal:
    detail = (
        "The site is settling as many payments as it can. Nothing was charged; try again, "
        "or open a prepaid account if the site has them."
    )
    return Refusal(Code.PAYMENT_UNAVAILABLE, detail, retry_after=retry_after)
