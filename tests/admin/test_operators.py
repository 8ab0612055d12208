import json
from time import time

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test.utils import CaptureQueriesContext

from terms_exchange.discovery import listing
from terms_exchange.models import KeyDirectory, Operator, Origin
from terms_exchange.protocol.keys import KeySet, PrivateKey
from terms_exchange.protocol.urls import DIRECTORY_PATH, directory_of
from tests.support.directory import answer

from .staff import MARKUP, history, staff_with, text_of, url
from .terms.editor import fields_of

pytestmark = pytest.mark.django_db

LIST = "operator_changelist"
KEY = PrivateKey.generate()


def sighted(address="https://bot.example"):
    Operator.sightings.bulk_create([Operator(url=address, known=False)])
    return Operator.objects.get(url=address)


@pytest.fixture
def manager():
    return staff_with(*(f"{verb}_operator" for verb in ("add", "change", "delete")))


def add(client, **fields):
    data = {"url": "https://bot.example", "standing": "new", **fields}
    return client.post(url("operator_add"), data, follow=True)


def edit(client, operator, **fields):
    address = url("operator_change", operator.pk)
    return client.post(address, fields_of(client.get(address)) | fields, follow=True)


def test_new_operators_come_first_and_looking_leaves_them_strangers(manager):
    Operator.objects.create(url="https://old.example", standing="approved")
    stranger = sighted()
    text = text_of(manager.get(url(LIST)))
    assert "New, to review 1 Approved 1 Revoked 0" in text
    assert text.index("https://bot.example") < text.index("https://old.example")
    for view in ("change", "revoke", "approve", "history"):
        assert stranger.url in text_of(manager.get(url(f"operator_{view}", stranger.pk)))
    assert Operator.objects.values_list("known", "standing").get(pk=stranger.pk) == (False, "new")


def test_each_decision_is_enforced_and_logged(manager, crawler):
    for view, statuses in ("revoke", [403, 403]), ("reset", [200, 403]), ("approve", [200, 200]):
        manager.post(url(f"operator_{view}", crawler.operator.pk))
        responses = [
            crawler.get(path, purpose="search", use="reference")
            for path in ("/news/a", "/members/a")
        ]
        assert [response.status_code for response in responses] == statuses
    assert [entry.split()[0] for entry in history()] == ["Revoked", "Marked", "Approved"]


@pytest.mark.parametrize(
    ("back", "is_followed"),
    [("/admin/?q=a", True), ("//elsewhere.example/", False), ("logout", False)],
)
def test_a_decision_leads_back_only_within_the_site(manager, back, is_followed):
    response = manager.post(url("operator_approve", sighted().pk), {"next": back})
    assert response.url == (back if is_followed else url(LIST))


@pytest.mark.parametrize(("action", "standing"), [("approve", "approved"), ("revoke", "revoked")])
def test_a_bulk_decision_logs_each_operator_that_it_changes(manager, action, standing):
    done = Operator.objects.create(url="https://done.example", standing=standing)
    chosen = [done.pk, sighted("https://a.example").pk, sighted("https://b.example").pk]
    sighted("https://other.example")
    response = manager.post(url(LIST), {"action": action, "_selected_action": chosen}, follow=True)
    assert "2 operators." in text_of(response)
    assert {row.pk for row in Operator.objects.filter(standing=standing, known=True)} == {*chosen}
    assert len(history()) == 2


def test_a_revoked_operator_cannot_be_deleted_renamed_or_edited_back(manager):
    operator = Operator.objects.create(url="https://bot.example", standing="revoked")
    assert manager.post(url("operator_delete", operator.pk), {"post": "yes"}).status_code == 403
    bulk = {"action": "delete_selected", "_selected_action": operator.pk, "post": "yes"}
    manager.post(url(LIST), bulk)
    edit(manager, operator, url="https://else.example", standing="new", rate_limit=5)
    row = Operator.objects.values_list("url", "standing", "rate_limit").get()
    assert row == ("https://bot.example", "revoked", 5)


def test_two_managers_with_one_page_open_lose_neither_change(manager):
    operator = Operator.objects.create(url="https://bot.example", referrer_hosts=["a.example"])
    shown = fields_of(manager.get(url("operator_change", operator.pk)))
    edit(manager, operator, **shown | {"purpose": "search", "referrer_hosts": "b.example"})
    edit(manager, operator, **shown | {"rate_limit": 5})
    row = Operator.objects.values_list("purpose", "referrer_hosts", "rate_limit").get()
    assert row == ("search", ["b.example"], 5)


def test_another_operator_can_be_deleted(manager):
    manager.post(url("operator_delete", sighted().pk), {"post": "yes"})
    assert not Operator.objects.exists()


