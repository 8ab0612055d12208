"""Adding, changing and removing one path."""

from dataclasses import replace
from functools import partial
from typing import Any

from django.contrib import messages
from django.core.exceptions import PermissionDenied, ValidationError
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.utils.html import format_html
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from ...models import Origin, PathRule
from ...protocol.advice import advise
from ...protocol.paths import normalize_pattern
from ...protocol.terms import Block
from ...protocol.terms_txt import TermsError
from ...publishing.effects import InForce
from ...publishing.merging import Conflict, Values, block_of, merge, values_of
from ...publishing.notes import join_notes
from ...publishing.payability import Payability
from ...publishing.presets import Preset, preset_block
from ...publishing.publisher import publish
from ...publishing.rules import read_blocks, write_block
from .addresses import read_path
from .confirming import Confirming
from .inputs import readable
from .page import Page, Risky
from .path_form import NewPathForm, PathForm
from .sources import pages_behind
from .wording import WARNINGS, describe

_NOT_OBSERVED = _(
    "“Observe only” was not applied, because it would open this closed path to everyone. "
    "If you want that, tick “Observe it even if it is closed” too."
)


def _block_in(row: PathRule) -> Block:
    return read_blocks(PathRule.objects.filter(pk=row.pk))[0]


def _taken(page: Page, path: str) -> str:
    return format_html(
        '{} <a href="{}">{}</a>',
        gettext("%s already has terms.") % readable(path),
        page.url("edit", path=path, **page.way_back()),
        gettext("Change them there"),
    )


class ChoosePath(Page):
    """Asks for the path alone, so that nobody fills in terms for one that is then refused."""

    template = "choose_path"
    title = _("Add a path")

    def get(self, request: HttpRequest) -> HttpResponse:
        form = NewPathForm(request.GET if "path" in request.GET else None, partial(read_path, self))
        if form.is_valid():
            path = form.cleaned_data["path"]
            if not self.rows.filter(path=path).exists():
                return HttpResponseRedirect(self.url("add_terms", path=path, **self.way_back()))
            form.add_error("path", _taken(self, path))
        return self.render(form=form, carried=self.way_back())


class AddPath(Page):
    template = "path"
    title = _("Add a path")

    def get(self, request: HttpRequest) -> HttpResponse:
        return self.render(form=self.form(None, self.blank()))

    def post(self, request: HttpRequest) -> HttpResponse:
        form = self.form(request.POST, self.blank())
        if not form.is_valid():
            return self.render(form=form)
        try:
            with self.editing(asks=True) as origin:
                self.save(origin, form)
        except Risky as risky:
            return self.render(form=form, **risky.context)
        except Conflict as conflict:
            form.accept({key: conflict.current[key] for key in conflict.keys})
            return self.render(form=form, conflicts=_explain(conflict, form.values))
        except ValidationError as error:
            form.add_error(None, error)
        except TermsError as error:
            form.add_error(None, str(error))
        else:
            if form.values["observe"] and not block_of(form.values).observed:
                messages.warning(request, _NOT_OBSERVED)
            for warning in Payability().warnings_for(block_of(form.values)):
                messages.warning(request, warning)
            return self.to_grid()
        return self.render(form=form)

    def blank(self) -> Values:
        """Start from what is in force there, since a path inherits nothing once it has its own."""
        try:
            path = normalize_pattern(self.request.GET.get("path", ""))
        except ValueError:
            path = ""
        block = InForce.of(self.origin).block_at(path or "/") or preset_block(Preset.SEARCH_ONLY)
        return values_of(replace(block, path=path, observed=False)) | {"pk": None}

    def form(self, data: Any, loaded: Values) -> PathForm:
        return PathForm(data, loaded, origin=self.origin, read_path=partial(read_path, self))

    def save(self, origin: Origin, form: PathForm) -> None:
        row = self._row_to_save(origin, form)
        before = _block_in(row) if row.pk else None
        if before:
            form.values = merge(form.cleaned_data["loaded"], form.values, values_of(before))
        block = block_of(form.values)
        if origin.path_rules.filter(path=block.path).exclude(pk=row.pk).exists():
            raise ValidationError({"path": _taken(self, block.path)})
        note = _note(before, block)
        publish(origin, lambda: write_block(row, block), author=self.author, note=note)

    def _row_to_save(self, origin: Origin, form: PathForm) -> PathRule:
        loaded = form.cleaned_data["loaded"]
        if loaded["pk"] is None:
            return PathRule(origin=origin)
        # A rename keeps the row and changes the path. An import or a roll-back does the opposite.
        typed = origin.path_rules.filter(source="")
        row = typed.filter(pk=loaded["pk"]).first() or typed.filter(path=loaded["path"]).first()
        if row is None:
            form.accept({"pk": None})
            raise ValidationError(
                gettext("Someone removed this path while you were editing. Save to add it again.")
            )
        return row


