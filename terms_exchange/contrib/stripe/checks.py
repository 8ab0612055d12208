from typing import Any

from django.apps import apps
from django.core.checks import CheckMessage, Error, Warning

from . import conf
from .apps import BILLING


def check_billing(**kwargs: Any) -> list[CheckMessage]:
    if apps.is_installed(BILLING):
        return []
    return [
        Error(
            "terms_exchange.contrib.stripe tops up the accounts of the billing app, which is not "
            "installed.",
            hint=f'Add "{BILLING}" to INSTALLED_APPS.',
            id="terms_stripe.E002",
        )
    ]


def check_live_key(**kwargs: Any) -> list[CheckMessage]:
    config = None if conf.settings.check() else conf.settings.get()
    if config is None or config.is_live:
        return []
    return [
        Warning(
            "STRIPE.SECRET_KEY in TERMS_EXCHANGE is a test key, so anyone can top up with a test "
            "card and buy real pages for nothing.",
            hint="Use a live key, unless this is a staging site.",
            id="terms_stripe.W003",
        )
    ]
