"""Each change to a payment's row. A change is conditional, so that no two callers both make it."""

from dataclasses import dataclass

from django.db.models import Q
from django.dispatch import Signal

from ...models import sql
from ...models.fields import digest
from ...payments.contract import HOLD_SECONDS, Code, Refusal, Sale
from ...runtime.database import Database
from ...runtime.notices import notify
from .authorization import Authorization
from .models import WalletPayment

State = WalletPayment.State

# An authorization must outlast the view and the block that it goes into.
MIN_VALID_SECONDS = 6
# A payment is followed up for as long as it is valid.
MAX_VALID_SECONDS = 3600
MAX_URL_LENGTH = 2000

# Sent with `payment` in the transaction that marks a top-up as paid.
top_up_arrived = Signal()

_COLUMNS = (
    *("id", "state", "created_at", "payer", "micros", "currency", "url", "purchase", "account"),
    *("statement", "signature", "busy_until", "transaction_hash", "reason"),
)
_BEGIN = "SET state = 'settling', busy_until = %s, reason = '' WHERE id = %s AND busy_until = %s"
_DELIVER = (
    "SET state = 'delivered', busy_until = 0, transaction_hash = %s "
    "WHERE id = %s AND state IN ('settling', 'paid')"
)
_NEWS: dict[str, str] = {
    State.PAID: "arrived, and its page was not delivered",
    State.DOUBTFUL: "may have arrived, and its page was not delivered",
}


@dataclass(slots=True, eq=False)
class WalletOffer:
    """A payment, and how far one request has got with it."""

    authorization: Authorization
    # Set if it came by MPP, and not by x402.
    challenge_id: str = ""
    # For a top-up, the operator whose account it goes to.
    account: str = ""
    # The row's `busy_until`, while it is this request's.
    lease: float = 0.0
    # The number of its turn, and when that was taken.
    turn: tuple[int, float] | None = None
    # Whether an earlier request may have had it settled.
    is_in_doubt: bool = False
    # Set once the money is known to have moved.
    transaction: str = ""
    # The facilitator's code, if it said that the settlement failed.
    reason: str = ""
    # Whether the facilitator may still answer, after the request gave up.
    is_late: bool = False

    @property
    def id(self) -> int:
        signed = self.authorization
        return digest(f"{signed.payer} {signed.message['nonce']}")


def hold(sale: Sale, offer: WalletOffer) -> None:
    """Make the payment this request's, or raise a refusal."""
    signed, offer.lease = offer.authorization, sale.now + HOLD_SECONDS
    # PostgreSQL stores no NUL.
    url = sale.url.replace("\0", "%00")[:MAX_URL_LENGTH]
    row = (
        *(offer.id, State.HELD.value, sale.now, signed.payer, *sale.price),
        *(url, sale.purchase, offer.account),
        *(signed.statement, signed.signature, offer.lease, "", ""),
    )
    if not sql.insert_if_absent(WalletPayment, _COLUMNS, row):
        abandoned = WalletPayment.objects.filter(is_idle(sale.now), pk=offer.id, state=State.HELD)
        if not (sql.delete(abandoned) and sql.insert_if_absent(WalletPayment, _COLUMNS, row)):
            _resume(sale, offer, WalletPayment.objects.filter(pk=offer.id).first())
    if not (offer.transaction or offer.is_in_doubt):
        _check_times(sale, signed)


def use_earlier_payment(sale: Sale, offer: WalletOffer) -> None:
    """For a retry with a new authorization: take up an earlier one that may have been settled."""
    unfinished = WalletPayment.objects.filter(
        Q(state__in=(State.PAID, State.DOUBTFUL)) | Q(state=State.SETTLING, reason=""),
        payer=offer.authorization.payer,
        purchase=sale.purchase,
        micros=sale.price.micros,
        currency=sale.price.currency,
    )
    if earlier := unfinished.exclude(pk=offer.id).first():
        if earlier.state != State.PAID:
            raise pending()
        resumed = WalletOffer(earlier.authorization, lease=offer.lease)
        with WalletPayment.atomic():
            _resume(sale, resumed, earlier)
            release(offer)
        offer.authorization, offer.transaction = resumed.authorization, resumed.transaction


