"""Run by a released version: sets a site up, and uses it from January to March 2026.

It leaves the database, the site's files, and in kept.json what people outside the site would keep.
"""

import json
import re
from datetime import datetime

import time_machine
from django.conf import settings
from django.contrib.auth.models import Permission, User

from terms_exchange.testing import run_housekeeping

from .actors import (
    BILLING_ADMIN,
    HOST,
    TERMS_ADMIN,
    Person,
    bank,
    cms_pages,
    contract,
    crawler,
    get,
    identity_provider,
    limited,
    manage,
    outcome,
    page_terms_url,
    read_api,
    revoked,
    suspended,
    switched,
    unapproved,
    unlimited,
)
from .tables import read_tables

FIRST_TERMS = """\
Version: 1
Payment: voucher https://bank.example/vouchers
Payment: account https://news.example/accounts

Path: /news/
Unsigned: allow
Purpose: search allow use=reference
Purpose: train-ai charge 0.001 USD/request
"""
TERMS = (
    FIRST_TERMS.replace("0.001", "0.002")
    + """
Path: /members/
Unsigned: challenge
Purpose: search allow use=reference operators=approved
Purpose: agent allow delegation=read:members

Path: /private/
Unsigned: deny

Path: /library/
Unsigned: challenge
Purpose: search allow use=reference

Path: /trial/
Unsigned: allow
Purpose: train-ai charge 0.5 EUR/request
"""
)
EDITORS_PERMISSIONS = ["change_terms", "view_receipt", "change_operator", "change_account"]


def at(time):
    """Stop the clock, so that what has expired does not depend on how fast the test runs."""
    return time_machine.travel(datetime.fromisoformat(time), tick=False)


def save(name, text):
    path = settings.FOLDER / name
    path.write_text(text)
    return path


def add_people():
    User.objects.create_superuser("owner")
    User.objects.create_user("reader")
    editor = User.objects.create_user("editor", is_staff=True)
    editor.user_permissions.set(Permission.objects.filter(codename__in=EDITORS_PERMISSIONS))


def publish_terms():
    manage(
        *("terms_import", save("terms.txt", FIRST_TERMS), f"--origin=https://{HOST}"),
        *(f"--alias=https://www.{HOST}", "--contact=mailto:desk@news.example"),
    )
    manage("terms_import", save("terms.txt", TERMS))
    manage("terms_import", save("terms.txt", TERMS), "--origin=https://blog.example", "--observe")
    Person("editor").submit(f"{TERMS_ADMIN}edit/?path=/trial/", {"observe": "on"})
    own_crawler = {"name": "HouseBot", "operator": "Bücher & Söhne", "purpose": "train-ai"}
    Person("owner").submit("/admin/terms_exchange/crawler/add/", own_crawler)


def add_pages():
    pages, owner = cms_pages(), Person("owner")
    pages.add_home()
    tree = {"premium": "home", "story": "premium", "sample": "premium", "beta": "home"}
    for slug, parent in (tree | {"about": "home"}).items():
        pages.add(slug, parent)
    priced = {"train-ai-action": "charge", "train-ai-amount": "0.004", "train-ai-currency": "USD"}
    owner.submit(page_terms_url("premium"), priced)
    owner.submit(page_terms_url("sample"), {"train-ai-action": "allow", "train-ai-amount": ""})
    owner.submit(page_terms_url("beta"), priced | {"observe": "on"})
    if settings.INSTALLED_CMS == "wagtail":
        pages.add_alias("featured", "premium")


def trust_parties():
    for operator in (limited, unlimited, contract, suspended, switched):
        operator.pin("operator", "--approve")
    crawler.pin("operator", "--approve", "--purpose=search", "--rate-limit=500")
    unapproved.pin("operator")
    revoked.pin("operator", "--revoke")
    bank.pin("issuer", "--kind=voucher")
    identity_provider.pin("issuer", "--kind=delegation")
    accounts = {
        limited: ["--credit-limit=0.01", "--contact=Bücher & Söhne\nKöln", "--email=a@b.example"],
        unlimited: ["--credit-limit=none"],
        contract: ["--credit-limit=none", "--contract-price=0.0005", "--standing-agreement"],
        suspended: ["--credit-limit=5", "--suspended"],
        switched: ["--credit-limit=none"],
    }
    for operator, options in accounts.items():
        manage("terms_account", operator.url, "--currency=USD", *options)


def make_api_token(name):
    page = Person("owner").submit("/admin/terms_exchange/apitoken/add/", {"name": name})
    return re.search(r'id="secret".* value="(.+?)"', page.text)[1]


