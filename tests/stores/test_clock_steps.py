"""No signature passes twice, whichever way the clock is set."""

from time import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from terms_exchange import testing
from terms_exchange.audit.report import Verdict
from terms_exchange.ledger import log
from terms_exchange.ledger.verification import verify_stored
from terms_exchange.protocol.refusals import Refusal
from terms_exchange.stores import open_store
from terms_exchange.stores.pruning import MAX_SPANS, NonceSpan, merge

from .conftest import NOW, claim, prune

HOUR = 3600


@pytest.mark.parametrize("jump", [600, 400 * 24 * HOUR])
def test_after_a_jump_forward_replays_are_refused_and_fresh_signatures_pass(store, jump):
    other_worker = open_store()
    claim(store)

    prune(NOW + jump)

    assert claim(other_worker, now=NOW + 1) == "replayed"
    assert claim(other_worker, "fresh", created=NOW + 1) == "claimed"


def test_signatures_made_by_the_wrong_clock_lock_out_only_their_own_time(store):
    claim(store, "before")
    claim(store, "during", created=NOW + HOUR)

    prune(NOW + 2 * HOUR)

    assert claim(store, "fresh", created=NOW + 1) == "claimed"
    assert claim(store, "during", created=NOW + HOUR, now=NOW + HOUR + 1) == "replayed"
    assert claim(store, "later", created=NOW + HOUR + 1) == "claimed"


def test_after_a_step_back_signatures_of_that_time_do_not_pass_again(store):
    for second in range(0, 400, 40):
        claim(store, str(second), created=NOW + second)
        prune(NOW + second)
    prune(NOW + HOUR)

    outcomes = {claim(store, str(second), created=NOW + second) for second in range(0, 400, 40)}

    assert outcomes == {"store-unavailable"}


def test_a_client_is_told_when_its_signatures_will_pass_again(store):
    claim(store, created=NOW + 5, now=NOW)
    prune(NOW + 600)

    with pytest.raises(Refusal) as raised:
        store.claim("a", created=NOW + 5, expires=NOW + 65, now=NOW + 2)

    assert claim(store, "b", created=NOW + 2 + raised.value.retry_after) == "claimed"


def test_pruning_does_not_refuse_an_older_signature_that_is_still_valid(store):
    claim(store)
    prune(NOW + 200)

    store.claim("long-lived", created=NOW, expires=NOW + 300, now=NOW + 200)

    assert claim(store, "long-lived", created=NOW + 200) == "replayed"


@pytest.mark.parametrize("step", [600, -HOUR])
def test_the_log_verifies_after_a_step(store, crawler, client, monkeypatch, step):
    headers = crawler.headers("/news/a", purpose="search", use="reference")
    assert client.get("/news/a", headers=headers).status_code == 200

    with monkeypatch.context() as patch:
        patch.setattr(log, "time", lambda: time() + step)
        log.seal()
        prune(time() + step)

    assert "Access-Receipt" not in client.get("/news/a", headers=headers)
    monkeypatch.setattr(testing, "time", lambda: time() + 1)
    assert "Access-Receipt" in crawler.get("/news/b", purpose="search", use="reference")
    log.seal()
    assert verify_stored().verdict is Verdict.WHOLE


@given(st.lists(st.tuples(st.integers(0, 10**6), st.integers(0, 99), st.integers(0, 999))))
def test_merged_spans_are_few_and_cover_what_they_replace(shapes):
    spans = [NonceSpan(first, first + length, first + age) for first, length, age in shapes]
    spans += [NonceSpan(at, at, at) for at in range(0, 1000 * MAX_SPANS, 1000)]

    merged = merge(spans)

    assert len(merged) <= MAX_SPANS
    for first, last, keep_until in spans:
        assert any(a <= first and last <= b and keep_until <= c for a, b, c in merged)
