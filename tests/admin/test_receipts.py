import csv
import json
from datetime import timedelta
from textwrap import fill

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from terms_exchange.admin import receipts as receipts_admin
from terms_exchange.ledger.log import seal
from terms_exchange.models import Receipt
from terms_exchange.testing import Crawler
from tests.support.logs import run_sql, terms_log

from .staff import MARKUP, staff_with, text_of, url

LIST = "receipt_changelist"


@pytest.fixture
def tokens(crawler):
    """Three free receipts, a paid one, and another operator's."""
    responses = [crawler.get(f"/news/{name}", purpose="research") for name in ("a", "b")]
    responses.append(crawler.get("/news/caf%C3%A9", purpose="research"))
    responses.append(crawler.get("/news/paid", purpose="train-ai", voucher=crawler.voucher("1")))
    responses.append(Crawler("https://other.example").get("/news/a", purpose="research"))
    seal()
    return [response["Access-Receipt"] for response in responses]


@pytest.fixture
def reader(db):
    return staff_with("view_receipt")


def shown(response):
    return [row["receipt"].index for row in response.context["rows"]]


@pytest.mark.parametrize(
    ("query", "indexes"),
    [
        ("operator=&purpose=&path=&since=&before=&charged=", [5, 4, 3, 2, 1]),
        ("operator=https://OTHER.example/", [5]),
        ("purpose=train-ai", [4]),
        ("path=news/a", [5, 1]),
        ("charged=true", [4]),
        ("charged=1", [4]),
        ("charged=False", [5, 3, 2, 1]),
        ("since=0001-01-01&before=9999-12-31", [5, 4, 3, 2, 1]),
        ("q=other.example", [5]),
        ("q=/news/café", [3]),
        ("q=/news/a&operator=https://crawler.example", [1]),
    ],
)
def test_filters(reader, tokens, query, indexes):
    assert shown(reader.get(f"{url(LIST)}?{query}", follow=True)) == indexes


def test_since_includes_its_day_and_before_does_not(reader, tokens):
    day = timezone.localdate(receipts_admin.moment(Receipt.objects.get(index=1).issued_at))
    assert 1 in shown(reader.get(url(LIST), {"since": day, "before": day + timedelta(1)}))
    assert shown(reader.get(url(LIST), {"before": day})) == []
    assert 1 not in shown(reader.get(url(LIST), {"since": day + timedelta(1)}))


@pytest.mark.parametrize(
    "query",
    ["since=soon", "charged=maybe", "purpose=x", "operator=a b", "q=a b", "path=%00", "until=-1"],
)
def test_a_bad_filter_is_named_and_nothing_is_listed_or_exported(reader, tokens, query):
    for address in url(LIST), url("receipt_export", "csv"):
        response = reader.get(f"{address}?{query}", follow=True)
        assert list(response.context["form"].errors) == [query.partition("=")[0]]
        assert 'role="alert"' in response.text
        assert "rows" not in response.context


def test_the_search_box_finds_one_receipt_however_it_is_named(reader, tokens):
    jti, pasted = Receipt.objects.get(index=2).jti, f"Access-Receipt: {fill(tokens[1])}\n"
    for text in ("2", " #2 ", jti, jti.upper(), tokens[1], pasted):
        assert reader.get(url(LIST), {"q": text}).url == url("receipt_change", 2)
    for text in ("99", "0" * 32):
        assert "No receipt matches" in text_of(reader.get(url(LIST), {"q": text}))


def test_a_pasted_receipt_that_is_not_in_the_log_is_explained(reader, tokens, crawler):
    pending = crawler.get("/news/late", purpose="research")["Access-Receipt"]
    text = text_of(reader.get(url(LIST), {"q": pending}))
    assert "waiting for its place" in text
    assert "/news/late" in text
    assert "is not the site's" in text_of(reader.get(url(LIST), {"q": tokens[0][:-4]}))


