"""Plain words for what terms say. Each mapping also answers to the keyword as a string."""

from typing import TYPE_CHECKING

from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from ..protocol.terms import Action, Purpose, Rule, Unsigned, Use

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise

Labels = dict[str, "StrOrPromise"]

PURPOSES: Labels = {
    Purpose.SEARCH: _("Search"),
    Purpose.AGENT: _("AI assistants"),
    Purpose.TRAIN_AI: _("AI training"),
    Purpose.ARCHIVE: _("Archiving"),
    Purpose.RESEARCH: _("Research"),
}

ACTIONS: Labels = {
    Action.ALLOW: _("Free"),
    Action.CHARGE: _("Paid"),
    Action.DENY: _("Refused"),
}

USES: Labels = {
    Use.IMMEDIATE: _("Use once"),
    Use.REFERENCE: _("Quote and link"),
    Use.FULL: _("Any use"),
}

UNSIGNED_RULES: Labels = {
    Unsigned.ALLOW: _("Open to all"),
    Unsigned.CHALLENGE: _("Log in or identify"),
    Unsigned.DENY: _("Closed"),
}


def conditions_of(rule: Rule) -> list[str]:
    conditions = [] if rule.use is Use.FULL else [str(USES[rule.use])]
    conditions += [gettext("For subscribers: %s") % scope for scope in sorted(rule.scopes)]
    if rule.approved_only:
        conditions.append(gettext("Approved operators only"))
    return conditions
