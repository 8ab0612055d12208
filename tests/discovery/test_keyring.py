"""Key discovery over real HTTPS, against a directory on loopback."""

import gzip
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from operator import call
from threading import Event

import pytest

from terms_exchange.discovery import fetch_pool, listing, sightings
from terms_exchange.discovery.fetch_pool import FetchPool
from terms_exchange.discovery.keyring import Keyring
from terms_exchange.discovery.sightings import Sightings
from terms_exchange.models import KeyDirectory, Operator
from terms_exchange.protocol.keys import PrivateKey
from terms_exchange.protocol.refusals import Refusal
from tests.support.directory import answer

pytestmark = pytest.mark.django_db

NOW = 1_800_000_000
KEY, OTHER = PrivateKey.generate(), PrivateKey.generate()
JWK = KEY.public.jwk


@pytest.fixture
def find(directory):
    keyring = Keyring()

    def find(key=KEY, after=0, keyring=keyring, known=False, url=directory.url + "/keys"):
        found = keyring.find(url, key.public.thumbprint, known=known, now=NOW + after)
        return [each.thumbprint for each in found] == [key.public.thumbprint]

    return find


def why_unavailable(find, **options):
    with pytest.raises(Refusal) as refused:
        find(**options)
    assert refused.value.code == "directory-unavailable"
    return refused.value.detail


@pytest.mark.parametrize(
    ("cache_control", "lifetime"),
    [("no-store", 300), ("public, max-age=3600", 3600), ("max-age=99999999", 86400)],
)
def test_keys_are_cached_within_bounds_and_a_good_fetch_removes_keys(
    directory, find, cache_control, lifetime
):
    directory.publish(KEY, path="/keys", headers={"Cache-Control": cache_control})
    assert find()
    directory.publish(OTHER, path="/keys")
    assert find(after=lifetime - 1)
    assert not find(after=lifetime)
    assert directory.hits["/keys"] == 2


def test_an_unknown_key_refetches_once_a_minute(directory, find):
    directory.publish(KEY, path="/keys")
    assert find()
    directory.publish(KEY, OTHER, path="/keys")
    assert not find(OTHER, after=59)
    assert find(OTHER, after=60)
    assert directory.hits["/keys"] == 2


def test_a_failed_fetch_keeps_the_keys_for_seven_days(directory, find):
    directory.publish(KEY, path="/keys")
    assert find()
    directory.routes["/keys"] = answer(b"", status=500)
    assert find(after=7 * 86400)
    assert "500" in why_unavailable(find, after=7 * 86400 + 1)
    assert directory.hits["/keys"] == 2


def test_workers_share_keys_but_a_stranger_gets_rows_only_once_it_has_verified(directory, find):
    operator = directory.publish(KEY, path="/keys")
    keyring = Keyring()
    assert find(keyring=keyring)
    assert not KeyDirectory.objects.exists()
    Sightings(keyring, call).note(operator, NOW)
    assert find(keyring=Keyring())
    assert directory.hits["/keys"] == 1
    assert not Operator.objects.get(url=operator).known


def test_a_removed_key_goes_for_every_worker_after_the_clock_is_set_back(directory, find):
    directory.publish(KEY, path="/keys")
    second = Keyring()
    assert find(after=3600, known=True)
    assert find(after=3600, keyring=second)
    directory.publish(OTHER, path="/keys")

    assert not find(known=True)
    assert not find(keyring=second)
    assert find(OTHER, keyring=Keyring())
    assert directory.hits["/keys"] == 2


def test_keys_outlast_a_failed_fetch_after_the_clock_is_set_back(directory, find):
    directory.publish(KEY, path="/keys")
    assert find(after=3600, known=True)
    directory.routes["/keys"] = answer(b"", status=500)

    assert find()
    assert find(after=1, keyring=Keyring())
    assert directory.hits["/keys"] == 2


def test_operators_are_still_recorded_after_the_clock_is_set_back():
    seen = Sightings(Keyring(), call)
    seen.note("https://bot.example", NOW + 3600)
    Operator.objects.all().delete()

    seen.note("https://bot.example", NOW)

    assert Operator.objects.exists()


def test_a_known_operators_fetch_error_is_kept_for_staff(find):
    why_unavailable(find, known=True)
    assert "404" in KeyDirectory.objects.get().error


def test_the_longest_unseen_stranger_goes_and_a_known_operator_never_does(monkeypatch):
    monkeypatch.setattr(sightings, "MAX_STRANGERS", 2)
    Operator.objects.create(url="https://partner.example")
    seen = Sightings(Keyring(), call)
    for minute, name in enumerate(["partner", "a", "b", "a", "c"]):
        seen.note(f"https://{name}.example", NOW + 60 * minute)
    assert sorted(map(str, Operator.objects.all())) == [
        f"https://{name}.example" for name in ("a", "c", "partner")
    ]