def test_what_is_typed_is_normalised(manager):
    hosts = "Search.Example, https://www.bot.example:8443/a?b\r\n\r\nbücher.example search.example."
    add(manager, url=" HTTPS://Bot.Example:443/ ", purpose="search", referrer_hosts=hosts)
    operator = Operator.objects.get()
    assert (operator.url, operator.purpose) == ("https://bot.example", "search")
    assert operator.referrer_hosts == ["search.example", "www.bot.example", "xn--bcher-kva.example"]
    edit(manager, operator, referrer_hosts="*.a.example\nSearch.*")
    assert Operator.objects.get().referrer_hosts == ["a.example", "search.*"]
    edit(manager, operator, purpose="", referrer_hosts="")
    assert Operator.objects.values_list("purpose", "referrer_hosts").get() == ("", [])


@pytest.mark.parametrize(
    ("fields", "problem"),
    [
        ({"url": "https://TAKEN.example:443/"}, "https://taken.example is already in the list"),
        ({"url": "http://bot.example"}, "not an https URL"),
        ({"url": MARKUP}, MARKUP),
        ({"rate_limit": 0}, "greater than or equal to 1"),
        ({"rate_limit": 2**31}, "less than or equal to"),
        ({"referrer_hosts": "a.example <b>"}, "“<b>” is not a site's name"),
        ({"pasted_keys": "-----BEGIN PUBLIC KEY-----"}, "it is a PEM file"),
        ({"pasted_keys": '{"keys": []}'}, "the key set is empty"),
        ({"pasted_keys": "{" * 70_000}, "larger than 64 KiB"),
        ({"pasted_keys": json.dumps(KEY.public_jwks()), "unpin": "on"}, "one at a time"),
    ],
)
def test_bad_input_is_a_form_error(manager, fields, problem):
    sighted("https://taken.example")
    assert problem in text_of(add(manager, **fields))
    assert Operator.objects.count() == 1


@pytest.mark.parametrize("encoding", [None, "utf-8-sig", "utf-16"])
def test_keys_are_pinned_without_their_secret_then_kept_then_unpinned(manager, encoding):
    operator, private = sighted(), json.dumps(KEY.as_json())
    if encoding:
        edit(manager, operator, keys_file=SimpleUploadedFile("k.json", private.encode(encoding)))
    else:
        edit(manager, operator, pasted_keys=private)
    edit(manager, operator, rate_limit=9)
    assert Operator.objects.values_list("pinned_keys", "known").get() == (KEY.public_jwks(), True)
    assert KEY.public.thumbprint in text_of(manager.get(url("operator_change", operator.pk)))
    edit(manager, operator, rate_limit=9, unpin="on")
    assert Operator.objects.get().pinned() is None
    pinned = f"Pinned keys: {KEY.public.thumbprint}."
    assert history() == [pinned, "Requests a minute: 9 (was none).", "Unpinned the keys."]


def test_checking_a_strangers_keys_does_not_adopt_it(manager, directory):
    operator = sighted(directory.publish(KEY))
    text = text_of(manager.post(url("operator_check_keys", operator.pk), follow=True))
    assert "Found 1 key" in text
    assert KEY.public.thumbprint in text
    assert not Operator.objects.get().known


@pytest.mark.parametrize(
    ("times", "mark"), [({"exp": 1}, "Expired"), ({"nbf": 10**11}, "Not valid yet")]
)
def test_a_pinned_key_outside_its_times_is_marked_and_not_counted(manager, times, mark):
    operator = sighted()
    Operator.objects.update(pinned_keys={"keys": [KEY.public.jwk | times]})
    assert mark in text_of(manager.get(url("operator_change", operator.pk)))
    assert "No usable key" in text_of(manager.get(url(LIST)))


def test_a_fetched_key_that_has_expired_is_not_counted(manager, directory):
    expired = PrivateKey.generate().public.jwk | {"exp": 1}
    directory.routes[DIRECTORY_PATH] = answer({"keys": [KEY.public.jwk, expired]})
    checking = url("operator_check_keys", sighted(directory.url).pk)
    assert "Found 1 key" in text_of(manager.post(checking, follow=True))
    assert "1 fetched" in text_of(manager.get(url(LIST)))


def test_a_well_known_signer_shows_its_purpose_until_one_is_assigned(manager):
    operator = sighted("https://chatgpt.com")
    default = "AI assistants (by default)"
    assert default in text_of(manager.get(url(LIST)))
    assert default in text_of(manager.get(url("operator_change", operator.pk)))
    edit(manager, operator, rate_limit=9)
    assert Operator.objects.get().purpose == ""
    assert default not in text_of(edit(manager, operator, purpose="search"))


