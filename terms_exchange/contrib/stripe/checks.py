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


def check_no_test_cards(**kwargs: Any) -> list[CheckMessage]:
    config = _valid_config()
    if config is None or not config.takes_test_cards:
        return []
    return [
        Warning(
            "STRIPE.SECRET_KEY in TERMS_EXCHANGE is a test key, so anyone can top up with a test "
            "card and buy real pages for nothing.",
            hint="Use a live key, unless this is a staging site.",
            id="terms_stripe.W003",
        )
    ]


def check_takes_cards(**kwargs: Any) -> list[CheckMessage]:
    config = _valid_config()
    if config is None or config.takes_cards:
        return []
    return [
        Warning(
            "STRIPE.SECRET_KEY in TERMS_EXCHANGE is a test key and DEBUG is off, so the site takes "
            "no cards.",
            hint="Use a live key. On a staging site, set STRIPE.ALLOW_TEST_MODE to True.",
            id="terms_stripe.W004",
        )
    ]


def _valid_config() -> conf.Config | None:
    return None if conf.settings.check() else conf.settings.get()
