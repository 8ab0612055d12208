"""What was good is still good, and what was used up or revoked stays so."""

from terms_exchange.testing import run_housekeeping

from ..actors import API, claims_of, crawler, get, outcome
from ..populate import connect_agent


def test_spent_vouchers_stay_spent(kept):
    """Their receipts are archived, sealed and pending."""
    run_housekeeping()
    outcomes = [outcome(crawler.buy({"access-payment": each})) for each in kept.spent_vouchers]
    assert outcomes == ["voucher-spent"] * 4


def test_an_unspent_voucher_pays_once(kept):
    payment = {"access-payment": kept.unspent_voucher}
    assert "Access-Receipt" in crawler.buy(payment)
    assert outcome(crawler.buy(payment)) == "voucher-spent"


def test_a_used_nonce_stays_used(kept):
    run_housekeeping()
    assert outcome(get("/news/story", kept.used_request)) == "replayed"
    assert outcome(get("/news/story", kept.unused_request)) == "free"


def test_delegations(kept):
    assert outcome(crawler.read_for(kept.delegation)) == "free"
    assert outcome(crawler.read_for(kept.agent)) == "free"
    assert outcome(crawler.read_for(kept.revoked_agent)) == "delegation-invalid"


def test_a_subscriber_keeps_their_pseudonym(kept):
    assert claims_of(connect_agent())["sub"] == claims_of(kept.agent)["sub"]


def test_api_tokens(kept):
    def pull(token):
        return get(f"{API}receipts/", {"Authorization": f"Bearer {token}"})

    assert pull(kept.api_token).status_code == 200
    assert outcome(pull(kept.revoked_api_token)) == "token-invalid"
