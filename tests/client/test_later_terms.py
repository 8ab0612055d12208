from terms_exchange.client import PrivateKey, TermsSession
from terms_exchange.protocol.money import Price
from terms_exchange.protocol.urls import TERMS_PATH
from tests.support.directory import answer

LATER = b"""Version: 1
Telemetry: https://news.example/usage
Path: /
Purpose: translate allow
Purpose: agent charge 1 USD/request
Path: /eu/
Purpose: agent allow region=eu
"""


def test_a_session_reads_terms_that_were_written_for_a_later_release(directory, monkeypatch):
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", directory.ca_bundle)
    directory.routes[TERMS_PATH] = answer(LATER)
    with TermsSession(PrivateKey.generate(), "https://bot.example", purpose="agent") as session:
        assert session.rule_for(f"{directory.url}/a").price == Price(1_000_000, "USD")
        assert session.rule_for(f"{directory.url}/eu/a").action == "deny"
