import pytest

from terms_exchange.models import PathRule, Revision
from terms_exchange.testing import publish_terms

from .editor import published, section

pytestmark = pytest.mark.usefixtures("terms")
TRAINING = "Purpose: train-ai charge 0.005 USD/request"


def test_a_save_is_one_revision_with_its_author(ann, crawler):
    ann.edit("/news/", {"train-ai-amount": " 0.005 ", "train-ai-currency": "usd"})
    assert TRAINING in section("/news/")
    assert list(Revision.objects.values_list("author", "note"))[1:] == [("ann", "Changed /news/")]
    assert crawler.get("/news/a", purpose="train-ai").json()["price"]["amount"] == "0.005"


@pytest.mark.parametrize(
    "path", ["/open/", "/closed/", "/caf%C3%A9%20x", "/cafe%CC%81", "/a%20", "/*.pdf$", "/5%25%3F"]
)
def test_saving_an_untouched_form_changes_nothing(ann, path):
    unsigned = "challenge" if path == "/closed/" else "allow"
    revision = publish_terms(
        f"Version: 1\nPath: {path}\nUnsigned: {unsigned}\nPurpose: search allow\n"
        "Purpose: agent allow operators=approved\nPurpose: archive deny\n"
        "Purpose: research charge 1 EUR use=immediate delegation=a:b"
    )
    assert "Nothing changed" in ann.edit(path, {}).text
    assert published() == revision.text


def test_closing_a_path_warns_first_and_limits_free_lines_to_approved_operators(ann):
    page = ann.edit("/news/", {"unsigned": "challenge", "agent-scope": "read:news"})
    assert "Readers who are not logged in cannot see" in page.text
    assert Revision.objects.count() == 1
    page = ann.agree(page, {"research-operators": "any"})
    assert "Any crawler that signs" in page.text
    ann.submit(page, {"anyway": " ".join(page.context["risks"])})
    assert section("/news/") == [
        "Unsigned: challenge",
        "Purpose: search allow use=reference operators=approved",
        "Purpose: agent allow use=reference delegation=read:news",
        "Purpose: train-ai charge 0.002 USD/request",
        "Purpose: research allow operators=any",
    ]


def test_refusing_search_warns_first(ann):
    assert "Search engines are turned away" in ann.edit("/news/", {"search-action": "deny"}).text
    assert Revision.objects.count() == 1


@pytest.mark.parametrize(
    ("typed", "stored"),
    [
        ("https://news.example/sport/?utm_source=x#top", "/sport/"),
        ("news.example/sport/", "/sport/"),
        (" sport/ ", "/sport/"),
        ("/café society/", "/caf%C3%A9%20society/"),
        ("/cafe\u0301/", "/caf%C3%A9/"),
        ("HTTPS://news.example/caf%c3%a9/", "/caf%C3%A9/"),
        ("*.pdf$", "/*.pdf$"),
    ],
)
def test_paths_as_editors_type_them(ann, typed, stored):
    ann.add(typed)
    assert "Purpose: search allow" in section(stored)
    assert len(ann.open(q=typed).context["rows"]) == 1


def test_a_pasted_address_loses_its_mount_and_language(ann, settings):
    settings.ROOT_URLCONF = f"{__package__}.language_urls"
    settings.LANGUAGES = [("en", "English"), ("de", "German")]
    settings.LANGUAGE_CODE = "en"
    ann.client.defaults["SCRIPT_NAME"] = "/paper"
    ann.submit(ann.open("add/"), {"path": "https://news.example/paper/de/sport/"}, to="add/")
    assert section("/sport/")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"path": "/a/\nPath: /b/"}, "line break"),
        ({"path": "/a/\u2028Path: /b/"}, "line break"),
        ({"path": "/a/#b"}, "Leave out ? or #"),
        ({"path": "https://news.example/?p=12"}, "Leave out ? or #"),
        ({"path": "/*%2F*"}, "would match every /"),
        ({"path": "//"}, "would match a single /"),
        ({"path": "*/private/"}, "to match at any depth"),
        ({"path": "/members/"}, "already has terms"),
        ({"agent-scope": "a\nPurpose: archive allow"}, "A scope is one word"),
        ({"agent-scope": "a#b"}, "A scope is one word"),
        ({"train-ai-amount": "1 USD\nPath: /"}, "Give a price above zero"),
        ({"train-ai-amount": "1,000"}, "can be read in two ways"),
        ({"train-ai-amount": "1,000.5"}, "no thousands mark"),
        ({"train-ai-amount": "1.000,5"}, "no thousands mark"),
        ({"train-ai-amount": "1,000,000"}, "no thousands mark"),
        ({"path": "https://other.test/sport/"}, "not an address of this site"),
        ({"path": "www.other.test"}, "not an address of this site"),
        ({"train-ai-amount": ""}, "Give a price above zero"),
        ({"train-ai-currency": "USD#"}, "three-letter currency code"),
        ({"search-amount": "1"}, "Choose “Paid”"),
        ({"loaded": "x"}, "out of date"),
    ],
)
def test_bad_input_is_explained_and_publishes_nothing(ann, changes, message):
    assert message in ann.edit("/news/", changes).text
    assert Revision.objects.count() == 1


