"""Reading the query string of the receipts list."""

import re
from datetime import date, datetime, time
from enum import Enum, auto
from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.utils import timezone
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from ..api.inputs import MAX_INDEX
from ..ledger.selection import Selection, evm_account, operator_or_payer
from ..protocol.columns import MAX_PATH_LENGTH
from ..protocol.receipts import is_payer
from . import labels
from .trust_forms import AddressField

MAX_SEARCH_LENGTH = 20_000

# Every receipt starts with {" in base64. Mail and logs add line breaks and a header's name.
_RECEIPT = re.compile(r"(?:[\w-]+:)?[\"']?(eyJ[\w.-]+)[\"']?", re.ASCII)
_ID = re.compile(r"[0-9a-f]{32}", re.IGNORECASE)
_INDEX = re.compile(r"#?([0-9]{1,18})")
_WORD = re.compile(r"(?!0x)[\w-]{1,63}", re.IGNORECASE)
_MISTYPED_WALLET = re.compile(r"(?:0x|eip155:)[^.]*", re.IGNORECASE)
_ANSWERS = {"1": "true", "yes": "true", "0": "false", "no": "false"}


class Sought(Enum):
    RECEIPT = auto()
    ID = auto()
    INDEX = auto()
    OPERATOR = auto()
    # A part of an operator's address.
    WORD = auto()
    PATH = auto()


def _operator_of(text: str) -> str:
    """A host needs no https:// before it."""
    if _WORD.fullmatch(text):
        raise ValueError(gettext("it is not whole. To find an operator by a word, use Search"))
    is_wallet = is_payer(text) or evm_account(text) or _MISTYPED_WALLET.fullmatch(text)
    return operator_or_payer(text if is_wallet or "://" in text else f"https://{text}")


def _path_of(text: str) -> str:
    return "/" + re.split("[?#]", text)[0].removeprefix("/")


def _start_of(day: date | None) -> int | None:
    zone = timezone.get_current_timezone()
    return None if day is None else int(datetime.combine(day, time.min, zone).timestamp())


class _YesOrNoField(forms.ChoiceField):
    def to_python(self, value: Any) -> str:
        text = str(value or "").lower()
        return _ANSWERS.get(text, text)

    prepare_value = to_python


class _DayField(forms.DateField):
    widget = forms.DateInput({"type": "date"})


class ReceiptSearch(forms.Form):
    q = forms.CharField(label=_("Search"), required=False, max_length=MAX_SEARCH_LENGTH)
    operator = AddressField(_operator_of, label=_("Operator or payer"), required=False)
    purpose = forms.ChoiceField(
        label=_("Purpose"), required=False, choices=[("", _("Any")), *labels.PURPOSES.items()]
    )
    path = forms.CharField(label=_("Path starts with"), required=False, max_length=MAX_PATH_LENGTH)
    since = _DayField(label=_("From"), required=False)
    before = _DayField(label=_("Before"), required=False)
    charged = _YesOrNoField(
        label=_("Price"),
        required=False,
        choices=[("", _("Any")), ("true", _("Paid")), ("false", _("Free"))],
    )
    # Where the page starts: going back from `until`, or forward from `after`.
    until = forms.IntegerField(required=False, min_value=0, max_value=MAX_INDEX)
    after = forms.IntegerField(required=False, min_value=0, max_value=MAX_INDEX)

    FILTERS = ("operator", "purpose", "path", "since", "before", "charged")

    def clean_q(self) -> tuple[Sought, str] | None:
        text = self.cleaned_data["q"]
        if not text:
            return None
        if text.startswith("/"):
            return Sought.PATH, text
        if match := _RECEIPT.fullmatch("".join(text.split())):
            return Sought.RECEIPT, match[1]
        if _ID.fullmatch(text):
            return Sought.ID, text.lower()
        if match := _INDEX.fullmatch(text):
            return Sought.INDEX, match[1]
        if _WORD.fullmatch(text):
            return Sought.WORD, text
        try:
            return Sought.OPERATOR, _operator_of(text)
        except ValueError:
            problem = gettext(
                "Give a receipt's number or id, a whole receipt, an operator's https address, "
                "a payer's wallet address, or a path that starts with /."
            )
            raise ValidationError(problem) from None

    def clean_path(self) -> str:
        return _path_of(text) if (text := self.cleaned_data["path"]) else ""

    @property
    def filter_fields(self) -> list[forms.BoundField]:
        return [self[name] for name in self.FILTERS]

    @property
    def filters(self) -> dict[str, str]:
        """The filters that are set, for a link that keeps them."""
        return {name: str(value) for name in self.FILTERS if (value := self.cleaned_data.get(name))}

    @property
    def selection(self) -> Selection:
        data = self.cleaned_data
        return Selection(
            operator=data["operator"] or None,
            purpose=data["purpose"] or None,
            path=data["path"] or None,
            since=_start_of(data["since"]),
            before=_start_of(data["before"]),
            charged=data["charged"] == "true" if data["charged"] else None,
        )
