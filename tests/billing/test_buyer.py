"""A stranger's way to a paid page, on the four workers of a gunicorn with PostgreSQL."""

import json
import os
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from itertools import accumulate
from random import Random
from threading import Barrier
from urllib.parse import urlencode

import pytest
import requests

from terms_exchange.cli import account, main
from terms_exchange.client import Budget, TermsSession
from tests.conftest import TERMS_FILE
from tests.settings import MIDDLEWARE
from tests.support.bot import Bot, race, send
from tests.support.directory import DirectoryServer
from tests.support.servers import CHECKOUT, PATIENCE, Site, run

from .conftest import BID

STORY = "/news/story"


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    with DirectoryServer(tmp_path_factory.mktemp("keys")) as server:
        yield server


@pytest.fixture(scope="module")
def site(postgresql, keys, tmp_path_factory):
    def set_licence(site):
        (licence := site.folder / "licence.txt").write_text("Be good.\n")
        site.manage("terms_import", str(TERMS_FILE), f"--licence={licence}")

    with Site(
        workers=4,
        arguments=["--preload"],
        settings={
            "MIDDLEWARE": ["tests.live.middleware.name_worker", *MIDDLEWARE],
            "ROOT_URLCONF": "tests.billing.processor_urls",
            "TERMS_EXCHANGE": {"DISCOVERY": keys.discovery},
        },
        database=postgresql.new_database(),
        setup=set_licence,
    ) as site:
        yield site


@pytest.fixture
def bot(keys, request):
    """An operator that the site has never heard of."""
    bot = Bot()
    bot.url = keys.publish(bot.key, path=f"/{request.node.name[5:25]}")
    return bot


@pytest.fixture
def command(site, bot, tmp_path, capsys):
    """Run `terms-exchange account`, and return its exit code and what it printed."""
    (key := tmp_path / "bot.key").write_text(json.dumps(bot.key.as_json()))

    def command(*options, url=site.url):
        code = main(["account", url, f"--key={key}", f"--operator={bot.url}", *options])
        printed = capsys.readouterr()
        return code, printed.out + printed.err

    return command


def licensing(site):
    url = f"{site.url}/terms/licensing/"
    return requests.get(url, headers={"Accept": "application/json"}, timeout=PATIENCE).json()


def sign_up(site, command):
    code, said = command(
        "--open", "--email=a@bot.example", f"--accept={licensing(site)['licence']}"
    )
    assert code == 0, said


def webhook(bot, reference, micros):
    return f"/webhook/{reference}/?{urlencode({'operator': bot.url, 'micros': micros})}"


def test_the_licensing_pages_commands_can_be_pasted(site, bot, command, tmp_path):
    [way] = [each for each in licensing(site)["payment"] if each["method"] == "prepaid"]
    *opening, buying, reading = [step["command"] for step in way["steps"] if step["command"]]

    def paste(*lines):
        start = (
            'set -e; terms-exchange() { "$PYTHON" -c'
            " 'from terms_exchange.cli import main; raise SystemExit(main())' \"$@\"; }"
        )
        names = {"PYTHON": sys.executable, "OPERATOR": bot.url, "PYTHONPATH": str(CHECKOUT)}
        return run("bash", "-c", "\n".join([start, *lines]), cwd=tmp_path, env=os.environ | names)

    assert json.loads(paste(*opening))["accepted_licences"] == [licensing(site)["licence"]]
    site.manage("terms_account", bot.url, "--top-up=5")
    assert '"balance": "4.998"' in paste(f"{buying} --receipts kept", reading)
    assert main(["verify", str(tmp_path / "kept"), f"--keys={site.url}"]) == 0


def test_fetch_names_the_licensing_page_with_a_402(site, bot, command, tmp_path, capsys):
    signer = f"--key={tmp_path / 'bot.key'}", f"--operator={bot.url}"

    assert main(["fetch", f"{site.url}/news/story", *signer, "--purpose=train-ai"]) == 1

    assert capsys.readouterr().err.split()[-1] == f"{site.url}/terms/licensing/"


