"""Who is calling, and whose receipts they may see."""

from base64 import b64decode
from http import HTTPStatus
from time import time
from typing import NamedTuple

from django.http import HttpRequest
from django.views.decorators.debug import sensitive_variables

from ..conf import is_logged_in
from ..gate.authenticate import claim_of, verify
from ..gate.authorize import check_rate
from ..gate.message import message_of
from ..models import ApiToken
from ..protocol.botauth import SignedRequest, read_signed_request
from ..protocol.refusals import Code, Refusal
from ..runtime import worker as workers
from ..runtime.sites import Address, request_address
from ..stores.contract import unavailable
from .problems import Problem
from .throttle import throttle

PERMISSION = "terms_exchange.view_receipt"


class Viewer(NamedTuple):
    # The operator that is asking, which sees only what is its own. None for the site's side.
    operator: str | None = None
    # Its request, whose signature has verified.
    signed: SignedRequest | None = None
    is_revoked: bool = False

    def scope(self, asked_for: str | None = None) -> str | None:
        """Return the operator to filter by, given the one that the query names."""
        if self.operator and asked_for not in (None, self.operator):
            raise forbidden(f"operator: {self.operator} may see only its own records.")
        return self.operator or asked_for


@sensitive_variables()
def identify(request: HttpRequest) -> Viewer:
    """Go by the token or a client secret, else the signature, else the session.

    The first that is sent must hold.
    """
    # Other schemes are not ours: a staging site may sit behind Basic authentication.
    scheme, _, secret = request.headers.get("Authorization", "").strip().partition(" ")
    if scheme.lower() == "bearer":
        # With a deadline, since a monitor goes on calling while the database hangs.
        if not workers.current().database.run(ApiToken.use, secret.strip()):
            raise Problem(
                HTTPStatus.UNAUTHORIZED, "token-invalid", "The token is unknown or revoked."
            )
        return Viewer()
    if viewer := identify_client(request):
        return viewer
    if _is_signed(request):
        return identify_operator(request)
    if may_view_receipts(request):
        return Viewer()
    if is_logged_in(request):
        raise forbidden(f"You need to be staff, with the permission {PERMISSION}.")
    raise Problem(
        HTTPStatus.UNAUTHORIZED,
        "credentials-missing",
        "Send an API token as `Authorization: Bearer TOKEN`. As an operator, sign the request, "
        "or send your client id and secret by HTTP Basic.",
    )


@sensitive_variables()
def identify_client(request: HttpRequest) -> Viewer | None:
    """Go by a buyer's client id and secret, if it sends them."""
    worker = workers.current()
    if worker.snapshot is None:
        return None
    try:
        operator = worker.snapshot.buyers.operator_of(*basic_credentials(request))
    except ValueError as error:
        throttle(request)
        detail = f"The credentials were refused: {error}."
        raise Problem(HTTPStatus.UNAUTHORIZED, "client-invalid", detail) from None
    if operator is None:
        return None
    standing = worker.snapshot.standing_of(operator)
    check_rate(worker, operator, standing, time())
    return Viewer(operator, is_revoked=standing.revoked)


@sensitive_variables()
def basic_credentials(request: HttpRequest) -> tuple[str, str]:
    """Return the name and the password of HTTP Basic, which are empty if it has none."""
    scheme, _, encoded = request.headers.get("Authorization", "").strip().partition(" ")
    try:
        text = b64decode(encoded).decode() if scheme.lower() == "basic" else ""
    except ValueError:
        text = ""
    name, _, password = text.partition(":")
    return name, password


def may_view_receipts(request: HttpRequest) -> bool:
    user = getattr(request, "user", None)
    return bool(
        user and user.is_active and getattr(user, "is_staff", False) and user.has_perm(PERMISSION)
    )


def forbidden(detail: str) -> Problem:
    return Problem(HTTPStatus.FORBIDDEN, "forbidden", detail)


def address_of(request: HttpRequest) -> Address:
    snapshot = workers.current().snapshot
    site = snapshot.site_for(request) if snapshot else None
    return site.address_of(request) if site else request_address(request)


def identify_operator(request: HttpRequest, *, use_nonce: bool = True) -> Viewer:
    """Go by the signature alone."""
    if not _is_signed(request):
        raise Refusal(Code.SIGNATURE_MISSING, "Sign the request as an operator.")
    worker, now = workers.current(), time()
    if worker.snapshot is None:
        raise unavailable()
    address = address_of(request)
    if not address.is_ours:
        # Any site that the operator visits could pass on a signature that was made for itself.
        raise forbidden(
            f"The site does not know {address.authority} as its own host, so it takes no signature "
            "there. Use its main address, or ask it to record one."
        )
    signed = read_signed_request(message_of(request, address))
    # A revoked operator is let in, since it is still billed for what it took.
    standing = verify(worker, worker.snapshot, signed, now)
    if use_nonce:
        worker.claim(claim_of(worker, signed))
    check_rate(worker, signed.operator, standing, now)
    return Viewer(signed.operator, signed, standing.revoked)


def _is_signed(request: HttpRequest) -> bool:
    return "Signature" in request.headers or "Signature-Input" in request.headers
