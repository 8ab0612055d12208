"""The form for one path, with the five purposes side by side."""

from collections.abc import Callable
from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.utils.translation import gettext_lazy as _

from ...models import Origin
from ...protocol.money import Price
from ...protocol.terms import Action, Purpose, Unsigned
from ...protocol.terms_txt import check_scope
from ...publishing.merging import ANY, APPROVED, USUAL, Values, block_of
from ...publishing.presets import usual_price
from .. import labels
from .inputs import (
    MergingForm,
    check_observe_choices,
    readable,
    typed_amount,
    typed_currency,
    typed_pattern,
)
from .wording import NOT_STATED, READERS

_UNSIGNED = {
    Unsigned.ALLOW: _("Open to all: readers notice nothing."),
    Unsigned.CHALLENGE: _("Log in or identify: readers must be logged in, and crawlers must sign."),
    Unsigned.DENY: _("Closed: readers must be logged in, and crawlers are not invited to sign."),
}
_OPERATORS = {USUAL: _("Automatic"), APPROVED: _("Approved only"), ANY: _("Any operator")}


def _line_fields() -> dict[str, forms.Field]:
    actions = [*labels.ACTIONS.items(), ("", NOT_STATED)]
    amount = forms.TextInput({"inputmode": "decimal"})
    return {
        "action": forms.ChoiceField(label=_("Decision"), choices=actions, required=False),
        "amount": forms.CharField(label=_("Price per page"), required=False, widget=amount),
        "currency": forms.CharField(label=_("Currency"), required=False),
        "use": forms.ChoiceField(label=_("Most it may do"), choices=list(labels.USES.items())),
        "scope": forms.CharField(label=_("Subscriber scope"), required=False),
        "operators": forms.ChoiceField(label=_("Operators"), choices=list(_OPERATORS.items())),
    }


def path_field() -> forms.CharField:
    return forms.CharField(
        label=_("Path"),
        max_length=2000,
        help_text=_(
            "/news/ covers every page that starts with it. You can paste a page's address. "
            "Where several paths match a page, the longest one decides."
        ),
    )


class NewPathForm(forms.Form):
    path = path_field()

    def __init__(self, data: Any, read_path: Callable[[str], str]) -> None:
        super().__init__(data, label_suffix="")
        self.read_path = read_path

    def clean_path(self) -> str:
        return self.read_path(self.cleaned_data["path"])


class PathForm(MergingForm):
    path = path_field()
    unsigned = forms.ChoiceField(
        label=READERS, choices=list(_UNSIGNED.items()), widget=forms.RadioSelect
    )
    observe = forms.BooleanField(
        label=_("Observe only"),
        required=False,
        help_text=_("Refuse and charge nothing here, and count what would have happened."),
    )
    observe_closed = forms.BooleanField(
        label=_("Observe it even if it is closed"),
        required=False,
        help_text=_("Everyone can then read these pages. Otherwise a closed path stays enforced."),
    )

    def __init__(
        self,
        data: Any,
        loaded: Values,
        *,
        origin: Origin | None = None,
        read_path: Callable[[str], str] = typed_pattern,
    ) -> None:
        super().__init__(data, initial=_initial(loaded, usual_price(origin).currency))
        self.read_path = read_path
        for purpose in Purpose:
            self.fields |= {f"{purpose}-{name}": field for name, field in _line_fields().items()}
        if data is None:
            for purpose, rule in block_of(loaded).rules.items():
                if rule.approved_only and loaded[f"{purpose}.operators"] == USUAL:
                    self.fields[f"{purpose}-operators"].help_text = _("Now: approved only")

    def columns(self) -> list[tuple[Any, Any, dict[str, forms.BoundField]]]:
        names = _line_fields().keys()
        return [
            (label, labels.PURPOSE_HINTS[key], {name: self[f"{key}-{name}"] for name in names})
            for key, label in labels.PURPOSES.items()
        ]

    def clean_path(self) -> str:
        return self.read_path(self.cleaned_data["path"])

    def clean(self) -> None:
        check_observe_choices(self)
        names = "path", "unsigned", "observe", "observe_closed"
        self.values: Values = {name: self.cleaned_data.get(name) for name in names}
        for purpose in Purpose:
            self.values |= {f"{purpose}.{k}": v for k, v in self._clean_line(purpose).items()}

    def _clean_line(self, purpose: Purpose) -> Values:
        def read(name: str, convert: Callable[[str], Any] = str) -> Any:
            try:
                return convert(self.cleaned_data.get(f"{purpose}-{name}", ""))
            except ValidationError as error:
                self.add_error(f"{purpose}-{name}", error)
                return None

        action, price = read("action"), None
        if action == Action.CHARGE:
            micros, currency = read("amount", typed_amount), read("currency", typed_currency)
            price = str(Price(micros, currency)) if micros and currency else None
        elif read("amount") and not self.cleaned_data.get("loaded", {}).get(f"{purpose}.price"):
            self.add_error(f"{purpose}-amount", _("Choose “Paid”, or leave the price empty."))
        if action not in (Action.ALLOW, Action.CHARGE):
            return {"action": action, **dict.fromkeys(("price", "use", "scope", "operators"))}
        return {
            "action": action,
            "price": price,
            "use": read("use"),
            "scope": read("scope", _typed_scope),
            "operators": read("operators"),
        }


def _typed_scope(text: str) -> str:
    try:
        return text and check_scope(text)
    except ValueError:
        raise ValidationError(
            _("A scope is one word such as read:members, with no accents, spaces, # or =.")
        ) from None


def _initial(loaded: Values, usual_currency: str) -> dict[str, Any]:
    initial = {key.replace(".", "-"): value for key, value in loaded.items()}
    prices = {purpose: (loaded[f"{purpose}.price"] or "").split() for purpose in Purpose}
    currency = next((price[1] for price in prices.values() if price), usual_currency)
    for purpose, price in prices.items():
        initial[f"{purpose}-amount"], initial[f"{purpose}-currency"] = price or ("", currency)
        initial[f"{purpose}-use"] = loaded[f"{purpose}.use"] or "full"
    return initial | {"path": readable(loaded["path"]), "loaded": loaded}
