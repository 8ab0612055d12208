"""Topping up a prepaid account from a wallet. The docstrings go into the API's schema."""

from collections.abc import Mapping
from http import HTTPStatus
from time import time
from typing import Any, NoReturn

from django.db.models import Q
from django.http import HttpRequest, HttpResponseBase
from django.urls import path
from rest_framework import serializers
from rest_framework.request import Request

from ...api.access import address_of
from ...api.outputs import Output
from ...api.problems import Problem
from ...gate.links import links_of
from ...gate.message import message_of
from ...gate.strangers import check_failed_payments, count_failed_payment
from ...payments.contract import Code, Refusal, Sale
from ...payments.idempotency import REPEAT_WITHIN_SECONDS
from ...protocol.money import format_amount
from ...runtime import worker as workers
from ..billing import journal, top_ups
from . import instructions, records
from .conf import wallet_settings
from .method import Wallets
from .models import WalletPayment
from .records import State, WalletOffer


class WalletTopUpSerializer(Output):
    amount = serializers.CharField(help_text="What was credited.")
    currency = serializers.CharField()
    transaction = serializers.CharField(help_text="Its hash on the chain.")
    balance = serializers.CharField()


class WalletTopUp(top_ups.TopUpView):
    """Top up from a wallet. It answers 402 as x402 and MPP do, and credits what is then paid.

    Only on sites that have the billing and wallets apps.
    """

    way = Wallets.name
    answer_serializer = WalletTopUpSerializer
    problems = (*top_ups.TopUpView.problems, HTTPStatus.PAYMENT_REQUIRED)

    def uses_nonce(self) -> bool:
        """A stock client sends the same signed request again, with its payment."""
        return Wallets.is_among(self.http_request.headers)

    def post(self, request: Request, amount: str) -> HttpResponseBase:
        method, sale = Wallets(), self._sale()
        try:
            if not method.is_offered(sale):
                raise Refusal(Code.PAYMENT_REQUIRED, method.advice(sale), price=sale.price)
            offer = method.check(sale)
            offer.account = sale.operator
            offer.transaction = _credited_before(sale, offer)
            if offer.transaction:
                # This moves no money, and only gives the headers that name the transaction.
                headers = method.collect(sale, offer)
            else:
                headers = _pay(self.http_request, method, sale, offer)
        except Refusal as refusal:
            response = Problem.of(refusal).response()
            headers = self._challenge(method, sale, refusal) if refusal.price else {}
            headers = {**headers, **refusal.headers}
        else:
            balance = format_amount(journal.balance(sale.operator, sale.price.currency))
            facts = {"transaction": offer.transaction, "balance": balance}
            response = self.answer(sale.price.as_json() | facts)
        for name, value in headers.items():
            response[name] = value
        return response

    def _challenge(self, method: Wallets, sale: Sale, refusal: Refusal) -> Mapping[str, str]:
        licensing = links_of(self.http_request, address_of(self.http_request)).licensing
        return {**method.challenge(sale, refusal), "Link": f'<{licensing}>; rel="payment"'}

    def _sale(self) -> Sale:
        message = message_of(self.http_request, address_of(self.http_request))
        operator, url = self.account.operator, message.origin + message.target
        return Sale(
            operator,
            self.amount,
            message.headers,
            time(),
            is_own_host=True,
            verify_token=_no_tokens,
            url=url,
            key=message.headers.get("idempotency-key", ""),
            # Under ASGI, each such view has a new thread.
            holds_a_thread="wsgi.version" in self.http_request.META,
        )


def _credited_before(sale: Sale, offer: WalletOffer) -> str:
    """Return the transaction of the same top-up, if its answer was lost.

    The gate's `Attempt` would not do: it frees the key of a request that gives up, and such a
    top-up can still be credited later.
    """
    same = Q(pk=offer.id, signature=offer.authorization.signature)
    if sale.key:
        same |= Q(purchase=sale.purchase, created_at__gt=sale.now - REPEAT_WITHIN_SECONDS)
    credited = WalletPayment.objects.filter(same, state=State.DELIVERED, account=offer.account)
    return credited.values_list("transaction_hash", flat=True).first() or ""


def _check_no_rival(sale: Sale, offer: WalletOffer) -> None:
    """Each of two racing requests has committed its hold by now, so at least one sees the other."""
    is_under_way = Q(state__in=(State.HELD, State.SETTLING)) & ~records.is_idle(time())
    rivals = WalletPayment.objects.filter(
        is_under_way | Q(state=State.DELIVERED),
        purchase=sale.purchase,
        created_at__gt=sale.now - REPEAT_WITHIN_SECONDS,
    )
    if rivals.exclude(pk=offer.id).exists():
        detail = "Another request with this Idempotency-Key was under way; send this one again."
        raise Refusal(Code.PURCHASE_IN_PROGRESS, detail, retry_after=1)


def _pay(request: HttpRequest, method: Wallets, sale: Sale, offer: WalletOffer) -> dict[str, str]:
    database = workers.current().database
    check_failed_payments(request, sale.now)
    database.commit(method.hold, sale, offer)
    try:
        method.verify(sale, offer)
        if sale.key:
            database.run(_check_no_rival, sale, offer)
        headers = method.collect(sale, offer)
        database.commit(_settle, method, sale, offer)
    except BaseException:
        database.run_or_postpone(lambda: method.release(sale, offer))
        count_failed_payment(request, sale.now)
        raise
    return dict(headers)


def _settle(method: Wallets, sale: Sale, offer: WalletOffer) -> None:
    method.settle(sale, offer)
    _credit(WalletPayment.objects.get(pk=offer.id))


def _credit(payment: WalletPayment, **kwargs: Any) -> None:
    journal.record(
        payment.account,
        *payment.price,
        kind=journal.Kind.TOP_UP,
        source=Wallets.name,
        # One transaction can settle several payments.
        reference=f"{payment.transaction_hash}/{payment.pk}",
        note=payment.payer,
    )


def _no_tokens(text: str, typ: str, kind: str) -> NoReturn:
    raise ValueError("a top-up takes no token")


def _takes(currency: str) -> bool:
    settings = wallet_settings.get()
    return bool(settings and currency in settings.tokens)


def register() -> None:
    records.top_up_arrived.connect(_credit)
    top_ups.register(
        top_ups.Way(
            name=Wallets.name,
            path="account/top-up/AMOUNT/",
            takes=_takes,
            steps=instructions.for_a_top_up,
        )
    )


urlpatterns = [
    path("account/top-up/<str:amount>/", WalletTopUp.as_view(), name="api-top-up-wallet"),
]