def test_removing_asks_first(ann):
    page = ann.open("remove/", path="/news/")
    assert "Path: /news/" in published()
    ann.confirm(page)
    assert "Path: /news/" not in published()
    assert "Path: /members/" in published()


def test_observing_one_path(ann, client):
    page = ann.edit("/private/", {"observe": "on", "observe_closed": "on"})
    assert "Nothing is refused or charged under /private/" in page.text
    assert Revision.objects.last().note.startswith("Started observing /private/")
    assert client.get("/private/a").status_code == 200
    assert client.get("/members/a").status_code == 403
    assert [row["path"] for row in ann.open(observed="on").context["rows"]] == ["/private/"]
    assert "Observe mode is on" not in ann.agree(ann.edit("/private/", {"observe": None})).text


def test_a_generated_rule_is_read_only(ann):
    form = ann.open("edit/", path="/news/")
    PathRule.objects.filter(path="/news/").update(source="wagtail")
    assert "From wagtail" in ann.open().text
    assert "Save and publish" not in ann.open("edit/", path="/news/").text
    assert ann.open("remove/", path="/news/").status_code == 403
    again = ann.submit(form, {"train-ai-amount": "0.005"})
    assert "already has terms" in ann.submit(again).text
    assert Revision.objects.count() == 1


class TestTwoEditors:
    def test_on_different_paths(self, ann, bob):
        form = bob.open("edit/", path="/members/")
        ann.edit("/news/", {"train-ai-amount": "0.005"})
        bob.submit(form, {"archive-action": "deny"})
        assert TRAINING in section("/news/")
        assert "Purpose: archive deny" in section("/members/")

    def test_on_different_parts_of_one_line(self, ann, bob):
        form = bob.open("edit/", path="/news/")
        ann.agree(ann.edit("/news/", {"train-ai-amount": "0.005", "path": "/latest/"}))
        bob.submit(form, {"train-ai-use": "reference"})
        assert f"{TRAINING} use=reference" in section("/latest/")

    def test_on_the_same_thing(self, ann, bob):
        form = bob.open("edit/", path="/news/")
        ann.edit("/news/", {"train-ai-amount": "0.005", "archive-action": "deny"})
        page = bob.submit(form, {"train-ai-currency": "EUR", "research-action": "deny"})
        assert page.context["conflicts"] == [("AI training", "0.005 USD", "0.002 EUR")]
        assert TRAINING in section("/news/")
        bob.submit(page)
        assert section("/news/")[3:] == [
            "Purpose: train-ai charge 0.002 EUR/request",
            "Purpose: archive deny",
            "Purpose: research deny",
        ]

    def test_one_refuses_what_the_other_reprices(self, ann, bob):
        form = bob.open("edit/", path="/news/")
        ann.edit("/news/", {"train-ai-action": "deny"})
        page = bob.submit(form, {"train-ai-amount": "0.005"})
        assert page.context["conflicts"] == [("AI training", "Refused", "0.005 USD")]
        bob.submit(page)
        assert TRAINING in section("/news/")

    def test_across_an_import(self, ann):
        form = ann.open("edit/", path="/news/")
        publish_terms(published().replace("research allow", "research deny"))
        ann.submit(form, {"train-ai-amount": "0.005"})
        assert section("/news/")[3:] == [TRAINING, "Purpose: research deny"]

    def test_one_removes_what_the_other_changes(self, ann, bob):
        form = bob.open("edit/", path="/news/")
        ann.confirm(ann.open("remove/", path="/news/"))
        page = bob.submit(form, {"train-ai-amount": "0.005"})
        assert "Someone removed this path" in page.text
        bob.agree(bob.submit(page))
        assert TRAINING in section("/news/")
