"""The page on which an editor sets a CMS page's terms."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from django import forms
from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase, HttpResponseRedirect
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from ...admin.terms.inputs import readable
from ...admin.terms.page import may_edit
from ...admin.terms.path_form import PathForm
from ...admin.terms.paths import AddPath
from ...admin.terms.wording import describe
from ...models import Origin
from ...protocol.paths import Matcher
from ...protocol.terms import Block
from ...protocol.terms_txt import TermsError
from ...publishing.merging import Values, block_of, merge, values_of
from ...publishing.prefixes import add_languages, language_prefixes
from ...publishing.presets import Preset, preset_block
from ...publishing.rules import read_blocks
from .adapter import registered
from .generating import attach, detach, placements_under
from .inherited import Inherited, inherited_terms
from .layout import claim
from .links import rule_url
from .models import PageRule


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
    before: Block | None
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
        if "detach" not in request.POST:
            return super().post(request)
        note = gettext("Removed the terms of “%s”") % self.label.title
        try:
            with self.editing():
                detach(self.key, author=self.author, note=note)
        except TermsError as error:
            messages.error(request, gettext("Nothing was published: %s.") % error)
            return self.get(request)
        return HttpResponseRedirect(self.label.edit_url)

    def blank(self) -> Values:
        """Start from what is in force, since a page inherits nothing once it has its own terms."""
        rule = _saved(self.key)
        if rule and not rule.is_kept:
            self.inherited, self.before = None, rule.block
            return _values_of(rule.block, [rule])
        self.inherited = inherited_terms(self.key, self.adapter)
        if self.inherited is None:
            self.before = None
            return _values_of(preset_block(Preset.SEARCH_ONLY), [])
        self.before = self.inherited.block
        return _values_of(self.before, PageRule.objects.filter(key__in=self.inherited.keys))

    def form(self, data: Any, loaded: Values) -> PathForm:
        form = RuleForm(data, loaded)
        if not self.adapter.private_pages:
            del form.fields["opens_private"]
        return form

    def save(self, origin: Origin, form: PathForm) -> None:
        # Read again under the lock. Only what the editor changed replaces what is in force now.
        values = form.values = merge(form.cleaned_data["loaded"], form.values, self.blank())
        block = block_of(values)
        note = gettext("Set the terms of “%s”") % self.label.title
        attach(
            self.key, block, opens_private=values["opens_private"], author=self.author, note=note
        )

    def unchanged(self) -> str:
        return gettext("Saved.")

    def to_grid(self, **query: object) -> HttpResponse:
        # Back to this page, which now shows where the terms hold.
        return HttpResponseRedirect(rule_url(self.key, self.admin_site.name, self.language))

    def render(self, template: str = "", **context: Any) -> HttpResponse:
        rule = _saved(self.key)
        places = self._places(rule.block) if rule else []
        context |= {"label": self.label, "rule": rule, "places": places, "sources": self._sources()}
        return super().render(template, **context)

    def _sources(self) -> list[str]:
        """Name each rule that the form's starting values come from."""
        if self.inherited is None:
            return []
        own = gettext("the terms that this page kept from the page whose text it has")
        labels = filter(None, map(self.adapter.label, self.inherited.keys - {self.key}))
        return [
            *([own] if self.key in self.inherited.keys else []),
            *sorted(gettext("the terms of “%s”") % label.title for label in labels),
            *sorted(gettext("the typed path %s") % readable(path) for path in self.inherited.typed),
        ]

    def _places(self, rule: Block) -> list[dict[str, Any]]:
        """Return each path at which the rule starts to hold, with the lines that differ there."""
        languages, asked = language_prefixes(), describe(rule)
        places = []
        for origin in self.origins:
            matcher = Matcher(add_languages(read_blocks(origin.path_rules.all()), languages))
            for path, keys in claim(placements_under(origin, self.adapter), languages).items():
                if self.key in keys and (block := matcher.match(path)):
                    lines = describe(block)
                    places.append(
                        {
                            "address": origin.url + readable(block.path),
                            "differences": [lines[k] for k in lines if lines[k] != asked[k]],
                            "enforced": rule.observed and not block.observed,
                        }
                    )
        return places


def _saved(key: str) -> PageRule | None:
    return PageRule.objects.filter(key=key).first()


def _values_of(block: Block, rules: Iterable[PageRule]) -> Values:
    opens_private = {rule.opens_private for rule in rules} == {True}
    return values_of(replace(block, path="/")) | {"opens_private": opens_private}
