"""Setting many terms at once, from a preset or from a file."""

from typing import Any

from django import forms
from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from ...gate.message import mount_of
from ...models import Origin
from ...payments import registry
from ...protocol import terms_txt
from ...protocol.money import Price
from ...publishing.licences import licence_after_import
from ...publishing.notes import some_of
from ...publishing.presets import DEFAULT_PRICE, Preset, apply_preset
from ...publishing.publisher import import_terms, routed_blocks
from .. import labels
from .confirming import Confirming
from .inputs import readable, typed_amount, typed_currency

PROBLEMS_SHOWN = 50

_PRESETS = {
    Preset.SEARCH_ONLY: (
        _("Search yes, training no"),
        _("Search engines and AI assistants read for free. AI training is refused."),
    ),
    Preset.CHARGE_FOR_TRAINING: (
        _("Charge for training"),
        _("Search engines and AI assistants read for free. AI training pays for each page."),
    ),
    Preset.OPEN: (_("Open"), _("Every purpose is free. You still see who reads what.")),
}


class PresetForm(forms.Form):
    preset = forms.ChoiceField(
        choices=[(key, name) for key, (name, _hint) in _PRESETS.items()],
        initial=Preset.SEARCH_ONLY,
        widget=forms.RadioSelect,
    )
    amount = forms.CharField(
        label=_("Price per page"),
        label_suffix="",
        initial=DEFAULT_PRICE.amount,
        required=False,
        widget=forms.TextInput({"inputmode": "decimal"}),
    )
    currency = forms.CharField(
        label=_("Currency"), label_suffix="", initial=DEFAULT_PRICE.currency, required=False
    )

    def options(self) -> list[tuple[Any, Any]]:
        return [(radio, _PRESETS[radio.data["value"]][1]) for radio in self["preset"]]

    def clean(self) -> None:
        data = self.cleaned_data
        self.price = DEFAULT_PRICE
        if data.get("preset") == Preset.CHARGE_FOR_TRAINING:
            micros = typed_amount(data.get("amount", ""))
            self.price = Price(micros, typed_currency(data.get("currency", "")))
        elif data.get("amount") not in ("", DEFAULT_PRICE.amount):
            self.add_error("amount", gettext("Choose this preset too, or leave the price empty."))


class Presets(Confirming):
    template = tab = "presets"
    title = _("Presets")
    lead = _("A preset sets the terms of /, the whole site. Longer paths keep their own terms.")

    def get(self, request: HttpRequest) -> HttpResponse:
        return self.render(form=PresetForm(), lead=self.lead)

    def post(self, request: HttpRequest) -> HttpResponse:
        form = PresetForm(request.POST)
        if not form.is_valid():
            return self.render(form=form, lead=self.lead)
        preset = Preset(form.cleaned_data["preset"])
        note = gettext("Applied the preset “%s”") % _PRESETS[preset][0]
        return self.confirm(
            lambda origin: apply_preset(
                origin, preset, price=form.price, author=self.author, note=note
            ),
            form.cleaned_data,
        )


class ImportForm(forms.Form):
    text = forms.CharField(
        label=_("Paste a terms.txt"),
        label_suffix="",
        required=False,
        strip=False,
        widget=forms.Textarea({"rows": 16, "spellcheck": "false"}),
    )
    file = forms.FileField(label=_("Or upload one"), label_suffix="", required=False)

    def clean(self) -> None:
        if self.errors:
            return
        # A browser sends each line break as two bytes, which could push a file over the limit.
        text, file = self.cleaned_data["text"].replace("\r\n", "\n"), self.cleaned_data["file"]
        if bool(text.strip()) == bool(file):
            raise ValidationError(gettext("Either paste the text or choose a file."))
        source = file.read(terms_txt.MAX_BYTES + 1) if file else text
        try:
            self.terms, self.restricted = terms_txt.parse_draft(source, registry.names())
        except terms_txt.TermsError as error:
            problems = [str(problem) for problem in error.problems]
            if len(problems) > PROBLEMS_SHOWN:
                problems[PROBLEMS_SHOWN:] = [gettext("Problems in all: %d") % len(problems)]
            raise ValidationError(problems) from None


def _restricted_notice(restricted: list[terms_txt.Restricted]) -> str:
    lines = [f"{readable(each.path)} ({labels.PURPOSES[each.purpose]})" for each in restricted]
    return gettext(
        "The import adds operators=approved to each free line on a closed path: %s. "
        "To let in anyone who makes a key, write operators=any on the line."
    ) % some_of(lines)


class Import(Confirming):
    template = tab = "import"
    title = _("Import")
    lead = _(
        "The file replaces all of this site's paths and ways to pay. "
        "The licence stays as it is, unless a Licence line names another."
    )

    def get(self, request: HttpRequest) -> HttpResponse:
        return self.render(form=ImportForm(), lead=self.lead)

    def post(self, request: HttpRequest) -> HttpResponse:
        form = ImportForm(request.POST, request.FILES)
        if not form.is_valid():
            return self.render(form=form, lead=self.lead)
        terms, mount = form.terms, mount_of(request)
        try:
            routed_blocks(self.origin, terms, mount)
            licence_after_import(self.origin, terms)
        except terms_txt.TermsError as error:
            form.add_error(None, str(error))
            return self.render(form=form, lead=self.lead)

        if form.restricted:
            messages.warning(request, _restricted_notice(form.restricted))

        def apply(origin: Origin) -> None:
            note = gettext("Imported a file")
            import_terms(origin, terms, mount=mount, author=self.author, note=note)

        return self.confirm(apply, {"text": terms_txt.write(terms)})
