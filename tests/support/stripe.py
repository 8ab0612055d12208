"""A stand-in for Stripe on loopback: it makes Checkout Sessions, and writes the events that follow.

Each event is checked against the types of the `stripe` library, which Stripe generates from its
OpenAPI description.
"""

import hmac
import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from time import time
from urllib.parse import parse_qsl
from uuid import uuid4

import stripe
from stripe.params.checkout import SessionCreateParams

from .servers import HOST, PATIENCE

SECRET_KEY, WEBHOOK_SECRET = "sk_test_standin", "whsec_standin"
MINIMUM_UNITS = 50
TYPES = {
    each.OBJECT_NAME: each
    for each in (
        stripe.BalanceTransaction,
        stripe.Charge,
        stripe.Dispute,
        stripe.Event,
        stripe.Refund,
        stripe.checkout.Session,
    )
}


def new_id(prefix):
    return f"{prefix}_{uuid4().hex}"


def checked(**fields):
    """Return a Stripe object, once its fields and their fixed values are found in its type."""
    annotations = TYPES[fields["object"]].__annotations__
    for name, value in fields.items():
        declared = str(annotations[name])
        if value is None:
            assert "Optional" in declared or "None" in declared, name
        elif "Literal" in declared:
            assert repr(value) in declared, (name, value)
        elif isinstance(value, int):
            assert type(value).__name__ in declared, name
    return fields


def event(type, subject, livemode=False):
    return checked(
        id=new_id("evt"),
        object="event",
        type=type,
        created=int(time()),
        livemode=livemode,
        data={"object": subject},
    )


def signed(event, secret=WEBHOOK_SECRET, age=0):
    """Return the body and headers with which Stripe delivers an event."""
    body, timestamp = json.dumps(event, indent=2).encode(), int(time()) - age
    signature = hmac.new(secret.encode(), b"%d.%s" % (timestamp, body), "sha256").hexdigest()
    return body, {"Stripe-Signature": f"t={timestamp},v1={signature}"}


class Session:
    """A Checkout Session. Its methods return the events of what a buyer or staff then do."""

    def __init__(self, units, currency="usd", metadata=None):
        self.id, self.intent = new_id("cs_test"), new_id("pi")
        self.units, self.currency, self.metadata = units, currency, metadata or {}
        self.url = f"https://checkout.example/{self.id}"

    def as_json(self, **changes):
        fields = {
            "id": self.id,
            "object": "checkout.session",
            "mode": "payment",
            "amount_total": self.units,
            "currency": self.currency,
            "expires_at": int(time()) + 24 * 3600,
            "metadata": self.metadata,
            "payment_intent": None,
            "payment_status": "unpaid",
            "status": "open",
            "url": self.url,
        }
        return checked(**fields | changes)

    def completed(self, type="completed", **changes):
        done = {"payment_intent": self.intent, "payment_status": "paid", "status": "complete"}
        return event(f"checkout.session.{type}", self.as_json(**done | {"url": None} | changes))

    def pay(self):
        return [self.completed()]

    def debit(self, *, succeeds=True):
        """Pay by a method whose outcome is known days later."""
        outcome = (
            self.completed("async_payment_succeeded")
            if succeeds
            else self.completed("async_payment_failed", payment_status="unpaid")
        )
        return [self.completed(payment_status="unpaid"), outcome]

    def refund(self, units, *statuses):
        """A refund that goes through these statuses."""
        fields = self._reversal("re", "refund", units)
        first, *later = statuses or ["succeeded"]
        charge = checked(
            id=fields["charge"], object="charge", payment_intent=self.intent, amount_refunded=units
        )
        types = {"failed": "refund.failed"}
        return [
            event("refund.created", checked(**fields, status=first)),
            event("charge.refunded", charge),
            *(event(types.get(s, "refund.updated"), checked(**fields, status=s)) for s in later),
        ]

    def dispute(self, units, *steps, payout_currency=None):
        """Each step is an event's type, the dispute's status, and any amount that Stripe moves."""
        fields, moves, events = self._reversal("du", "dispute", units), [], []
        for type, status, *amounts in steps:
            moves = moves + [
                checked(
                    id=new_id("txn"),
                    object="balance_transaction",
                    amount=amount,
                    currency=payout_currency or self.currency,
                )
                for amount in amounts
            ]
            state = checked(**fields, status=status, balance_transactions=moves)
            events.append(event(f"charge.dispute.{type}", state))
        return events

    def _reversal(self, prefix, object, units):
        return {
            "id": new_id(prefix),
            "object": object,
            "amount": units,
            "currency": self.currency,
            "charge": self.intent.replace("pi_", "ch_"),
            "payment_intent": self.intent,
        }


class Stripe(ThreadingHTTPServer):
    """`calls` has the headers and parameters of each request, and `sessions` is keyed by URL.

    Requests are held while `may_answer` is clear.
    """

    def __init__(self):
        super().__init__((HOST, 0), _Handler)
        self.calls, self.sessions = [], {}
        self.secret_key = SECRET_KEY
        self.may_answer = threading.Event()
        self.may_answer.set()
        self.settings = {
            "SECRET_KEY": SECRET_KEY,
            "WEBHOOK_SECRET": WEBHOOK_SECRET,
            "API_BASE": f"http://{HOST}:{self.server_port}",
            "TIMEOUT": 60,
            "ALLOW_TEST_MODE": True,
        }

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *exc_info):
        self.may_answer.set()
        self.shutdown()
        self.server_close()

    def create_session(self, headers, form):
        self.calls.append((headers, form))
        self.may_answer.wait(PATIENCE)
        if (given := headers["Authorization"]) != f"Bearer {self.secret_key}":
            return _error(401, f"Invalid API Key provided: {given[7:15]}****{given[-4:]}")
        if unknown := {name.split("[")[0] for name in form} - {
            *SessionCreateParams.__annotations__
        }:
            return _error(400, f"Received unknown parameters: {unknown}", code="parameter_unknown")
        price = "line_items[0][price_data]"
        units = int(form[f"{price}[unit_amount]"]) * int(form["line_items[0][quantity]"])
        if units < MINIMUM_UNITS:
            return _error(400, "The total is below the minimum.", code="amount_too_small")
        metadata = {k[9:-1]: value for k, value in form.items() if k.startswith("metadata[")}
        session = Session(units, form[f"{price}[currency]"], metadata)
        self.sessions[session.url] = session
        return 200, session.as_json()


def _error(status, message, **more):
    return status, {"error": {"type": "invalid_request_error", "message": message, **more}}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        if self.path == "/v1/checkout/sessions":
            status, answer = self.server.create_session(self.headers, form)
        else:
            status, answer = _error(404, "Unrecognized request URL.")
        # The site may have stopped waiting.
        with suppress(OSError):
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(answer).encode())

    def log_message(self, *arguments):
        pass
