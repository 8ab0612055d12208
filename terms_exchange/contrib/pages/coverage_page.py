"""The coverage report in the admin."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from ...admin.terms.inputs import readable
from ...admin.terms.page import Page, Risky
from ...admin.terms.sources import PageLink, pages_behind
from ...models import Generation
from ...protocol.terms_txt import TermsError
from .adapter import registered
from .coverage import findings, report
from .finding import Finding, Remedy
from .links import as_terms, page_link
from .references import PageRef, RuleRef

# Of each kind, for one finding. An API serves the text of every section.
MAX_LINKS = 5

_BUTTONS = {
    Remedy.ADD_RULE: _("Add this rule and publish"),
    Remedy.REMOVE_RULE: _("Remove the rule and publish"),
    Remedy.MOVE_RULE: _("Move the rule and publish"),
    Remedy.ATTACH: _("Attach these terms and publish"),
    Remedy.DETACH: _("Remove its terms…"),
    Remedy.REGENERATE: _("Update the paths and publish"),
}


class CoveragePage(Page):
    template = "coverage"
    title = _("Coverage")

    def get(self, request: HttpRequest) -> HttpResponse:
        found, unchecked = report()
        page = self.paginate(found)
        return self._show(list(page), page=page, unchecked=unchecked)

    def post(self, request: HttpRequest) -> HttpResponse:
        """Apply a fix only if it is still the one that the editor saw."""
        seen = request.POST.get("finding")
        try:
            with Generation.locked():
                finding = next((each for each in findings() if each.digest == seen), None)
                if finding is None:
                    text = gettext("Nothing was published: the report has changed. Check it again.")
                    messages.error(request, text)
                elif not self._may_fix(finding):
                    raise PermissionDenied
                else:
                    with self.editing(asks=True):
                        finding.apply(author=self.author)
        except Risky as risky:
            assert finding
            return self._show([finding], **risky.context)
        except TermsError as error:
            messages.error(request, gettext("Nothing was published: %s.") % error)
        return HttpResponseRedirect(request.get_full_path())

    def _show(self, found: Sequence[Finding], **context: Any) -> HttpResponse:
        rule_links = self._rule_links([rule for each in found for rule in each.rules[:MAX_LINKS]])
        entries = []
        for each in found:
            pages = [link for ref in each.pages[:MAX_LINKS] if (link := self._page_link(ref))]
            rules = filter(None, map(rule_links.get, each.rules[:MAX_LINKS]))
            entries.append(
                {
                    "finding": each,
                    "subject": readable(each.subject),
                    # By title, since a page is listed for each language that serves it.
                    "links": list({link.title: link for link in (*pages, *rules)}.values()),
                    "button": _BUTTONS[each.remedy] if self._may_fix(each) else "",
                    "removal_url": each.remedy is Remedy.DETACH and f"{pages[0].url}&remove=1",
                }
            )
        several = len(self.origins) > 1 or any(each.new_site for each in found)
        # The report is of all sites, so there is none to choose.
        return self.render(entries=entries, several=several, tab="", sites=(), **context)

    def _may_fix(self, finding: Finding) -> bool:
        if finding.remedy not in (Remedy.ATTACH, Remedy.DETACH):
            return True
        link = self._page_link(finding.pages[0])
        return bool(link and link.url)

    def _page_link(self, page: PageRef) -> PageLink | None:
        adapter = registered()
        link = page_link(self.request, adapter, *page) if adapter else None
        return as_terms(link) if link else None

    def _rule_links(self, rules: Sequence[RuleRef]) -> dict[RuleRef, PageLink]:
        """Lead from a generated path to its page, where its terms can be changed."""
        by_origin = defaultdict(set)
        for origin, path in rules:
            by_origin[origin].add(path)
        links = {}
        for origin, paths in by_origin.items():
            sources = dict(origin.path_rules.filter(path__in=paths).values_list("path", "source"))
            generated = [path for path in paths if sources.get(path) != ""]
            pages = pages_behind(self.request, origin, generated)
            site = origin.url if len(self.origins) > 1 else ""
            for path in paths:
                if path in pages:
                    links[RuleRef(origin, path)] = as_terms(pages[path])
                elif path in sources:
                    title = gettext("The rule for %s") % (site + readable(path))
                    url = self.url("edit", path=path, site=origin.pk)
                    links[RuleRef(origin, path)] = PageLink(title, url)
        return links
