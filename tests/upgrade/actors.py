"""The site's operators and staff. Both versions run this, so it uses only what the docs promise:
HTTP, management commands and the `terms-exchange` command.
"""

import json
import re
import secrets
from base64 import b64encode
from contextlib import redirect_stderr, redirect_stdout
from importlib import import_module
from io import StringIO
from time import time

import jwt
from django.conf import settings
from django.contrib.auth.models import User
from django.core.management import call_command
from django.test import Client

from terms_exchange.cli import main
from tests.support.forms import fields_of

HOST = "news.example"
API = "/terms/api/"
TERMS_ADMIN = "/admin/terms_exchange/pathrule/"
BILLING_ADMIN = "/admin/terms_billing/"
BID = {"crawler-max-price": "USD 0.01"}
YEAR = 365 * 24 * 3600


def manage(*arguments):
    call_command(*map(str, arguments), stdout=(output := StringIO()))
    return output.getvalue()


def terms_exchange(*arguments, status=0):
    """Run the command, and return what it prints."""
    with redirect_stdout(StringIO()) as output, redirect_stderr(StringIO()) as errors:
        exited_with = main([*map(str, arguments)])
    assert exited_with == status, output.getvalue() + errors.getvalue()
    return output.getvalue().strip()


def get(path, headers=None, host=HOST):
    return Client().get(path, secure=True, headers={"Host": host, **(headers or {})})


def read_api(path, token):
    response = get(API + path, {"Authorization": f"Bearer {token}"})
    assert response.status_code == 200, response.getvalue()
    return response.getvalue().decode()


def outcome(response):
    """Return a refusal's code, or what was charged, or else "free"."""
    if response.get("Content-Type") == "application/problem+json":
        return response.json()["code"]
    assert response.status_code == 200
    return response.get("crawler-charged") or "free"


def claims_of(token):
    return jwt.decode(token, options={"verify_signature": False})


class Party:
    """An operator or an issuer at https://NAME.example, whose key outlasts the upgrade."""

    def __init__(self, name):
        self.name, self.url = name, f"https://{name}.example"

    @property
    def key_file(self):
        return settings.FOLDER / f"{self.name}.key"

    @property
    def jwks_file(self):
        return settings.FOLDER / f"{self.name}.jwks"

    def pin(self, role, *options):
        self.jwks_file.write_text(terms_exchange("keygen", self.key_file))
        manage("terms_trust", role, self.url, f"--jwks={self.jwks_file}", *options)

    def issue(self, kind, operator, *options):
        return terms_exchange(
            *("issue", kind, f"--key={self.key_file}", f"--issuer={self.url}", *options),
            *(f"--site=https://{HOST}", f"--operator={operator.url}", f"--lifetime={YEAR}"),
        )

    def sign(self, path, purpose, headers=None, host=HOST):
        """Return a request's headers, as docs/exchange.md gives them."""
        headers = {"signature-agent": f'sig1="{self.url}"', **(headers or {})}
        if purpose:
            headers["access-intent"] = f'purpose="{purpose}", use="reference"'
        covered = {"@method": "GET", "@authority": host, "@path": path, **headers}
        names = " ".join(f'"{name}"' for name in covered)
        key_id = json.loads(self.jwks_file.read_text())["keys"][0]["kid"]
        parameters = (
            f'({names});created={int(time())};expires={int(time()) + 60};keyid="{key_id}"'
            f';nonce="{secrets.token_urlsafe(16)}";tag="web-bot-auth"'
        )
        lines = covered | {"@signature-params": parameters}
        base = "\n".join(f'"{name}": {value}' for name, value in lines.items())
        key = jwt.PyJWK.from_json(self.key_file.read_text(), "EdDSA").key
        signature = b64encode(key.sign(base.encode())).decode()
        return headers | {
            "signature-input": f"sig1={parameters}",
            "signature": f"sig1=:{signature}:",
        }

    def get(self, path, purpose, headers=None, host=HOST):
        return get(path, self.sign(path, purpose, headers, host), host)

    def buy(self, headers=BID):
        return self.get("/news/k%C3%B6ln", "train-ai", headers)

    def read_for(self, delegation):
        return self.get("/members/story", "agent", {"access-delegation": delegation})


class Person:
    """A user, signed in, who sends forms as a browser would."""

    def __init__(self, name):
        self.client = Client(headers={"Host": HOST})
        self.client.force_login(User.objects.get(username=name))

    def open(self, url):
        page = self.client.get(url, secure=True, follow=True)
        assert page.status_code == 200, url
        return page

    def submit(self, url, changes=None, *, to=None):
        """Open a page, and send its form with `changes`. None clears a checkbox."""
        fields = fields_of(self.open(url)) | (changes or {})
        data = {name: value for name, value in fields.items() if value is not None}
        page = self.client.post(to or url, data, secure=True, follow=True)
        assert page.status_code == 200, url
        assert not re.findall(r'class="(?:errorlist|errornote|error)\b.*', page.text)
        return page


def cms_pages():
    return import_module(f"tests.upgrade.project.{settings.INSTALLED_CMS}_pages")


def page_terms_url(slug):
    return f"/admin/terms_pages/pagerule/edit/?page={cms_pages().key_of(slug)}"


# Operators, most of them named for their account or their standing.
crawler, limited, unlimited, contract, suspended = map(
    Party, ["crawler", "limited", "unlimited", "contract", "suspended"]
)
switched, unapproved, revoked = map(Party, ["switched", "unapproved", "revoked"])
# Issuers of vouchers and of delegations.
bank, identity_provider = Party("bank"), Party("idp")
