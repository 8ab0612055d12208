"""The page on which an editor sets a CMS page's terms."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from hashlib import sha256
from itertools import chain
from typing import Any

from django import forms
from django.contrib import messages
from django.core.exceptions import PermissionDenied, ValidationError
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase, HttpResponseRedirect
from django.urls import reverse
from django.utils.html import format_html, format_html_join
from django.utils.translation import gettext, ngettext
from django.utils.translation import gettext_lazy as _

from ...admin.terms.inputs import readable
from ...admin.terms.page import may_edit
from ...admin.terms.path_form import PathForm
from ...admin.terms.paths import AddPath
from ...admin.terms.sources import PageLink
from ...admin.terms.wording import WARNINGS, describe
from ...models import Generation, Origin
from ...protocol.advice import advise
from ...protocol.terms import Block
from ...protocol.terms_txt import TermsError
from ...publishing.merging import Values, block_of, merge, values_of
from ...publishing.payability import Payability
from ...publishing.prefixes import language_of
from ...publishing.presets import Preset, preset_block
from .adapter import registered
from .coverage import findings
from .finding import Finding
from .generating import attach, detach
from .inherited import Inherited, inherited_terms
from .layout import claim
from .links import as_terms, page_link, rule_url
from .models import PageRule
from .references import RuleRef
from .survey import Survey

FINDINGS_IN_A_MESSAGE = 3
# What a form's first values are. A step down means that someone has removed those terms.
_SUGGESTED, _INHERITED, _OWN = range(3)


class RuleForm(PathForm):
    opens_private = forms.BooleanField(
        label=_("Also for pages that need a login"),
        required=False,
        help_text=_(
            "A crawler that pays, or has the subscriber scope, may then read them. "
            "Pages that need a password or a group stay closed."
        ),
    )

    def __init__(self, data: Any, loaded: Values) -> None:
        super().__init__(data, loaded)
        del self.fields["path"]

    def clean(self) -> None:
        super().clean()
        self.values |= {"path": "/", "opens_private": bool(self.cleaned_data.get("opens_private"))}


class EditRule(AddPath):
    template = "page_rule"
    title: Any
    # Set by `blank()`: the terms that saving replaces, and their sources unless they were chosen.
    in_force: Block | None
    inherited: Inherited | None

    def dispatch(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        if not may_edit(request):
            raise PermissionDenied
        self.key = request.GET.get("page", "")
        adapter = registered()
        self.language = request.GET.get("language", "")
        label = adapter.label(self.key, self.language) if adapter else None
        if adapter is None or label is None:
            raise Http404
        if not adapter.may_attach(request, self.key):
            raise PermissionDenied
        self.adapter, self.label = adapter, label
        self.title = gettext("Terms for “%s” and the pages below it") % label.title
        return super().dispatch(request, *args, **kwargs)

    def post(self, request: HttpRequest) -> HttpResponse:
        known = {finding.digest for finding in findings()}
        response = self._remove() if "detach" in request.POST else super().post(request)
        if isinstance(response, HttpResponseRedirect):
            self._announce([finding for finding in findings() if finding.digest not in known])
        return response

    def blank(self) -> Values:
        """Start from what is in force, since a page inherits nothing once it has its own terms."""
        rule = _saved(self.key)
        if rule and not rule.is_kept:
            self.inherited, self.in_force = None, rule.block
            return _values_of(rule.block, [rule], _OWN)
        self.inherited = inherited_terms(self.key, self.adapter)
        if self.inherited is None:
            self.in_force = None
            return _values_of(preset_block(Preset.SEARCH_ONLY), [], _SUGGESTED)
        self.in_force = self.inherited.block
        rules = PageRule.objects.filter(key__in=self.inherited.keys)
        return _values_of(self.in_force, rules, _INHERITED)

    def form(self, data: Any, loaded: Values) -> PathForm:
        form = RuleForm(data, loaded)
        if not self.adapter.private_pages:
            del form.fields["opens_private"]
        return form

    def save(self, origin: Origin, form: PathForm) -> None:
        # Read again under the lock. Only what the editor changed replaces what is in force now.
        loaded, current = form.cleaned_data["loaded"], self.blank()
        if current["basis"] < loaded.get("basis", _SUGGESTED):
            form.accept(current)
            raise ValidationError(
                gettext(
                    "Someone removed the terms that this form started from. "
                    "Save again to give the page all the terms below, or leave it as it is."
                )
            )
        values = form.values = merge(loaded, form.values, current)
        block = block_of(values)
        note = gettext("Set the terms of “%s”") % self.label.title
        attach(
            self.key, block, opens_private=values["opens_private"], author=self.author, note=note
        )

    def unchanged(self) -> str:
        if _saved(self.key):
            return gettext("Saved. No published path had to change.")
        return gettext("Removed. No published path had to change.")

    def to_grid(self, **query: object) -> HttpResponse:
        # Back to this page, which now shows where the terms hold.
        return HttpResponseRedirect(rule_url(self.key, self.admin_site.name, self.language))

    def render(self, template: str = "", **context: Any) -> HttpResponse:
        rule = _saved(self.key)
        if rule and self.request.GET.get("remove"):
            context |= self._removal()
        else:
            context |= {
                "places": self._places(rule.block) if rule else [],
                "sources": self._sources(),
                "warnings": self._warnings(),
            }
        # A page's terms hold on all sites, so there is none to choose.
        return super().render(template, label=self.label, rule=rule, tab="", sites=(), **context)

    def _detach(self, origin: Origin) -> None:
        note = gettext("Removed the terms of “%s”") % self.label.title
        detach(self.key, author=self.author, note=note)

    def _removal(self) -> dict[str, Any]:
        try:
            effect = self.effect_of(self.rehearse(self._detach))
        except TermsError as error:
            return {"removal": True, "warnings": [gettext("They cannot be removed: %s.") % error]}
        return {"removal": True, "effect": effect, "version": self._version()}

    def _remove(self) -> HttpResponse:
        try:
            with Generation.locked():
                if _saved(self.key) is None:
                    messages.info(self.request, gettext("Someone had already removed these terms."))
                    return self.to_grid()
                if self.request.POST.get("version") == self._version():
                    with self.editing() as origin:
                        self._detach(origin)
                    return self.to_grid()
            problem = gettext("someone changed the terms in the meantime. Check the effect again")
        except TermsError as error:
            problem = str(error)
        messages.error(self.request, gettext("Nothing was published: %s.") % problem)
        return self.get(self.request)

    def _version(self) -> str:
        """Return what differs once anyone has changed this rule, or the terms of any site."""
        rule = PageRule.objects.filter(key=self.key).values_list()
        revisions = Origin.objects.values_list("revision")
        return sha256(repr([*rule, *revisions]).encode()).hexdigest()

    def _announce(self, found: Sequence[Finding]) -> None:
        if not found:
            return
        text = ngettext(
            "The coverage report has %d new finding",
            "The coverage report has %d new findings",
            len(found),
        )
        url = reverse("admin:terms_pages_pagerule_changelist", current_app=self.admin_site.name)
        shown = [(readable(each.subject), each.problem) for each in found[:FINDINGS_IN_A_MESSAGE]]
        details = format_html_join(" ", "<strong>{}</strong>: {}", shown)
        html = format_html('<a href="{}">{}</a>. {}', url, text % len(found), details)
        messages.warning(self.request, html)

    def _warnings(self) -> list[Any]:
        if self.in_force is None:
            return []
        advice = [WARNINGS[each] for each in advise(self.in_force)]
        # Saving says the same in a message.
        said = {each.message for each in messages.get_messages(self.request)}
        unpayable = Payability().warnings_for(self.in_force)
        return [*advice, *(each for each in unpayable if each not in said)]

    def _sources(self) -> list[PageLink]:
        """Name each rule that the form's starting values come from."""
        if self.inherited is None:
            return []
        own = gettext("The terms that this page kept from the page whose text it has")
        others = self.inherited.keys - {self.key}
        pages = (page_link(self.request, self.adapter, key, self.language) for key in others)
        return [
            *([PageLink(own, "")] if self.key in self.inherited.keys else []),
            *sorted(as_terms(page) for page in pages if page),
            *sorted(map(self._typed_link, self.inherited.typed)),
        ]

    def _typed_link(self, rule: RuleRef) -> PageLink:
        title = gettext("The typed path %s") % (rule.origin.url + readable(rule.path))
        return PageLink(title, self.url("edit", path=rule.path, site=rule.origin.pk))

    def _places(self, rule: Block) -> list[dict[str, Any]]:
        """Return each path at which the rule starts to hold, with the lines that differ there."""
        asked, places = describe(rule), []
        for survey in map(Survey, self.origins):
            placements = chain.from_iterable(survey.sites.values())
            for path, keys in claim(placements, survey.languages).items():
                if self.key in keys and (block := survey.matcher.match(path)):
                    lines, typed = describe(block), survey.typed_matcher.match(path)
                    # A section's terms replace a typed "/", except at the home page.
                    if (
                        typed
                        and typed.path == "/"
                        and path != f"{language_of(path, survey.languages)}/"
                    ):
                        typed = None
                    places.append(
                        {
                            "address": survey.origin.url + readable(block.path),
                            "differences": [lines[k] for k in lines if lines[k] != asked[k]],
                            "enforced": rule.observed and not block.observed,
                            "typed": typed and self._typed_link(survey.typed_rule_of(typed)),
                        }
                    )
        return places


def _saved(key: str) -> PageRule | None:
    return PageRule.objects.filter(key=key).first()


def _values_of(block: Block, rules: Iterable[PageRule], basis: int) -> Values:
    opens_private = {rule.opens_private for rule in rules} == {True}
    return values_of(replace(block, path="/")) | {"opens_private": opens_private, "basis": basis}
