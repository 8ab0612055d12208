"""Wording for what a publication did, in the history and wherever it is reported."""

from collections.abc import Sequence

from django.utils.translation import gettext

NAMED = 10


def some_of(names: Sequence[str]) -> str:
    """List the first few of `names`, and count the rest."""
    listed = ", ".join(names[:NAMED])
    if len(names) <= NAMED:
        return listed
    return gettext("%(names)s and %(number)d more") % {
        "names": listed,
        "number": len(names) - NAMED,
    }
