"""Terms are published as with no router, whether the replica is empty or one change behind."""

import pytest
from django.core.management import call_command

from terms_exchange.models import Origin, Revision
from tests.admin.terms.editor import Editor, section

OPEN = "Version: 1\nPath: /members/\nUnsigned: allow\nPurpose: search allow\n"
CLOSED = "Version: 1\nPath: /members/\nUnsigned: challenge\nPurpose: search deny\n"


@pytest.fixture
def import_terms(tmp_path):
    def run(text, *options):
        (tmp_path / "terms.txt").write_text(text)
        call_command("terms_import", tmp_path / "terms.txt", *options)

    return run


@pytest.fixture
def closed(db, import_terms):
    import_terms(CLOSED)


def test_the_first_import(replica, import_terms, client):
    import_terms(CLOSED)
    assert client.get("/members/whoami").status_code == 403


def test_an_import_keeps_its_options(closed, replica, import_terms):
    import_terms(OPEN, "--observe", "--contact=mailto:desk@news.example")
    origin = Origin.objects.get()
    assert (origin.observe, origin.contact) == (True, "mailto:desk@news.example")


def test_a_path_is_closed_again_while_the_replica_still_has_it_closed(
    closed, replica, import_terms, client
):
    import_terms(OPEN)
    import_terms(CLOSED)
    assert Revision.objects.count() == 3
    assert client.get("/members/whoami").status_code == 403


@pytest.fixture
def ann(db):
    return Editor("ann")


def test_the_admin_says_what_it_published(ann, closed, replica):
    page = ann.edit("/members/", {"train-ai-action": "deny"})
    assert "Purpose: train-ai deny" in section("/members/")
    assert "Published: " in page.text
