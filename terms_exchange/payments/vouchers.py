"""Paying with a voucher: an issuer's signed promise to pay for one delivery."""

import shlex
from collections.abc import Mapping

from django.db.models import Q

from ..models import Issuer, VoucherUse, sql
from ..models.fields import digest
from ..protocol.payment_formats import VoucherFormat
from ..protocol.tokens import VOUCHER_TYPE, Voucher, read_voucher
from .contract import HOLD_SECONDS, Code, Example, Instructions, PaymentMethod, Refusal, Sale, Step

_COLUMNS = ("id", "held_until")
_SPEND = "SET held_until = NULL WHERE id = %s AND held_until IS NOT NULL"


class Vouchers(VoucherFormat, PaymentMethod):
    def __init__(self) -> None:
        issuers = Issuer.objects.filter(kind=Issuer.Kind.VOUCHER).order_by("url")
        self._issuers = list(issuers.values_list("url", flat=True))

    def takes(self, currency: str) -> bool:
        return bool(self._issuers)

    def instructions(self, example: Example) -> Instructions:
        steps = [
            Step(f"Get a voucher for the price from one of: {', '.join(self._issuers)}."),
            Step(
                "Send it with a signed request. It pays for one page, and there is no change.",
                "terms-exchange fetch "
                + shlex.join([example.page_url, "--purpose", example.purpose, "--use", example.use])
                + ' --key bot.key --operator "$OPERATOR" --voucher "$VOUCHER"',
            ),
        ]
        return Instructions("A voucher", steps, {"issuers": self._issuers})

    def advice(self, sale: Sale) -> str:
        return (
            f"Send a voucher for {sale.price} in Access-Payment, and cover it with the signature."
        )

    def check(self, sale: Sale) -> Voucher:
        try:
            text = sale.headers["access-payment"]
            voucher = read_voucher(sale.verify_token(text, VOUCHER_TYPE, Issuer.Kind.VOUCHER))
        except ValueError as error:
            detail = f"The voucher was refused: {error}."
            raise Refusal(Code.PAYMENT_INVALID, detail, price=sale.price) from None
        if not voucher.value.covers(sale.price):
            detail = f"The voucher is for {voucher.value}; send one for at least {sale.price}."
            raise Refusal(Code.PAYMENT_INSUFFICIENT, detail, price=sale.price)
        return voucher

    def hold(self, sale: Sale, offer: Voucher) -> None:
        key, until = _key(offer), sale.now + HOLD_SECONDS
        if sql.insert_if_absent(VoucherUse, _COLUMNS, (key, until)):
            return
        # A hold that ends far ahead was made while the clock was wrong.
        lapsed = Q(held_until__lt=sale.now) | Q(held_until__gt=until + HOLD_SECONDS)
        if not VoucherUse.objects.filter(lapsed, pk=key).update(held_until=until):
            raise _spent(sale)

    def settle(self, sale: Sale, offer: Voucher) -> Mapping[str, str]:
        # Any hold will do: if ours lapsed and another request took over, the first to get here
        # wins. If that request has released the voucher again, there is no row.
        key = _key(offer)
        is_spent = sql.update(VoucherUse, _SPEND, [key])
        if not (is_spent or sql.insert_if_absent(VoucherUse, _COLUMNS, (key, None))):
            raise _spent(sale)
        return {"iss": offer.issuer, "jti": offer.id}

    def release(self, sale: Sale, offer: Voucher) -> None:
        # The time tells our hold from that of a request that took the voucher over.
        sql.delete(VoucherUse.objects.filter(pk=_key(offer), held_until=sale.now + HOLD_SECONDS))


def _key(voucher: Voucher) -> int:
    return digest(f"{voucher.issuer}\n{voucher.id}")


def _spent(sale: Sale) -> Refusal:
    detail = "This voucher is spent, or is paying for another request; send a new one."
    return Refusal(Code.VOUCHER_SPENT, detail, price=sale.price)
