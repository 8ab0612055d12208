"""Pages that were made from another: copies, and aliases that have become ordinary pages."""

from collections.abc import Iterable, Iterator
from functools import wraps
from typing import Any

from django.db import models, router, transaction
from wagtail.actions.copy_page import CopyPageAction
from wagtail.fields import StreamField
from wagtail.models import PageLogEntry

from ..pages.generating import attached_keys, pass_on, regenerate
from ..pages.layout import combine, is_same
from ..pages.models import PageRule
from .tree import Page, Rules, key_of, pages

_BATCH_SIZE = 500


def install() -> None:
    """Wrap the action: its hook is only for the admin, and comes once the copy is live."""
    execute = CopyPageAction.execute

    @wraps(execute)
    def copy_with_rules(action: Any, /, *args: Any, **kwargs: Any) -> Any:
        original = action.page
        ruled = pages().filter(translation_key__in=attached_keys())
        # A translation shares its original's key, and so has its rule already.
        if not (action.reset_translation_key and original.pk and ruled.exists()):
            return execute(action, *args, **kwargs)
        with transaction.atomic(router.db_for_write(Page)):
            position = pages().get(pk=original.pk).path
            trails = {
                key_of(page): _slugs_below(position, page)
                for page in ruled.filter(path__startswith=position)
            }
            copy = execute(action, *args, **kwargs)
            for key, slugs in trails.items():
                if heir := _descend(copy, slugs):
                    pass_on([key], key_of(heir))
            if trails:
                regenerate()
            return copy

    CopyPageAction.execute = copy_with_rules


def keep_terms(aliases: Iterable[Any]) -> None:
    """Give each alias, which is about to lose its original, the terms that it has through it."""
    for alias in aliases:
        # A rule for a translation would be its original's too. The coverage report names it.
        if key_of(alias) == key_of(alias.alias_of):
            continue
        rules = Rules(attached_keys())
        own, keys = rules.nearest(alias.path), rules.of(alias)
        blocks = {rule.key: rule.block for rule in PageRule.objects.filter(key__in=keys)}
        if blocks and not is_same(combine(list(blocks.values())), blocks.get(own or "")):
            pass_on(keys, key_of(alias))


def originals() -> Iterator[tuple[str, str]]:
    """Yield each alias, and each copy that still has its original's text, with that original."""
    aliases = pages().exclude(alias_of=None)
    for alias, original in aliases.values_list("translation_key", "alias_of__translation_key"):
        yield str(alias), str(original)
    actions = "wagtail.copy", "wagtail.create_alias"
    entries = PageLogEntry.objects.filter(action__in=actions, page__alias_of=None)
    sources = entries.filter(data__has_key="source").values_list("page", "data")
    pairs = [(pk, data["source"]["id"]) for pk, data in sources]
    for start in range(0, len(pairs), _BATCH_SIZE):
        batch = pairs[start : start + _BATCH_SIZE]
        found = pages().filter(pk__in={pk for pair in batch for pk in pair}).specific()
        texts = {page.pk: (key_of(page), _main_text(page)) for page in found}
        for copy, original in ((texts.get(a), texts.get(b)) for a, b in batch):
            if copy and original and copy[1] == original[1]:
                yield copy[0], original[0]


def _main_text(page: Any) -> str:
    """Return its longest text field, or else its title. A page is often copied as a template."""
    # Not `url_path`, which differs in every copy.
    editable = (field for field in page._meta.fields if field.editable)
    fields = [field for field in editable if isinstance(field, models.TextField | StreamField)]
    return str(max([page.title, *(field.value_to_string(page) for field in fields)], key=len))


def _slugs_below(position: str, page: Any) -> list[str]:
    steps = range(len(position) + Page.steplen, len(page.path) + 1, Page.steplen)
    trail = pages().filter(path__in=[page.path[:end] for end in steps]).order_by("depth")
    return list(trail.values_list("slug", flat=True))


def _descend(page: Any, slugs: list[str]) -> Any:
    for slug in slugs:
        page = page and pages().child_of(page).filter(slug=slug).first()
    return page
