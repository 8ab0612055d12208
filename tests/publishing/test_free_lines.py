"""A free line on a closed path is for approved operators, unless the file says otherwise."""

import io

import pytest
from django.core.management import call_command

from terms_exchange.cli import main
from terms_exchange.models import Origin, PathRule, PurposeRule, Revision
from terms_exchange.protocol.urls import TERMS_PATH
from terms_exchange.testing import Crawler, publish_terms
from tests.admin.terms.editor import Editor

pytestmark = pytest.mark.django_db

TERMS = "Version: 1\nPath: /members/\nUnsigned: challenge\nPurpose: search allow\n"
OPTED_OUT = TERMS.replace("search allow", "search allow operators=any")
DASHBOARD = "/admin/terms_exchange/dashboard/"


def status(*, approved=False):
    return Crawler(approved=approved).get("/members/a", purpose="search").status_code


@pytest.fixture
def ann():
    return Editor("ann")


@pytest.fixture(params=["command", "admin"])
def import_file(request, tmp_path, ann):
    """Import a text, and return what the person is told."""

    def by_command(text):
        (file := tmp_path / "terms.txt").write_text(text)
        call_command("terms_import", file, stdout=(out := io.StringIO()))
        return out.getvalue()

    def by_admin(text):
        page = ann.submit(ann.open("import/"), {"text": text})
        ann.confirm(page)
        return page.text

    return by_command if request.param == "command" else by_admin


@pytest.fixture
def stored_without_the_option():
    """A revision whose text leaves `operators=any` unsaid."""
    origin = publish_terms(TERMS).origin
    PurposeRule.objects.update(approved_only=False)
    text = TERMS.replace("\nPath", "\nTerms-Id: old\n\nPath")
    revision = Revision.objects.create(origin=origin, terms_id="old", text=text)
    Origin.objects.update(revision=revision)
    return revision


def test_an_import_limits_the_line_and_says_so(import_file):
    told = import_file(TERMS)
    assert (status(), status(approved=True)) == (403, 200)
    assert all(words in told for words in ("/members/", "operators=approved", "operators=any"))


def test_the_opt_out_survives_export_and_import(import_file, client):
    assert "operators=approved" not in import_file(OPTED_OUT)
    import_file(client.get(TERMS_PATH).text)
    assert (status(), Revision.objects.count()) == (200, 1)


def test_a_site_s_own_tests_get_the_same_terms():
    publish_terms(TERMS)
    assert status() == 403


def test_lint_names_the_line(tmp_path, capsys):
    (file := tmp_path / "terms.txt").write_text(TERMS)
    assert main(["lint", str(file)]) == 0
    assert f"{file}:4: note on importing: search is free on" in capsys.readouterr().out


def test_a_stored_line_keeps_its_meaning(stored_without_the_option, import_file, client):
    served = client.get(TERMS_PATH).text
    assert "search allow operators=any" in served
    import_file(served)
    assert (status(), Origin.objects.get().revision) == (200, stored_without_the_option)


def test_history_shows_no_change_to_a_stored_line(stored_without_the_option, ann):
    ann.add("/news/")
    page = ann.open(f"history/{Revision.objects.last().pk}/")
    assert [change.path for change in page.context["changes"]] == ["/news/"]


def test_rolling_back_to_a_stored_line_warns_first(stored_without_the_option, ann):
    publish_terms(TERMS)
    page = ann.open(f"history/{stored_without_the_option.pk}/roll-back/")
    assert "Any crawler that signs" in page.text
    ann.confirm(page)
    assert status() == 200


def test_the_dashboard_leads_to_the_mend(stored_without_the_option, ann):
    page = ann.client.get(DASHBOARD)
    assert "Anyone who makes a key can read these closed paths" in page.text
    (row,) = page.context["closed_paths"]
    assert (row["address"], row["purposes"]) == ("/members/", ["Search"])
    ann.agree(ann.submit(ann.client.get(row["url"]), {"search-operators": "usual"}))
    assert status() == 403
    assert "Anyone who makes a key" not in ann.client.get(DASHBOARD).text


def test_the_dashboard_counts_the_paths_that_it_does_not_name():
    block = OPTED_OUT.removeprefix("Version: 1\n") + "Purpose: agent allow operators=any\n"
    publish_terms("Version: 1\n" + "".join(block.replace("members", str(n)) for n in range(12)))
    PathRule.objects.filter(path="/0/").update(source="wagtail")
    page = Editor("viewer", "view_receipt").client.get(DASHBOARD)
    assert "2 more paths are not shown" in page.text
    assert [(row["source"], row["url"]) for row in page.context["closed_paths"]] == [("", "")] * 10
