"""The page on which editors paste the licence."""

from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from ...protocol import licences
from ...protocol.terms_txt import TermsError
from ...publishing.licences import set_licence, text_of
from ...publishing.merging import Conflict, merge
from ...publishing.publisher import publish
from .inputs import MergingForm
from .licence_diff import compare
from .page import Page


class LicenceForm(MergingForm):
    text = forms.CharField(
        label=_("Licence"),
        required=False,
        strip=False,
        widget=forms.Textarea({"rows": 24, "dir": "auto"}),
        help_text=_("Plain text, up to 200,000 bytes. Leave it empty to have no licence."),
    )

    def clean_text(self) -> str:
        try:
            return licences.normalize(self.cleaned_data["text"])
        except ValueError as error:
            raise ValidationError(gettext("This cannot be used: %s.") % error) from None


class LicencePage(Page):
    template = tab = "licence"
    title = _("Licence")

    def get(self, request: HttpRequest) -> HttpResponse:
        licence_id = self.origin.licence_id
        initial = {"text": text_of(licence_id), "loaded": {"licence": licence_id}}
        return self.render(form=LicenceForm(initial=initial))

    def post(self, request: HttpRequest) -> HttpResponse:
        form = LicenceForm(request.POST)
        if not form.is_valid():
            return self.render(form=form)
        text = form.cleaned_data["text"]
        mine: dict[str, Any] = {"licence": licences.id_of(text) if text else None}
        try:
            with self.editing() as origin:
                current = {"licence": origin.licence_id}
                if merge(form.cleaned_data["loaded"], mine, current) != current:
                    publish(origin, lambda: set_licence(origin, text), author=self.author)
        except Conflict as conflict:
            form.accept(conflict.current)
            return self.render(form=form, clash=compare(text_of(conflict.current["licence"]), text))
        except TermsError as error:
            form.add_error(None, str(error))
            return self.render(form=form)
        return self.to_grid()