def connect_agent():
    reader = Person("reader")
    choice = re.search(rf'value="(\d+)">{crawler.url}<', reader.open("/terms/agents/").text)[1]
    page = reader.submit("/terms/agents/", {"operator": choice})
    return re.search(r">([^<]+)</textarea>", page.text)[1]


def issue_tokens():
    tokens = {"revoked_api_token": make_api_token("Former"), "revoked_agent": connect_agent()}
    revoking = {"action": "revoke", "_selected_action": 1}
    Person("owner").submit("/admin/terms_exchange/apitoken/", revoking)
    reader = Person("reader")
    revoke_url = re.search(r'action="([^"]+/revoke/)"', reader.open("/terms/agents/").text)[1]
    reader.submit("/terms/agents/", to=revoke_url)
    delegation = "delegation", crawler, "--subject=p-81f2", "--scope=read:members"
    return tokens | {
        "api_token": make_api_token("Finance"),
        "agent": connect_agent(),
        "delegation": identity_provider.issue(*delegation),
        "unspent_voucher": new_voucher(),
    }


def new_voucher():
    return bank.issue("voucher", crawler, "--amount=0.002", "--currency=USD")


def trade(kept):
    """Sell one page in each way, and give one to a subscriber's agent."""
    voucher = new_voucher()
    responses = [limited.buy(), unlimited.buy(), contract.buy({})]
    responses += [crawler.buy({"access-payment": voucher}), crawler.read_for(kept["agent"])]
    kept["spent_vouchers"].append(voucher)
    kept["receipts"] += [response["Access-Receipt"] for response in responses]


def close_month(kept, month):
    manage("terms_close", month)
    listing = json.loads(read_api(f"statements/?month={month}", kept["api_token"]))
    for statement in listing["results"]:
        name = f"statement-{month}-{statement['payer'].removeprefix('https://')}"
        kept["statements"][name] = statement["id"]
    save(f"checkpoint-{month}.json", read_api("log/checkpoint/", kept["api_token"]))


def amend(kept, statement, action, fields=None):
    address = f"{BILLING_ADMIN}statement/{kept['statements'][statement]}/{action}/"
    Person("owner").submit(address, fields)


def save_documents(kept):
    save("export.jsonl", manage("terms_log", "export"))
    save("export.csv", manage("terms_log", "export", "--csv"))
    save("site.jwks", manage("terms_keys", "list", "--jwks"))
    kept["sealed"] = len(kept["receipts"])
    kept["listed_receipts"] = json.loads(read_api("receipts/", kept["api_token"]))["results"]
    for host in (HOST, "blog.example"):
        save(f"{host}.txt", get("/.well-known/terms.txt", host=host).text)
    for name, pk in kept["statements"].items():
        for form in ("json", "csv"):
            save(f"{name}.{form}", read_api(f"statements/{pk}/?format={form}", kept["api_token"]))


def populate():
    kept = {"receipts": [], "spent_vouchers": [], "statements": {}}
    with at("2026-01-15T12:00Z"):
        manage("check")
        manage("migrate")
        add_people()
        publish_terms()
        if settings.INSTALLED_CMS:
            add_pages()
        trust_parties()
        kept |= issue_tokens()
        trade(kept)
        assert outcome(get("/news/story", {"User-Agent": "HouseBot/1.0"})) == "payment-required"
        run_housekeeping()

    with at("2026-02-15T12:00Z"):
        close_month(kept, "2026-01")
        amend(kept, "statement-2026-01-limited.example", "paid")
        refund = {"amount": "-0.001", "reason": "Never arrived"}
        amend(kept, "statement-2026-01-unlimited.example", "correct", refund)
        manage("terms_log", "archive", "--before=2026-02-01", "--output", settings.FOLDER)
        manage("terms_keys", "rotate")
        trade(kept)
        run_housekeeping()

    with at("2026-03-10T12:00Z"):
        close_month(kept, "2026-02")
        kept["receipts"].append(switched.buy()["Access-Receipt"])
        manage("terms_account", switched.url, "--currency=EUR")
        # This one is on no statement yet.
        refund = {"amount": "-0.002", "reason": "Kulanz für Köln"}
        amend(kept, "statement-2026-02-unlimited.example", "correct", refund)
        trade(kept)
        run_housekeeping()
        save_documents(kept)

        # No thread seals in a test environment, so these receipts stay pending.
        trade(kept)
        kept["used_request"] = crawler.sign("/news/story", "search")
        kept["unused_request"] = crawler.sign("/news/story", "search")
        kept["receipts"].append(get("/news/story", kept["used_request"])["Access-Receipt"])
    save("kept.json", json.dumps(kept))
    save("tables.json", json.dumps(read_tables()))
