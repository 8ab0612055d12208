"""Real Wagtail projects: the one in wagtail/, which needs its own settings, and the guide's."""

from types import SimpleNamespace

import pytest

from tests.admin.terms.editor import fields_of
from tests.support.guides import copy_checkout
from tests.support.servers import MariaDB, PostgreSQL

from .guide import HEADING, CmsProject, assert_a_crawler_pays, charge_for_training
from .projects import need, run_tests_of

# The guide's virtualenv holds these. The one that runs the tests has the newest.
OLDEST = "'wagtail~=7.0.0' 'Django~=5.2.0'"


def run_project(tests, **environment):
    pytest.importorskip("wagtail", reason="Wagtail is absent: pip install -e '.[wagtail]'")
    run_tests_of("wagtail", tests, **environment)


def test_a_wagtail_project():
    run_project("")


def test_its_spellings_on_mariadb_with_slashes_appended():
    need(MariaDB)
    run_project("test_spellings", TEST_DB="mariadb", WAGTAIL_APPEND_SLASH="1")


class WagtailProject(CmsProject):
    start_project = ("wagtail", "start", "mysite", ".")

    def follow(self, prose, language, text):
        text = text.replace("pip install ", f"pip install {OLDEST} ")
        if "`settings/base.py`" in prose:
            text += "WAGTAIL_ENABLE_UPDATE_CHECK = False\nWAGTAIL_GRAVATAR_PROVIDER_URL = None\n"
        return super().follow(prose, language, text)


def add_premium_page(page):
    """Send the editor's own form. In the browser its scripts, on timers, would save drafts too."""
    page.get_by_role("link", name="1 Page").click()
    add = page.get_by_role("link", name="Add child page").first
    form = page.request.get(add.evaluate("link => link.href"))
    # The slug is what those scripts make of the title.
    typed = {"title": "Premium", "slug": "premium", "action-publish": "action-publish"}
    fields = fields_of(SimpleNamespace(text=form.text()))
    answer = page.request.post(form.url, form=fields | typed)
    assert "created and published" in answer.text()
    page.reload()


def attach_in_the_editor(page, site):
    page.goto(f"{site.url}/admin/")
    page.get_by_label("Username").fill("ann")
    page.get_by_label("Password").fill("secret")
    page.get_by_role("button", name="Sign in").click()
    add_premium_page(page)
    page.get_by_role("link", name="Premium", exact=True).click()
    page.wait_for_url("**/edit/")
    page.get_by_role("button", name="Actions", exact=True).click()
    charge_for_training(page)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    source = copy_checkout(tmp_path_factory.mktemp("checkout"))
    with WagtailProject(str(source), "docs/wagtail.md", HEADING) as site:
        yield site


def test_the_guide_leads_to_a_payment(browser, site):
    attach_in_the_editor(browser.new_page(), site)
    assert_a_crawler_pays(site)
    # The search page that `wagtail start` writes lists the page, to anyone.
    search = f"terms-exchange fetch '{site.url}/search/?query=Premium' --key crawler.key"
    crawler = "--operator https://crawler.example --purpose train-ai"
    assert 'href="/premium/"' in site.follow("", "sh", f"{search} {crawler}")


@pytest.mark.own_servers
def test_the_project_on_the_oldest_wagtail_and_postgresql(site):
    need(PostgreSQL)
    (packages,) = site.folder.glob("venv/lib/python*/site-packages")
    # The rest try our own logic, which depends on neither.
    tests = "aliases or changes or copies or coverage or editors or test_addresses or sign_in"
    run_project(tests, packages=packages, TEST_DB="postgresql", EXPECTED_WAGTAIL="7.0.")
