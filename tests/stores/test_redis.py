import signal
from time import time

import pytest
from django_redis import get_redis_connection

from terms_exchange.gate import visit
from terms_exchange.protocol.botauth import CLOCK_SKEW
from terms_exchange.protocol.refusals import Refusal
from terms_exchange.stores import open_store
from terms_exchange.stores import redis as redis_module
from terms_exchange.stores.contract import GRACE_SECONDS

from .conftest import NOW, claim


def flush(server):
    server.client.flushall()


def restart(server):
    """It comes back with what was last saved, the epoch included."""
    server.kill()
    server.start()
    assert server.client.dbsize() == 1


@pytest.mark.parametrize("lose", [flush, restart])
def test_a_lost_nonce_cannot_be_replayed(redis_store, redis_server, lose):
    redis_server.client.save()
    # From a client whose clock is as far ahead as is allowed.
    ahead = NOW + CLOCK_SKEW
    assert claim(redis_store, created=ahead, now=NOW) == "claimed"

    lose(redis_server)

    assert claim(redis_store, created=ahead, now=NOW) == "store-unavailable"
    assert claim(redis_store, created=ahead, now=ahead + 1) == "replayed"
    assert claim(redis_store, "fresh", created=ahead + 1) == "claimed"


def test_a_request_that_waited_for_its_key_does_not_date_a_loss_too_early(
    redis_store, redis_server, crawler, monkeypatch
):
    lost_at = int(time())
    flush(redis_server)
    monkeypatch.setattr(visit, "time", lambda: time() - 3)
    assert crawler.get("/news/story", purpose="search").status_code == 503

    assert claim(redis_store, created=lost_at + CLOCK_SKEW, now=lost_at + 10) == "replayed"


def test_after_a_loss_a_client_is_told_how_long_to_wait(redis_store, redis_server):
    flush(redis_server)
    redis_store.maintain(NOW)

    with pytest.raises(Refusal) as raised:
        redis_store.claim("a", created=NOW + 2, expires=NOW + 60, now=NOW + 2.5)

    retry_at = int(NOW + 2.5 + raised.value.retry_after)
    assert retry_at == NOW + CLOCK_SKEW + 1
    assert claim(redis_store, "b", created=retry_at) == "claimed"


def test_one_request_waits_for_a_hung_redis_and_the_next_do_not(
    redis_store, redis_server, monkeypatch
):
    claim(redis_store, "before")
    monkeypatch.setattr(redis_module, "monotonic", lambda: 0.0)
    redis_server.send_signal(signal.SIGSTOP)

    assert claim(redis_store, "during") == "store-unavailable"

    # Redis would answer now, so this refusal shows that it was not asked.
    redis_server.send_signal(signal.SIGCONT)
    assert claim(redis_store, "resting") == "store-unavailable"
    monkeypatch.setattr(redis_module, "monotonic", lambda: redis_module.REST_SECONDS)
    assert claim(redis_store, "resting") == "claimed"
    assert claim(redis_store, "before") == "replayed"


def test_upkeep_does_the_waiting_for_a_hung_redis_and_ends_the_rest(
    redis_store, redis_server, monkeypatch
):
    redis_server.send_signal(signal.SIGSTOP)
    for moment in (0.0, redis_module.REST_SECONDS - 1):
        monkeypatch.setattr(redis_module, "monotonic", lambda moment=moment: moment)
        with pytest.raises(Refusal):
            redis_store.maintain(NOW)
    redis_server.send_signal(signal.SIGCONT)

    monkeypatch.setattr(redis_module, "monotonic", lambda: redis_module.REST_SECONDS + 1)
    assert claim(redis_store) == "store-unavailable"
    redis_store.maintain(NOW)
    assert claim(redis_store) == "claimed"


def test_a_dead_redis_refuses_until_it_is_back(redis_store, redis_server):
    redis_server.kill()
    assert claim(redis_store) == "store-unavailable"

    redis_server.start()

    redis_store.maintain(NOW)
    assert claim(redis_store, created=NOW + 10) == "claimed"


def test_a_full_redis_refuses(redis_store, redis_server):
    redis_server.client.config_set("maxmemory", 1)

    assert claim(redis_store) == "store-unavailable"


def test_only_counters_expire_by_the_clock_of_redis(redis_store, redis_server):
    claim(redis_store)
    redis_store.add("a", 1, expires=NOW + 60, now=NOW)

    lifetimes = sorted(map(redis_server.client.ttl, redis_server.client.keys()))

    assert lifetimes == [-1, -1, pytest.approx(60 + GRACE_SECONDS, abs=10)]


@pytest.mark.parametrize("maxmemory", [0, 1], ids=["with room", "full"])
def test_pruning_removes_what_has_lapsed_and_no_more(redis_store, redis_server, maxmemory):
    for second in range(3):
        claim(redis_store, str(second), created=NOW + second)
    redis_server.client.config_set("maxmemory", maxmemory)

    for second in range(2):
        redis_store.maintain(NOW + second + 61 + GRACE_SECONDS)

    assert redis_server.client.zcard(":{terms_exchange}:nonces") == 1
    assert redis_server.client.zrange(":{terms_exchange}:pruned", 0, -1) == [
        f"{NOW} {NOW + 1} {NOW + 61 + GRACE_SECONDS}".encode()
    ]


@pytest.mark.parametrize(
    ("change", "outcome"), [({"KEY_PREFIX": "other"}, "claimed"), ({"VERSION": 2}, "replayed")]
)
def test_a_prefix_makes_another_site_and_a_version_does_not(redis_store, settings, change, outcome):
    claim(redis_store)

    settings.CACHES = settings.CACHES | {"terms": settings.CACHES["terms"] | change}
    other = open_store()
    other.maintain(NOW - 100)

    assert claim(other) == outcome


@pytest.mark.parametrize("ours_first", [True, False])
def test_a_cache_at_the_same_url_and_the_store_keep_their_own_timeouts(
    redis_server, settings, ours_first
):
    ours = redis_server.settings()["CACHES"]["terms"]
    settings.CACHES = {"terms": ours, "default": ours | {"OPTIONS": {"SOCKET_TIMEOUT": 30}}}
    openers = [lambda: redis_module.connect("terms"), get_redis_connection]
    order = 1 if ours_first else -1

    clients = [opener() for opener in openers[::order]][::order]

    assert [each.get_connection_kwargs()["socket_timeout"] for each in clients] == [0.5, 30]
