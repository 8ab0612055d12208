"""Where a wallet can pay with no signature, the page and the tester say what the gate does."""

from itertools import product

from django.contrib.auth.models import Permission

from terms_exchange.models import Crawler as NamedCrawler
from terms_exchange.testing import Crawler
from tests.admin.terms.test_tester import ask
from tests.wallets.conftest import configure, facilitator, terms, wallet

from .conftest import data_of

__all__ = ["configure", "facilitator", "terms", "wallet"]

PATHS = [f"/{name}/a" for name in ("news", "paid", "members", "archive", "private", "euros")]


def test_the_wallets_example_is_what_an_anonymous_program_is_asked_to_pay(client, wallet):
    [example] = [way["example"] for way in data_of(client)["payment"] if way["method"] == "wallet"]
    response = client.get(example["url"])
    assert (response.status_code, response.json()["price"]) == (402, example["price"])


def test_the_tester_agrees_with_the_gate(ann, client, wallet):
    ann.user.user_permissions.add(Permission.objects.get(codename="view_operator"))
    NamedCrawler.objects.create(name="ExampleBot", purpose="train-ai")
    signer, well_known = Crawler(), Crawler("https://chatgpt.com")
    visitors = {
        "program": client.get,
        "member": ann.client.get,
        "crawler:ExampleBot": lambda path: client.get(path, HTTP_USER_AGENT="ExampleBot/1.0"),
        f"operator:{signer.operator.url}": lambda path: signer.get(path, purpose=None),
        "operator:https://chatgpt.com": lambda path: well_known.get(path, purpose=None),
    }
    for path, (visitor, send) in product(PATHS, visitors.items()):
        answer, response = ask(ann, path, visitor, undeclared="on"), send(path)
        problem = {} if response.status_code == 200 else response.json()
        assert answer.code == problem.get("code"), (path, visitor)
        if price := problem.get("price"):
            assert answer.headline == f"Asked to pay {price['amount']} {price['currency']}"
    assert ask(ann, "/paid/a", "program").line[0] == "AI assistants"
    assert client.get("/paid/a", HTTP_ACCEPT="text/html").status_code == 403
    assert ask(ann, "/paid/a", "reader").code == "signature-required"
