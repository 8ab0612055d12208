from time import time

import pytest

from terms_exchange import models
from terms_exchange.reports.periods import Period
from terms_exchange.reports.traffic import referrals
from terms_exchange.runtime.referrals import Hosts, Referrers
from terms_exchange.testing import run_housekeeping


def is_credited(hosts, referer, ours=(), **meta):
    return Referrers([("them", hosts)], ours).senders(referer, meta) == ("them",)


@pytest.mark.parametrize(
    ("operator", "referer", "credited"),
    [
        ("https://acme.example", "https://www.acme.example/search?q=a", True),
        ("https://crawler.acme.example", "https://ACME.example:8443", True),
        ("https://acme.example", "https://notacme.example/", False),
        ("https://acme.example", "https://other.example/https://acme.example/", False),
        ("https://acme.example", "acme.example", False),
        ("https://tenant.pages.example", "https://tenant.pages.example/", True),
        ("https://tenant.pages.example", "https://pages.example/", False),
        ("https://bot.pages.example", "https://neighbour.pages.example/", False),
        ("https://shared.example/tenant/keys.json", "https://shared.example/", False),
        ("https://search.example", "https://example/", False),
    ],
)
def test_an_operator_has_its_own_host_and_not_its_neighbours(operator, referer, credited):
    assert is_credited(Hosts.of([], operator), referer) == credited


@pytest.mark.parametrize(
    ("listed", "host", "credited"),
    [
        ("google.*", "www.google.com", True),
        ("google.*", "news.google.co.uk", True),
        ("google.*", "google.evil.com", False),
        ("google.*", "notgoogle.de", False),
        (" HTTPS://www.Bing.com/search ", "cn.bing.com", True),
        ("*.bing.com", "bing.com", True),
        ("search.yahoo.com", "mail.yahoo.com", False),
    ],
)
def test_listed_hosts_take_subdomains_and_any_country(listed, host, credited):
    assert is_credited(Hosts.of([listed]), f"https://{host}/") == credited


@pytest.mark.parametrize(
    "options",
    [
        {"ours": ["https://news.acme.example"]},
        {"HTTP_HOST": "news.acme.example"},
        {"HTTP_SEC_FETCH_DEST": "image"},
        {"HTTP_SEC_PURPOSE": "prefetch"},
    ],
)
def test_the_sites_own_pages_and_what_nobody_opened_are_no_referrals(options):
    hosts, referer = Hosts.of(["acme.example"]), "https://news.acme.example/"
    assert is_credited(hosts, referer)
    assert not is_credited(hosts, referer, **options)


def test_readers_count_on_any_page_and_crawlers_do_not(client, crawler):
    models.Crawler.objects.create(name="SomeBot", purpose="search", referrer_hosts=["crawler.*"])
    referer = {"Referer": "https://crawler.example/?q=secret"}
    for path in ("/news/a", "/members/a", "/ungoverned", "/news/redirect", "/news/missing"):
        client.get(path, headers=referer)
    client.get("/news/a", headers=referer | {"User-Agent": "SomeBot/1"})
    crawler.get("/news/a", purpose="research", headers=referer)
    run_housekeeping()
    assert referrals(Period.ending(time(), 2)) == {"": 3, "SomeBot": 3, crawler.operator.url: 3}
    assert "secret" not in str(list(models.Tally.objects.values()))


def test_a_strangers_host_is_learnt_with_no_edit(client, terms):
    client.get("/")
    models.Operator.sightings.bulk_create([models.Operator(url="https://new.example", known=False)])
    run_housekeeping()
    client.get("/", headers={"Referer": "https://new.example/"})
    run_housekeeping()
    assert referrals(Period.ending(time(), 2))["https://new.example"] == 1