def test_bad_entries_are_dropped_and_the_rest_kept(directory, find):
    junk = [None, 5, {"kty": []}, {"kty": "oct", "k": "AA"}, {**JWK, "x": "é"}, {**JWK, "x": "AA"}]
    directory.routes["/keys"] = answer({"keys": [*junk, {**JWK, "kid": "\0"}]})
    assert find(known=True)


def drip(start):
    def route(handler):
        handler.wfile.write(start)
        for _ in range(100):
            handler.wfile.write(b"x")
            time.sleep(0.05)

    return route


HOSTILE = {
    "redirect": (answer(b"", 302, {"Location": "/good"}), "302"),
    "html": (answer(b"<html>"), "not valid JSON"),
    "nested": (answer(b"[" * 60_000), "not valid JSON"),
    "list": (answer([JWK]), "not a JSON object"),
    "no keys": (answer({"keys": 5}), "not a JWK Set"),
    "many keys": (answer({"keys": [JWK] * 33}), "more than 32 keys"),
    "large": (answer({"keys": [JWK], "x": "x" * 65536}), "larger than 64 KiB"),
    "bomb": (answer(gzip.compress(b" " * 10**7), headers={"Content-Encoding": "gzip"}), "JSON"),
    "short": (answer(b"{}", headers={"Content-Length": "99"}), "cut short|JWK Set"),
    "not http": (lambda handler: handler.wfile.write(b"\x00\xff\r\n\r\n"), "not HTTP"),
    "slow headers": (drip(b"HTTP/1.1 200 OK\r\nX: "), "too long"),
    "slow body": (drip(b"HTTP/1.0 200 OK\r\n\r\n"), "too long"),
}


@pytest.mark.parametrize("name", HOSTILE)
def test_a_hostile_directory_gets_a_clear_refusal_and_changes_nothing(
    directory, find, monkeypatch, name
):
    if name.startswith("slow"):
        monkeypatch.setattr(listing, "FETCH_SECONDS", 0.6)
    directory.routes["/keys"], reasons = HOSTILE[name]
    directory.publish(KEY, path="/good")
    why = why_unavailable(find)
    assert any(reason in why for reason in reasons.split("|")), why
    assert why_unavailable(find, after=59) == why
    assert directory.hits == {"/keys": 1}
    assert not KeyDirectory.objects.exists()


def test_by_default_loopback_is_not_connected_to(directory, find, settings):
    settings.TERMS_EXCHANGE = {}
    assert "no public address" in why_unavailable(find)
    assert not directory.hits


def test_the_certificate_must_be_trusted(directory, find, settings):
    settings.TERMS_EXCHANGE = {"DISCOVERY": directory.discovery | {"CA_BUNDLE": None}}
    assert "certificate is not trusted" in why_unavailable(find)


def test_a_name_is_resolved_once_and_must_be_on_the_certificate(directory, find, monkeypatch):
    asked, resolve = [], socket.getaddrinfo

    def fake_resolver(host, *args, **kwargs):
        asked.append(host)
        return resolve("127.0.0.1", *args, **kwargs)

    monkeypatch.setattr(socket, "getaddrinfo", fake_resolver)
    directory.publish(KEY, path="/keys")
    assert find(url=f"https://bot.example:{directory.server_port}/keys")
    assert asked == ["bot.example", "127.0.0.1"]
    url = f"https://other.example:{directory.server_port}/keys"
    assert "certificate is not trusted" in why_unavailable(find, url=url)


def test_requests_for_one_url_share_a_fetch():
    lane, runs = FetchPool(), []

    def job():
        runs.append(1)
        time.sleep(0.5)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda _: lane.run("url", job), range(8)))
    assert runs == [1]


def test_only_the_first_request_waits_long_for_a_slow_directory():
    lane, started, release = FetchPool(crowd_seconds=0.01), Event(), Event()

    def job():
        started.set()
        release.wait(10)

    with ThreadPoolExecutor(1) as pool:
        first = pool.submit(lane.run, "url", job)
        assert started.wait(10)
        lane.run("url", job)
        lane.run("another", job)
        assert not first.done()
        release.set()


def test_waiting_and_fetches_are_rationed(monkeypatch):
    monkeypatch.setattr(fetch_pool, "WAIT_SECONDS", 0.05)
    waits, started, release, wait = [], [], Event(), fetch_pool.wait
    monkeypatch.setattr(fetch_pool, "wait", lambda *args: waits.append(args[1]) or wait(*args))
    lane = FetchPool()
    for number in range(40):
        lane.run(str(number), lambda: started.append(1) or release.wait(10))
    release.set()
    lane._pool.shutdown()
    assert waits == [0.05]
    assert len(started) == 16
