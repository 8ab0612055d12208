"""The API on real servers, in a site whose own settings all pull the other way."""

import json
import sys

import pytest
import requests

from terms_exchange.api.schema import SCHEMA_FILE
from terms_exchange.cli import main
from tests.conftest import TERMS_FILE
from tests.settings import MIDDLEWARE
from tests.support.bot import Bot, send
from tests.support.servers import Site, run, wait_until

from .conftest import API, indexes, problem

pytestmark = pytest.mark.own_servers

HOSTILE = {
    "DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.AllowAny"],
    "DEFAULT_AUTHENTICATION_CLASSES": ["rest_framework.authentication.BasicAuthentication"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.TemplateHTMLRenderer"],
    "DEFAULT_PARSER_CLASSES": ["rest_framework.parsers.FormParser"],
    "DEFAULT_VERSIONING_CLASS": "rest_framework.versioning.AcceptHeaderVersioning",
    "ALLOWED_VERSIONS": ["9"],
    "DEFAULT_PAGINATION_CLASS": "rest_framework.pagination.PageNumberPagination",
    "PAGE_SIZE": 1,
    "DEFAULT_THROTTLE_CLASSES": ["rest_framework.throttling.AnonRateThrottle"],
    "DEFAULT_THROTTLE_RATES": {"anon": "1/day"},
    "EXCEPTION_HANDLER": "no.such.handler",
    "UNAUTHENTICATED_USER": None,
    "DATETIME_FORMAT": "%d.%m.%y",
    "DATETIME_INPUT_FORMATS": ["%d.%m.%y"],
    "COERCE_DECIMAL_TO_STRING": False,
    "NON_FIELD_ERRORS_KEY": "oops",
    "URL_FORMAT_OVERRIDE": "purpose",
}
bot = Bot()


class HostileSite(Site):
    def prepare(self):
        self.database = {
            "ENGINE": "django.db.backends.sqlite3",
            "NAME": str(self.folder / "db.sqlite3"),
            "ATOMIC_REQUESTS": True,
        }
        super().prepare()


@pytest.fixture(scope="module", params=["gunicorn", "uvicorn"])
def site(request):
    middleware = [
        *MIDDLEWARE,
        "django.middleware.csrf.CsrfViewMiddleware",
        "django.contrib.auth.middleware.LoginRequiredMiddleware",
    ]
    settings = {
        "REST_FRAMEWORK": HOSTILE,
        "MIDDLEWARE": middleware,
        "ROOT_URLCONF": "tests.api.open_urls",
    }
    terms = TERMS_FILE.read_text() + "\nPath: /\nUnsigned: deny\n"
    with HostileSite(request.param, settings=settings, terms=terms, setup=bot.register) as site:
        site.secret = site.shell(
            "token = ApiToken(name='Finance'); print(token.make_secret()); token.save()"
        ).strip()
        site.held = bot.get(site, "/news/free").headers["Access-Receipt"]
        bot.get(site, "/news/paid", "train-ai", voucher=bot.voucher(site))
        wait_until(lambda: len(indexes(get(site, "receipts/"))) == 2, "sealing")
        yield site


def get(site, path):
    return requests.get(site.url + API + path, headers={"Authorization": f"Bearer {site.secret}"})


def test_the_settings_of_the_site_change_nothing(site):
    assert problem(requests.get(site.url + API + "receipts/")) == (401, "credentials-missing")
    [paid] = get(site, "receipts/?purpose=train-ai&since=2020-01-01").json()["results"]
    assert (paid["amount"], paid["time"][-1]) == ("0.002", "Z")
    assert problem(get(site, "receipts/?since=01.01.20")) == (400, "invalid")
    assert len(get(site, "receipts/export/?format=csv").text.splitlines()) == 3
    found = requests.post(site.url + API + "receipts/verify/", json={"receipt": site.held})
    assert found.json()["valid"]


def test_a_nonce_stays_claimed_after_an_error(site):
    headers = bot.headers(site, API + "receipts/")
    assert send(site, API + "receipts/?after=x", headers).outcome == "invalid"
    assert send(site, API + "receipts/", headers).outcome == "replayed"


def test_an_operator_pulls_and_verifies_from_the_command_line(site, tmp_path, capsys):
    key, own, whole, saved = (tmp_path / name for name in ("key", "own", "whole", "saved"))
    key.write_text(json.dumps(bot.key.as_json()))
    fetch = ["fetch", f"{site.url}{API}receipts/export/", f"--key={key}", f"--operator={bot.url}"]
    assert main([*fetch, f"--output={own}"]) == 0
    assert main(["verify", str(own), f"--keys={site.url}"]) == 3
    assert "Partial: 2 receipts" in capsys.readouterr().out

    saved.write_bytes(requests.get(site.url + API + "log/checkpoint/").content)
    whole.write_bytes(get(site, "receipts/export/").content)
    assert main(["verify", str(whole), f"--keys={site.url}", f"--checkpoint={saved}"]) == 0
    assert "It extends the checkpoint" in capsys.readouterr().out


@pytest.mark.parametrize("site", ["gunicorn"], indirect=True)
def test_schemathesis_finds_no_error_and_no_answer_off_the_schema(site, tmp_path):
    checks = "not_a_server_error,status_code_conformance,content_type_conformance"
    output = run(
        *(sys.executable, "-m", "schemathesis.cli", "run", f"{site.url}{API}schema/"),
        *(f"--url={site.url}{API}", f"--header=Authorization: Bearer {site.secret}"),
        *(f"--checks={checks},response_schema_conformance", "--phases=coverage,fuzzing"),
        *("--seed=1", "--max-examples=25", "--generation-database=none", "--no-color"),
        cwd=tmp_path,
    )
    # Every operation but the schema's own.
    operations = sum(map(len, json.loads(SCHEMA_FILE.read_text())["paths"].values()))
    assert f"Tested: {operations - 1}" in output
    assert "Traceback" not in site.log