class EditPath(AddPath):
    title = _("Change a path")

    def get(self, request: HttpRequest) -> HttpResponse:
        row = self.rows.filter(path=_asked_path(request)).first()
        if row is None:
            messages.warning(request, gettext("That path has no terms of its own any more."))
            return self.to_grid()
        block = _block_in(row)
        warnings = [*(WARNINGS[each] for each in advise(block)), *Payability().warnings_for(block)]
        if row.source:
            page = pages_behind(request, self.origin, [row.path]).get(row.path)
            lines = describe(block).values()
            return self.render("generated", row=row, page=page, lines=lines, warnings=warnings)
        form = self.form(None, values_of(block) | {"pk": row.pk})
        return self.render(form=form, warnings=warnings)

    def blank(self) -> Values:
        # A form that is sent back carries its own values, so none are read.
        return values_of(Block("")) | {"pk": None}

    def render(self, template: str = "", **context: Any) -> HttpResponse:
        path = _asked_path(self.request)
        if self.rows.filter(path=path).exists():
            context["remove_url"] = self.url("remove", path=path, **self.way_back())
        return super().render(template, title=gettext("Terms for %s") % readable(path), **context)


class RemovePath(Confirming):
    title = _("Remove this path?")
    lead = _("Its pages then follow the longest other path that matches, or have no terms at all.")
    button = _("Yes, remove it")

    def get(self, request: HttpRequest) -> HttpResponse:
        path = _asked_path(request)
        if self.rows.filter(path=path).exclude(source="").exists():
            raise PermissionDenied

        def remove(origin: Origin) -> None:
            note = gettext("Removed %(path)s") % {"path": readable(path)}
            rows = origin.path_rules.filter(path=path, source="")
            publish(origin, rows.delete, author=self.author, note=note)

        return self.confirm(remove)

    post = get


def _asked_path(request: HttpRequest) -> str:
    # No stored path has a NUL, and PostgreSQL refuses to look for one.
    return request.GET.get("path", "").replace("\0", " ")


def _note(before: Block | None, after: Block) -> str:
    path = readable(after.path)
    if before is None:
        return gettext("Added %s") % path
    notes = []
    if before.path != after.path:
        names = {"before": readable(before.path), "after": path}
        notes.append(gettext("Renamed %(before)s to %(after)s") % names)
    if not before.says_the_same_as(after):
        notes.append(gettext("Changed %s") % path)
    # `publish` adds any change of mode.
    return join_notes(*notes)


def _explain(conflict: Conflict, mine: Values) -> list[tuple[Any, str, str]]:
    """Return the label, the saved value and the editor's own, for each line that clashes."""

    def lines(values: Values) -> dict[str, tuple[Any, str]]:
        return describe(block_of(values)) | {"path": (gettext("Path"), readable(values["path"]))}

    saved, own = lines(conflict.current), lines(mine)
    names = dict.fromkeys(key.partition(".")[0] for key in conflict.keys)
    return [(*saved[name], own[name][1]) for name in names]
