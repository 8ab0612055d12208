"""Sets the site up with the commands that its staff would use."""

import json
from io import StringIO
from itertools import count
from pathlib import Path
from secrets import token_urlsafe

from django.apps import apps
from django.contrib.auth import get_user_model
from django.core.management import call_command

from terms_exchange.client import PrivateKey

from . import state

OPERATOR = "https://crawler.example"
# The operators of the dashboard's traffic.
SEARCH_ENGINE = "https://search.example"
ASSISTANT = "https://assistant.example"
TRAINER = "https://models.example"
PRETENDER = "https://scraper.example"
VOUCHER_ISSUER = "https://settle.example"
DELEGATION_ISSUER = "https://id.example"
USERNAME = "staff"


def manage(*arguments: str) -> str:
    """Run a management command, and return what it printed."""
    output = StringIO()
    call_command(*arguments, stdout=output)
    return output.getvalue().strip()


def key_of(url: str) -> PrivateKey:
    stored = state.secret(
        _file_name(url, "key"), lambda: json.dumps(PrivateKey.generate().as_json())
    )
    return PrivateKey.parse(stored.encode())


def seed_site() -> None:
    manage("check")
    manage("migrate")
    # The demo calls nobody, whatever is pressed in its admin.
    apps.get_model("terms_exchange.Crawler").objects.update(addresses_url="")
    here = Path(__file__).parent
    manage("terms_import", str(here / "terms.txt"), f"--licence={here / 'licence.txt'}")
    # Only on the first run, since staff may have revoked an operator or changed a limit since.
    if not apps.get_model("terms_billing.Account").objects.exists():
        _seed_partners()


def _seed_partners() -> None:
    # None of these hosts exists, so their keys are pinned and nothing is fetched.
    for operator in (OPERATOR, SEARCH_ENGINE, ASSISTANT, TRAINER, PRETENDER):
        _trust("operator", operator, "--approve")
    _trust("issuer", VOUCHER_ISSUER, "--kind=voucher")
    _trust("issuer", DELEGATION_ISSUER, "--kind=delegation")
    manage("terms_account", OPERATOR, "--currency=USD", "--credit-limit=50")


def seed_stranger() -> str:
    """Return the URL of an operator that is new on each run, of which the site has only the key."""
    operators = apps.get_model("terms_exchange.Operator").objects
    urls = (f"https://stranger-{number}.example" for number in count(1))
    url = next(url for url in urls if not operators.filter(url=url).exists())
    _trust("operator", url)
    return url


def seed_staff() -> str:
    """Return the staff user's password, which is new on each run."""
    user, _ = get_user_model().objects.update_or_create(
        username=USERNAME, defaults={"is_staff": True, "is_superuser": True}
    )
    user.set_password(password := token_urlsafe(12))
    user.save()
    return password


def _trust(subject: str, url: str, *options: str) -> None:
    jwks = state.FOLDER / _file_name(url, "jwks")
    jwks.write_text(json.dumps(key_of(url).public_jwks()))
    manage("terms_trust", subject, url, *options, f"--jwks={jwks}")


def _file_name(url: str, extension: str) -> str:
    return f"{url.removeprefix('https://')}.{extension}"
