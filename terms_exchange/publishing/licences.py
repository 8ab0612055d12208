"""A site's licence, as editors and imports choose it."""

from django.utils.translation import gettext

from ..models import Licence, Origin
from ..protocol import licences
from ..protocol.terms import Terms
from ..protocol.terms_txt import Mistake, TermsError


def set_licence(origin: Origin, source: bytes | str) -> None:
    """Choose the licence, or none with a blank text. Call it in an edit that `publish` runs."""
    origin.licence = None
    if text := licences.normalize(source):
        origin.licence, _ = Licence.objects.get_or_create(
            id=licences.id_of(text), defaults={"text": text}
        )


def licence_after_import(origin: Origin, terms: Terms) -> str:
    """Return the id of the licence that the origin has once a file is imported, or "" for none.

    A file holds only a licence's id. So one that names none leaves the licence as it is, and one
    that names a text which is not kept here raises `TermsError`.
    """
    if terms.licence_id and not Licence.objects.filter(pk=terms.licence_id).exists():
        message = (
            f"the Licence line names {terms.licence_id}, and this site does not have that text; "
            "save the text as the licence first (terms_import takes it with --licence), "
            "or remove the line"
        )
        raise TermsError(Mistake(None, message))
    return terms.licence_id or origin.licence_id or ""


def text_of(licence_id: str | None) -> str:
    texts = Licence.objects.values_list("text", flat=True)
    return texts.get(pk=licence_id) if licence_id else ""


def describe_licence_change(before: str | None, after: str | None) -> str:
    if before == after:
        return ""
    if not after:
        return gettext("Removed the licence")
    return gettext("Changed the licence") if before else gettext("Added a licence")