def begin_settling(database: Database, offer: WalletOffer, now: float) -> None:
    """Call this before the facilitator is asked, so that no money can move without a record."""
    lease = now + HOLD_SECONDS
    change = WalletPayment, _BEGIN, [lease, offer.id, offer.lease]
    if not database.run_sql(sql.update, *change, atomic=True):
        raise pending()
    offer.lease = lease


def deliver(offer: WalletOffer) -> None:
    """In the transaction that records what the payment bought."""
    if not sql.update(WalletPayment, _DELIVER, [offer.transaction, offer.id]):
        raise Refusal(Code.PAYMENT_SPENT, "Another request has used this payment meanwhile.")


def release(offer: WalletOffer) -> None:
    """Nothing was delivered. Forget the payment, unless the facilitator may have settled it."""
    ours = WalletPayment.objects.filter(pk=offer.id, busy_until=offer.lease)
    if offer.transaction:
        mark_paid(offer.id, offer.transaction)
    if not (sql.delete(ours.filter(state=State.HELD)) or offer.is_late):
        ours.update(busy_until=0, **({"reason": offer.reason} if offer.reason else {}))


def mark_paid(payment_id: int, transaction: str, *, by_staff: bool = False) -> bool:
    """The money has arrived, and no request is waiting for it. False if that was known."""
    unconfirmed = State.SETTLING, State.UNPAID, State.DOUBTFUL
    row = WalletPayment.objects.filter(pk=payment_id)
    with WalletPayment.atomic():
        if not row.filter(state__in=unconfirmed).update(
            state=State.PAID, transaction_hash=transaction
        ):
            return False
        payment = row.get()
        if payment.account and top_up_arrived.send(WalletPayment, payment=payment):
            row.update(state=State.DELIVERED)
        elif not by_staff:
            tell_staff(payment)
    return True


def tell_staff(payment: WalletPayment) -> None:
    body = (
        f"{payment.payer} sent {payment.price} for {payment.url}, and got nothing for it. "
        "Open Wallet payments in the admin to see each such payment, and what to do about it."
    )
    notify("wallet-payment", payment.state, f"A wallet payment {_NEWS[payment.state]}", body)


def is_idle(now: float) -> Q:
    # A lease that ends far ahead was taken while the clock was wrong.
    return Q(busy_until__lt=now) | Q(busy_until__gt=now + 3 * HOLD_SECONDS)


def pending() -> Refusal:
    return Refusal(
        Code.PAYMENT_PENDING,
        "The site does not know yet whether your payment went through. Do not pay again: "
        "send the same request with the same payment in a moment.",
        retry_after=5,
    )


def _resume(sale: Sale, offer: WalletOffer, earlier: WalletPayment | None) -> None:
    """The payment was presented before. It is good for what it was meant for, and only once."""
    signed = offer.authorization
    if not (
        earlier
        and earlier.state not in (State.HELD, State.DELIVERED, State.REFUNDED)
        and (earlier.purchase, earlier.account) == (sale.purchase, offer.account)
        and (earlier.statement, earlier.signature) == (signed.statement, signed.signature)
    ):
        detail = "This payment is spent, or is paying for another request; sign a new one."
        raise Refusal(Code.PAYMENT_SPENT, detail, price=sale.price)
    row = WalletPayment.objects.filter(is_idle(sale.now), pk=earlier.pk, state=earlier.state)
    if earlier.state == State.DOUBTFUL or not row.update(busy_until=offer.lease):
        raise pending()
    offer.is_in_doubt = earlier.state == State.SETTLING and not earlier.reason
    offer.transaction = earlier.transaction_hash if earlier.state == State.PAID else ""


def _check_times(sale: Sale, signed: Authorization) -> None:
    if signed.valid_before < sale.now + MIN_VALID_SECONDS:
        problem = "has expired"
    elif signed.valid_before > sale.now + MAX_VALID_SECONDS:
        problem = f"is valid for more than {MAX_VALID_SECONDS} s"
    elif int(signed.message["validAfter"]) > sale.now:
        problem = "is not valid yet"
    else:
        return
    detail = f"The payment {problem}; check your clock, and sign a new one."
    raise Refusal(Code.PAYMENT_INVALID, detail, price=sale.price)