def test_the_command_says_what_went_wrong_and_starts_a_top_up(site, command):
    code, said = command()
    assert (code, said.partition(":")[0]) == (1, "404 Not Found, no-account")
    code, said = command("--open", "--email=a@bot.example")
    assert (code, said.split()[-1]) == (1, licensing(site)["licence"])
    sign_up(site, command)
    code, said = command("--top-up=5.50", "--by=test-card")
    assert (code, json.loads(said)) == (0, {"url": "https://cards.example/pay/5.5"})
    for options, expected, text in [
        (["--top-up=5", "--by=post"], 1, "It takes: test-card"),
        (["--top-up=0.001", "--by=test-card"], 1, "at least 0.01 USD"),
        (["--top-up=../5"], 2, "not a decimal"),
        (["--open"], 2, "go together"),
        (["--currency=USD"], 2, "is for --open or --journal"),
    ]:
        code, said = command(*options)
        assert (code, text in said) == (expected, True), said
    assert "Is the site's API there?" in command(url=f"{site.url}/elsewhere")[1]
    assert command(url="news.example")[0] == 2


def test_racing_sign_ups_open_one_account(site, bot):
    body = {"licence": licensing(site)["licence"], "email": "a@bot.example"}
    start = Barrier(8)

    def post(_):
        with TermsSession(bot.key, bot.url, purpose=None) as session:
            url = f"{site.url}/terms/api/account/"
            # A worker fetches the key first.
            session.get(url, timeout=PATIENCE)
            start.wait(PATIENCE)
            return session.post(url, json=body, timeout=PATIENCE).status_code

    with ThreadPoolExecutor(8) as pool:
        assert Counter(pool.map(post, range(8))) == {201: 1, 200: 7}


def test_a_race_and_killed_workers_leave_the_balance_exact(site, bot, command, monkeypatch):
    sign_up(site, command)

    def bid(path=STORY):
        return bot.headers(site, path, "train-ai", extra=BID)

    # At once, on whichever worker answers.
    send(site, webhook(bot, "first", 34_000))
    with TermsSession(
        bot.key, bot.url, purpose="train-ai", on_account=True, budget=Budget("1", "USD")
    ) as session:
        first = session.get(site.url + STORY, timeout=PATIENCE).receipt
    assert first.claims["payment"]["method"] == "prepaid"

    for _ in range(2):
        with pytest.raises(ConnectionError):
            send(site, "/news/fatal", bid("/news/fatal"))

    calls = [(STORY, bid()) for _ in range(90)]
    calls += [("/news/missing", bid("/news/missing")) for _ in range(10)]
    calls += [(webhook(bot, f"event-{number}", 7000), {}) for number in range(10)] * 4
    Random(1).shuffle(calls)
    start = Barrier(len(calls))
    with ThreadPoolExecutor(len(calls)) as pool:
        replies = list(pool.map(lambda call: send(site, *call, barrier=start), calls))
    assert sum(reply.body == b'{"is_new": true}' for reply in replies) == 10
    # Free the dead workers' holds, as a minute would, and spend what is left.
    site.shell("Hold.objects.update(held_until=0)")
    replies += race(site, STORY, [bid() for _ in range(55)])
    assert {reply.outcome for reply in replies} <= {200, 404, "credit-exhausted"}
    paid = [reply for reply in replies if reply.receipt]
    assert len({reply.headers["Worker"] for reply in paid}) > 1

    monkeypatch.setattr(account, "JOURNAL_PAGE", 25)
    entries = [json.loads(line) for line in command("--journal")[1].splitlines()]
    balances = list(accumulate(Decimal(entry["amount"]) for entry in entries))
    assert min(balances) == balances[-1] == Decimal(json.loads(command()[1])["balance"]) == 0
    receipts = [first.claims, *(reply.receipt for reply in paid)]
    assert len(receipts) == (34_000 + 70_000) / 2000
    assert sorted(each["payment"]["jti"] for each in receipts) == sorted(
        entry["reference"] for entry in entries if entry["kind"] == "purchase"
    )
    assert "sums to its balance" in site.manage("terms_prepaid", "check")
