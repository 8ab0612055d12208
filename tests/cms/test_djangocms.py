"""Real django CMS projects: the one in djangocms/, which has its own settings, and the guide's."""

from importlib.util import find_spec

import pytest

from tests.support.guides import copy_checkout, steps_in
from tests.support.servers import MariaDB, PostgreSQL

from .guide import HEADING, CmsProject, assert_a_crawler_pays, charge_for_training
from .projects import need, run_tests_of

GUIDE = "docs/djangocms.md"
NEEDED = ("cms", "djangocms_rest", "djangocms_text", "djangocms_versioning")

needs_django_cms = pytest.mark.skipif(
    not all(map(find_spec, NEEDED)), reason="django CMS is absent: pip install -r requirements.txt"
)


@needs_django_cms
def test_a_django_cms_project():
    run_tests_of("djangocms", "", CMS_VERSIONING="1")


@needs_django_cms
def test_it_without_versioning_on_postgresql():
    need(PostgreSQL)
    # URLs then change on saving rather than on publishing.
    tests = "a_rename or a_move_ or home_page or translation or a_copy or overwritten or history"
    run_tests_of("djangocms", tests, CMS_VERSIONING="0", TEST_DB="postgresql")


@needs_django_cms
def test_its_spellings_on_mariadb():
    need(MariaDB)
    run_tests_of("djangocms", "another_case or no_spelling", TEST_DB="mariadb")


class DjangoCmsProject(CmsProject):
    def __init__(self, source):
        super().__init__(source, GUIDE, HEADING)
        self.steps[1:1] = steps_in(GUIDE, "A project to try it in")


def attach_in_the_editor(page, site):
    page.route(lambda url: not url.startswith(site.url), lambda route: route.abort())
    page.goto(f"{site.url}/en/admin/")
    page.get_by_label("Username").fill("ann")
    page.get_by_label("Password").fill("secret")
    page.get_by_role("button", name="Log in").click()
    for title in ("Home", "Premium"):
        page.goto(f"{site.url}/en/admin/cms/pagecontent/add/")
        page.locator("#id_title").fill(title)
        page.locator("#id_slug").fill(title.lower())
        page.get_by_role("button", name="Save", exact=True).first.click()
        page.wait_for_url(lambda url: "/add/" not in url)
    page.goto(f"{site.url}/en/premium/")
    page.locator(".cms-toolbar-item-navigation > li > a", has_text="Page").click()
    charge_for_training(page)


def test_the_guide_leads_to_a_payment(browser, tmp_path):
    with DjangoCmsProject(str(copy_checkout(tmp_path))) as site:
        attach_in_the_editor(browser.new_page(), site)
        assert_a_crawler_pays(site)
