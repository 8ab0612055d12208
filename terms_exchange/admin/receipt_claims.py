"""A receipt's claims in plain words."""

import json
from typing import Any

from django.utils.formats import date_format
from django.utils.translation import gettext as _

from ..protocol.receipts import price_of
from . import labels
from .display import moment


def explain(claims: dict[str, Any]) -> dict[str, Any]:
    """Return the context of `claims.html`. Optional claims that are absent get no row."""
    when, payment = moment(claims["iat"]), claims.get("payment")
    payment = payment if isinstance(payment, dict) else {}
    origins = {"declared": _("The operator, in its signed request"), "assigned": _("Your staff")}
    rows = [
        (_("Time"), when and f"{date_format(when)}, {when:%H:%M:%S %Z}"),
        (_("Operator"), claims["operator"]),
        (_("Request"), f"{claims['method']} {claims['iss']}{claims['path']}"),
        (_("Answer (HTTP status)"), claims["status"]),
        (_("Purpose"), labels.PURPOSES.get(claims["purpose"], claims["purpose"])),
        (_("Purpose stated by"), origins.get(claims["intent"], claims["intent"])),
        (_("Use"), labels.USES.get(claims["use"], claims["use"])),
        (_("On behalf of subscriber"), claims.get("sub")),
        (_("Price"), str(price_of(claims) or _("Free"))),
        (_("Paid by"), payment.get("method")),
        (_("Payment's issuer"), payment.get("iss")),
        (_("Payment's id"), payment.get("jti")),
        (_("Receipt id"), claims["jti"]),
        (_("Version of the terms"), claims["terms"]),
        (_("Fingerprint of the content"), claims.get("digest")),
        (_("Fingerprint of the operator's key"), claims["keyid"]),
    ]
    return {"rows": [row for row in rows if row[1]], "json": json.dumps(claims, indent=2)}
