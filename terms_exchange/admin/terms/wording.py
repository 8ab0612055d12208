"""Rules, warnings and differences in plain words."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from django.utils.translation import gettext_lazy as _

from ...protocol.advice import Advice
from ...protocol.terms import Action, Block, Purpose, Rule
from ...publishing.labels import conditions_of
from .. import labels

NOT_STATED = _("Not stated")
READERS = _("Readers and unidentified crawlers")
WAYS_TO_PAY = _("Ways to pay")

WARNINGS = {
    Advice.READERS_LOCKED_OUT: _("Readers who are not logged in cannot see these pages."),
    Advice.SEARCH_LOCKED_OUT: _("Search engines are turned away, and may drop these pages."),
    Advice.OPEN_TO_ANY_KEY: _("Any crawler that signs its requests can read these pages for free."),
}

_TONES = {Action.ALLOW: "good", Action.CHARGE: "warning", Action.DENY: "bad"}


class Summary(NamedTuple):
    headline: Any
    tone: str = ""
    conditions: Sequence[Any] = ()

    def __str__(self) -> str:
        return ", ".join(map(str, (self.headline, *self.conditions)))


def summarize(rule: Rule | None) -> Summary:
    if rule is None:
        return Summary(NOT_STATED)
    headline = rule.price or labels.ACTIONS[rule.action]
    return Summary(headline, _TONES[rule.action], conditions_of(rule))


def describe(block: Block | None) -> dict[str, tuple[Any, str]]:
    """Return the label and the words for each line of a block."""
    if block is None:
        return {}
    lines: dict[str, tuple[Any, str]] = {
        "unsigned": (READERS, str(labels.UNSIGNED_RULES[block.unsigned]))
    }
    for purpose in Purpose:
        lines[purpose] = labels.PURPOSES[purpose], str(summarize(block.rules.get(purpose)))
    return lines


def describe_payments(payments: Sequence[Sequence[Any]]) -> str:
    return ", ".join(f"{method.capitalize()}: {url}" for method, url in payments)