def test_a_strangers_text_stays_text(manager):
    # Stored past the gate's own check of a URL, so that escaping alone is tested.
    operator = sighted(f"https://bot.example/{MARKUP}")
    keys = KeySet.from_json({**KEY.public.jwk, "kid": f"kid{MARKUP}"})
    fetched = listing.Listing(keys, time(), time(), time(), f"error{MARKUP}")
    listing.store(operator.keys_url, fetched)
    details = manager.get(url("operator_change", operator.pk))
    assert f"kid{MARKUP}" in text_of(details)
    assert f"error{MARKUP}" in text_of(details)
    for response in (
        details,
        manager.get(url(LIST)),
        manager.get(url("operator_delete", operator.pk)),
        manager.get(url("operator_revoke", operator.pk)),
        manager.post(url("operator_revoke", operator.pk), follow=True),
        manager.get(url("operator_history", operator.pk)),
    ):
        assert MARKUP in text_of(response)
        assert "<img src=x" not in response.text


def test_the_list_takes_as_many_queries_for_many_operators_as_for_one(manager):
    def queries(addresses):
        for address in addresses:
            listing.store(directory_of(sighted(address).url), listing.Listing(error="no answer"))
        with CaptureQueriesContext(connection) as captured:
            assert "No answer" in text_of(manager.get(url(LIST)))
        return len(captured)

    queries(["https://first.example"])
    assert queries([]) == queries(f"https://bot{number}.example" for number in range(30))


def test_a_viewer_can_change_nothing():
    viewer, operator = staff_with("view_operator"), sighted()
    assert "formaction" not in viewer.get(url(LIST)).text
    assert "Paste keys" not in text_of(viewer.get(url("operator_change", operator.pk)))
    for view in ("approve", "revoke", "reset", "check_keys", "change"):
        assert viewer.post(url(f"operator_{view}", operator.pk)).status_code == 403
    viewer.post(url(LIST), {"action": "revoke", "_selected_action": operator.pk})
    assert Operator.objects.get().standing == "new"
    assert not KeyDirectory.objects.exists()


@pytest.mark.parametrize(
    ("permission", "open_to_it"),
    [("change_operator", "operator"), ("view_receipt", "receipt"), ("change_terms", None)],
)
def test_one_permission_shows_nothing_of_the_others(permission, open_to_it):
    client, operator = staff_with(permission), sighted()
    pages = "".join(
        client.get(each).text for each in ("/admin/", url("operator_change", operator.pk))
    )
    for model in ("operator", "issuer", "signingkey", "receipt"):
        address, is_open = url(f"{model}_changelist"), model == open_to_it
        assert client.get(address).status_code == (200 if is_open else 403)
        assert (address in pages) == is_open
    is_manager = open_to_it == "operator"
    assert (client.get(url("operator_revoke", operator.pk)).status_code == 200) == is_manager


def test_observe_mode_shows_on_every_list(admin_client, terms):
    Origin.objects.update(observe=True)
    for model in ("operator", "issuer", "signingkey", "receipt"):
        assert "Observe mode is on" in text_of(admin_client.get(url(f"{model}_changelist")))


@pytest.mark.django_db(transaction=True)
def test_one_click_in_a_browser_decides_and_keeps_the_queue_open(browser, live_server, manager):
    sighted("https://good.example"), sighted("https://bad.example")
    page = browser.new_page()
    session = {"name": "sessionid", "value": manager.cookies["sessionid"].value}
    page.context.add_cookies([{**session, "url": live_server.url}])
    page.goto(live_server.url + url(LIST))
    page.get_by_text("New, to review").click()
    for host, button in ("good", "Approve"), ("bad", "Revoke"):
        page.get_by_role("row").filter(has_text=host).get_by_role("button", name=button).click()
        page.get_by_text(f"{button}d https://{host}.example.").wait_for()
    assert page.url.endswith("?standing=new")
    standings = dict(Operator.objects.values_list("url", "standing"))
    assert standings == {"https://good.example": "approved", "https://bad.example": "revoked"}


@pytest.mark.parametrize(("days", "badge"), [(6, "1 fetched"), (8, "To be fetched again")])
def test_keys_that_are_too_old_to_use_are_not_counted(manager, days, badge):
    keys, fetched_at = KeySet.from_json(PrivateKey.generate().public_jwks()), time() - days * 86400
    listing.store(sighted().keys_url, listing.Listing(keys, fetched_at, checked_at=fetched_at))
    assert badge in text_of(manager.get(url(LIST)))
