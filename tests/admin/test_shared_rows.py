"""No page undoes a colleague's change, or drops the editor's own, without saying so."""

import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from terms_exchange.models import ApiToken, Crawler, Issuer, Operator
from terms_exchange.protocol.keys import PrivateKey

from .staff import history, send, staff_with, text_of, url
from .terms.editor import fields_of

pytestmark = pytest.mark.django_db

MINE, THEIRS = PrivateKey.generate(), PrivateKey.generate()
PASTED = json.dumps(MINE.public_jwks())
# A model, a row of it, one of its fields, a colleague's value for that, and the editor's.
ROWS = [
    (Operator, {"url": "https://bot.example"}, "rate_limit", 5, 7),
    (
        Issuer,
        {"url": "https://pay.example", "kind": "voucher", "keys_url": "https://pay.example/a"},
        *("keys_url", "https://pay.example/b", "https://pay.example/c"),
    ),
    (Crawler, {"name": "ExampleBot"}, "operator", "Theirs", "Mine"),
    (ApiToken, {"name": "Finance"}, "name", "Theirs", "Mine"),
]


@pytest.fixture
def staff():
    return staff_with("change_operator", "change_issuer", "change_crawler", "change_apitoken")


@pytest.fixture
def operator():
    return Operator.objects.create(url="https://bot.example")


def open_page(staff, row):
    return staff.get(url(f"{row._meta.model_name}_change", row.pk))


@pytest.mark.parametrize(("model", "values", "field", "theirs", "mine"), ROWS)
def test_a_colleagues_value_is_replaced_only_knowingly(staff, model, values, field, theirs, mine):
    row = model.objects.create(**values)
    page, stored = open_page(staff, row), model.objects.filter(pk=row.pk).values_list(field)
    stored.update(**{field: theirs})
    send(staff, page)
    assert stored.get() == (theirs,)

    refused = send(staff, page, **{field: mine})
    assert stored.get() == (theirs,)
    assert f"Someone else has changed this to “{theirs}”" in text_of(refused)
    for _click in range(2):
        assert "was changed successfully" in text_of(send(staff, refused))
    assert stored.get() == (mine,)
    assert len(history()) == 1


def test_a_double_click_is_no_conflict_though_the_value_is_normalised(staff, operator):
    page = open_page(staff, operator)
    for _click in range(2):
        saved = send(staff, page, referrer_hosts="A.example, b.example", pasted_keys=PASTED)
        assert "was changed successfully" in text_of(saved)


def test_a_conflict_names_a_choice_by_its_label(staff, operator):
    page = open_page(staff, operator)
    Operator.objects.update(purpose="train-ai")
    assert "changed this to “AI training”" in text_of(send(staff, page, purpose="search"))


@pytest.mark.parametrize("change", [{"pasted_keys": PASTED}, {"unpin": "on"}])
def test_a_colleagues_pins_are_replaced_only_knowingly(staff, operator, change):
    Operator.objects.update(pinned_keys=PrivateKey.generate().public_jwks())
    page = open_page(staff, operator)
    Operator.objects.update(pinned_keys=THEIRS.public_jwks())
    refused = send(staff, page, **change)
    assert f"changed this to “{THEIRS.public.thumbprint}”" in text_of(refused)
    assert Operator.objects.get().pinned_keys == THEIRS.public_jwks()
    send(staff, refused)
    assert Operator.objects.get().pinned_keys == (None if "unpin" in change else MINE.public_jwks())


def test_uploaded_keys_outlast_an_error_in_another_field(staff, operator):
    upload = SimpleUploadedFile("key.json", json.dumps(MINE.as_json()).encode())
    refused = send(staff, open_page(staff, operator), keys_file=upload, rate_limit=0)
    assert MINE.as_json()["d"] not in refused.text
    send(staff, refused, rate_limit=1)
    assert Operator.objects.get().pinned_keys == MINE.public_jwks()


@pytest.mark.parametrize(
    ("button", "standing"), [("approve", "approved"), ("revoke", "revoked"), ("check_keys", "new")]
)
def test_a_button_beside_the_form_saves_it_first(staff, operator, button, standing):
    done = send(staff, open_page(staff, operator), pasted_keys=PASTED, _then=button)
    assert "Saved your changes" in text_of(done)
    assert done.wsgi_request.path == url("operator_change", operator.pk)
    row = Operator.objects.values_list("standing", "pinned_keys").get()
    assert row == (standing, MINE.public_jwks())


def test_a_button_does_nothing_while_the_form_is_wrong(staff, operator):
    refused = send(staff, open_page(staff, operator), pasted_keys="{", _then="approve")
    assert "Nothing was done" in text_of(refused)
    assert fields_of(refused)["pasted_keys"] == "{"
    assert Operator.objects.get().standing == "new"


def test_checking_keys_fetches_from_the_address_just_typed(staff, directory):
    issuer = Issuer.objects.create(url="https://pay.example", kind="voucher")
    address = directory.publish(MINE, path="/keys")
    done = send(staff, open_page(staff, issuer), keys_url=address, _then="check_keys")
    assert f"Found 1 key at {address}" in text_of(done)


def test_a_button_on_an_untouched_form_changes_nothing_else(staff, directory):
    Operator.sightings.bulk_create([Operator(url=directory.publish(MINE), known=False)])
    text = text_of(send(staff, open_page(staff, Operator.objects.get()), _then="check_keys"))
    assert "Found 1 key" in text
    assert "Saved" not in text
    assert (Operator.objects.get().known, history()) == (False, [])


@pytest.mark.parametrize("place", ["page", "question", "row", "action"])
def test_an_old_page_does_not_approve_an_operator_that_was_revoked_since(staff, operator, place):
    listing, approve = url("operator_changelist"), url("operator_approve", operator.pk)
    change = url("operator_change", operator.pk)
    opened, target, extra = {
        "page": (change, change, {"_then": "approve"}),
        "question": (approve, approve, {}),
        "row": (listing, approve, {}),
        "action": (listing, listing, {"action": "approve", "_selected_action": operator.pk}),
    }[place]

    def press(page):
        return text_of(staff.post(target, fields_of(page) | extra, follow=True))

    page = staff.get(opened)
    Operator.objects.update(standing="revoked")
    text = press(page)
    assert Operator.objects.get().standing == "revoked"
    assert "has marked https://bot.example as revoked meanwhile" in text
    assert "Approved https" not in text
    press(staff.get(opened))
    assert Operator.objects.get().standing == "approved"


def test_revoking_goes_ahead_and_says_what_it_overruled(staff, operator):
    page = open_page(staff, operator)
    Operator.objects.update(standing="approved")
    assert "as approved meanwhile" in text_of(send(staff, page, _then="revoke"))
    assert Operator.objects.get().standing == "revoked"