def test_pages_go_both_ways_and_keep_the_filter_with_no_count_or_offset(
    reader, tokens, monkeypatch
):
    def follow(response, link):
        return reader.get(f"{url(LIST)}?{response.context[link]}")

    monkeypatch.setattr(receipts_admin, "PAGE_SIZE", 1)
    with CaptureQueriesContext(connection) as captured:
        pages = [reader.get(url(LIST), {"charged": "false"})]
        while "older" in pages[-1].context:
            pages.append(follow(pages[-1], "older"))
        while "newer" in pages[-1].context:
            pages.append(follow(pages[-1], "newer"))
        sql = " ".join(query["sql"] for query in captured)
    assert [shown(page) for page in pages] == [[5], [3], [2], [1], [2], [3], [5]]
    assert "terms_exchange_receipt" in sql
    assert "COUNT(" not in sql
    assert "OFFSET" not in sql


def test_a_receipt_shows_its_claims_evidence_and_check(reader, tokens):
    response = reader.get(url("receipt_change", 4))
    for part in ("checks out", "AI training", "0.002 USD", '"@path": /news/paid', tokens[3]):
        assert part in text_of(response)
    assert url("operator_changelist") not in response.text
    assert reader.get(url("receipt_change", 10**30)).status_code == 404


@pytest.mark.parametrize("column", ["token", "base", "signature", "key", "path", "operator"])
def test_a_damaged_receipt_fails_its_check_and_stays_text(reader, tokens, column):
    run_sql(f"UPDATE {{table}} SET {connection.ops.quote_name(column)} = '{MARKUP}'")
    detail, listed = reader.get(url("receipt_change", 2)), reader.get(url(LIST))
    assert "fails its check" in text_of(detail)
    assert MARKUP in text_of(detail) + text_of(listed)
    assert "<img src=x" not in detail.text + listed.text


def test_a_strangers_claims_stay_text(reader, crawler):
    delegation = crawler.delegation("read:members", subject=MARKUP)
    crawler.get("/news/a", purpose="agent", use="reference", delegation=delegation)
    seal()
    assert f"subscriber{MARKUP}" in text_of(reader.get(url("receipt_change", 1)))


def test_exports_hold_what_the_filters_choose(reader, tokens):
    def exported(extension, **filters):
        return reader.get(url("receipt_export", extension), filters).getvalue().decode()

    assert exported("jsonl") == terms_log("export")
    assert json.loads(exported("jsonl", charged="true").splitlines()[1])["receipt"] == tokens[3]
    rows = csv.DictReader(exported("csv", path="/news/a").splitlines())
    assert [row["index"] for row in rows] == ["1", "5"]


def test_receipts_need_their_permission_and_nobody_can_alter_one(admin_client, tokens):
    manager = staff_with("change_operator", "change_issuer")
    for address in url(LIST), url("receipt_change", 1), url("receipt_export", "csv"):
        assert manager.get(address).status_code == 403
    before = terms_log("export")
    admin_client.post(url(LIST), {"action": "delete_selected", "_selected_action": 1, "post": "y"})
    admin_client.post(url("receipt_change", 1), {"path": "/other"})
    assert admin_client.post(f"{url(LIST)}1/delete/", {"post": "y"}).status_code == 404
    assert terms_log("export") == before


def test_a_word_finds_the_operators_whose_address_has_it(reader, tokens):
    Crawler("https://other-without-receipts.example")
    found = reader.get(url(LIST), {"q": "OTHER", "purpose": "research"}, follow=True)
    assert shown(found) == [5]
    assert found.context["form"].filters["purpose"] == "research"
    several = reader.get(url(LIST), {"q": "example"})
    assert [*several.context["operators"]] == ["https://crawler.example", "https://other.example"]
    assert "was found by “models”" in text_of(reader.get(url(LIST), {"q": "models"}))
    assert "it is not whole" in text_of(reader.get(url(LIST), {"operator": "other"}))
