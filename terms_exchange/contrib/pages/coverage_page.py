"""The coverage report in the admin."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from ...admin.terms.page import Page
from ...models import Generation
from ...protocol.terms_txt import TermsError
from .coverage import findings, report


class CoveragePage(Page):
    template = "coverage"
    title = _("Coverage")

    def get(self, request: HttpRequest) -> HttpResponse:
        found, unchecked = report()
        page = self.paginate(found)
        several = len(self.origins) > 1 or any(finding.new_site for finding in found)
        return self.render(page=page, unchecked=unchecked, tab="", several=several)

    def post(self, request: HttpRequest) -> HttpResponse:
        """Add a rule only if it is still the one that the editor saw."""
        seen = request.POST.get("site"), request.POST.get("fix", "").split()
        try:
            with Generation.locked():
                for finding in findings():
                    if finding.fix and (finding.site, finding.fix_text.split()) == seen:
                        with self.editing():
                            finding.apply(author=self.author)
                        break
                else:
                    text = gettext("Nothing was published: the report has changed. Check it again.")
                    messages.error(request, text)
        except TermsError as error:
            messages.error(request, gettext("Nothing was published: %s.") % error)
        return HttpResponseRedirect(request.path)
