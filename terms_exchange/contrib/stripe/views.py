"""Where Stripe sends its events, and where it sends a person who has paid."""

import logging
from contextlib import suppress
from http import HTTPStatus

import stripe
from django.contrib.auth.decorators import login_not_required
from django.db import Error
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.template import TemplateDoesNotExist
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.debug import sensitive_variables
from django.views.decorators.http import require_POST, require_safe

from ...api.access import address_of
from ...runtime import worker
from . import conf, events

# A dispute's event carries its evidence, which may have 150,000 characters.
MAX_BODY_BYTES = 1024 * 1024

logger = logging.getLogger(__name__)


@csrf_exempt
@login_not_required
@require_POST
@sensitive_variables()
def webhook(request: HttpRequest) -> HttpResponse:
    """Stripe sends an event again, for up to three days, until the answer is a 2xx."""
    if (config := conf.settings.get()) is None:
        raise Http404
    body = request.read(MAX_BODY_BYTES + 1)
    if len(body) > MAX_BODY_BYTES:
        detail = f"The body is larger than {MAX_BODY_BYTES} bytes."
        return _say(detail, HTTPStatus.REQUEST_ENTITY_TOO_LARGE)
    signature = request.headers.get("Stripe-Signature")
    try:
        event = stripe.Webhook.construct_event(
            body, signature, config.webhook_secret, api_key=config.secret_key
        )
    # A signature that is not ASCII gives a TypeError.
    except (stripe.SignatureVerificationError, TypeError, ValueError):
        # The library's own words may quote a part of the secret.
        detail = "This is not a snapshot event, signed with WEBHOOK_SECRET in the last 5 minutes."
        return _say(detail, HTTPStatus.BAD_REQUEST)
    if event.livemode != config.is_live:
        return _say("Ignored: the site's key is for Stripe's other mode.")
    if not config.takes_cards:
        return _say("Ignored: with DEBUG off, test payments count only under ALLOW_TEST_MODE.")
    try:
        worker.current().database.check()
        events.handle(event, address_of(request).origin)
    except Error:
        logger.exception("Could not record Stripe's event %s; Stripe will send it again", event.id)
        return _say("The site cannot keep its records right now.", HTTPStatus.SERVICE_UNAVAILABLE)
    return _say("Received.")


@login_not_required
@require_safe
def returned(request: HttpRequest) -> HttpResponse:
    """Anyone can open it, so it credits nothing and does not say that the payment succeeded."""
    with suppress(TemplateDoesNotExist):
        return render(request, "terms_stripe/returned.html")
    return _say("Thank you. Your balance rises when Stripe confirms the payment.")


def _say(text: str, status: int = HTTPStatus.OK) -> HttpResponse:
    return HttpResponse(text, content_type="text/plain; charset=utf-8", status=status)
