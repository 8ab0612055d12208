"""Pages that were made from another: copies, and aliases that have become ordinary pages."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import wraps
from typing import Any, NamedTuple

from django.contrib.contenttypes.models import ContentType
from django.db import models, router, transaction
from django.db.models import Q
from wagtail.actions.copy_page import CopyPageAction
from wagtail.fields import StreamField
from wagtail.models import PageLogEntry

from ...models.base import on_primary
from ..pages.generating import attached_keys, pass_on, regenerate
from ..pages.layout import combine
from ..pages.models import PageRule
from . import tree
from .tree import BATCH_SIZE, Originals, Page, Rules, key_of, pages, upwards


class _Text(NamedTuple):
    key: str
    content_type: int
    digest: int


def install() -> None:
    """Wrap the action: its hook is only for the admin, and comes once the copy is live."""
    execute = CopyPageAction.execute

    @wraps(execute)
    def copy_with_rules(action: Any, /, *args: Any, **kwargs: Any) -> Any:
        if not (action.page.pk and PageRule.objects.exists()):
            return execute(action, *args, **kwargs)
        with transaction.atomic(router.db_for_write(Page)):
            copy = execute(action, *args, **kwargs)
            if _copy_terms(action.page, copy):
                regenerate()
            return copy

    CopyPageAction.execute = copy_with_rules


def keep_terms(aliases: Q, deleted: Collection[str] = ()) -> None:
    """Give aliases that are about to lose their originals the terms that they have through them.

    Nothing is kept for the pages at the positions in `deleted`.
    """
    if PageRule.objects.exists() and pages().exclude(alias_of=None).filter(aliases).exists():
        _make_up_for(tree.originals(), tree.originals(~aliases), deleted)


def _copy_terms(original: Any, copy: Any) -> bool:
    """Copy the pages' rules, and treat each copy of an alias as an alias that was converted."""
    rules = {rule.key: rule for rule in PageRule.objects.all()}
    as_aliases, has_copied = {}, False
    sources = _by_slugs(original)
    for slugs, (position, key) in _by_slugs(copy).items():
        source, source_key = sources.get(slugs, ("", ""))
        # A translation shares its original's key, and so has its rule already.
        if source_key in rules and source_key != key:
            pass_on([source_key], key, is_kept=rules[source_key].is_kept)
            has_copied = True
        if originals := tree.originals_of(source):
            as_aliases[position] = originals
    shown = tree.originals() if as_aliases else {}
    return _make_up_for(shown | as_aliases, shown) or has_copied


def _make_up_for(before: Originals, after: Originals, deleted: Collection[str] = ()) -> bool:
    """Write the rules that give each page, with the aliases of `after`, its terms of `before`."""
    changed = {position for position in before if before[position] != after.get(position, set())}
    if not changed:
        return False
    rows = {rule.key: rule for rule in PageRule.objects.all()}
    old, new = Rules(rows, before), Rules(rows, after)
    has_written = False
    parents_first = pages().filter(path__gte=min(changed)).order_by("path")
    for position, uuid in parents_first.values_list("path", "translation_key"):
        if position in deleted or changed.isdisjoint(upwards(position)):
            continue
        had, has = old.at(position), new.at(position)
        if had == has or _terms(had) == _terms(has):
            continue
        key = str(uuid)
        # The rule will hold for all its translations. A chosen rule above one goes on holding.
        translations = pages().filter(translation_key=key).values_list("path", flat=True)
        keys = {each for at in translations for each in old.at(at) - {old.nearest(at)}}
        is_chosen = key in rows and not rows[key].is_kept
        pass_on({key, *(keys or had)}, key, is_kept=not is_chosen)
        new, has_written = Rules(attached_keys(), after), True
    return has_written


def _terms(keys: Collection[str]) -> object:
    """Return what some rules come to together, for comparing."""
    if not (rules := list(PageRule.objects.filter(key__in=keys))):
        return None
    block = combine([rule.block for rule in rules])
    return block, block.observed, all(rule.opens_private for rule in rules)


def originals() -> Iterator[tuple[str, str]]:
    """Yield each alias, and each copy that still has its original's text, with that original."""
    aliases = pages().exclude(alias_of=None)
    for alias, original in aliases.values_list("translation_key", "alias_of__translation_key"):
        yield str(alias), str(original)
    actions = "wagtail.copy", "wagtail.create_alias"
    entries = on_primary(PageLogEntry).filter(action__in=actions, page__alias_of=None)
    sources = entries.filter(data__has_key="source").values_list("page", "data")
    made_from = {pk: data["source"]["id"] for pk, data in sources if data["source"]}
    candidates = _candidates(made_from)
    texts = _texts({*made_from}.union(*candidates.values()))
    oldest = {
        group: {texts[pk].digest: pk for pk in sorted(pks & texts.keys(), reverse=True)}
        for group, pks in candidates.items()
    }
    for copy in made_from.keys() & texts.keys():
        key, content_type, digest = texts[copy]
        original = oldest.get((made_from[copy], content_type), {}).get(digest, copy)
        if original < copy:
            yield key, texts[original].key


def _candidates(made_from: dict[int, int]) -> dict[tuple[int, int], set[int]]:
    """Return the pages that a logged source may stand for, by that source and their type.

    Wagtail 8 logs the original as a copy's source. Wagtail 7 logs its parent, and such entries
    outlast an upgrade.
    """
    if not made_from:
        return {}
    rows = list(pages().values_list("pk", "path", "content_type"))
    at = {position: pk for pk, position, _ in rows}
    wanted = {(made_from[pk], content_type) for pk, _, content_type in rows if pk in made_from}
    found = defaultdict(set)
    for pk, position, content_type in rows:
        for source in (pk, at.get(position[: -Page.steplen], 0)):
            if (source, content_type) in wanted:
                found[source, content_type].add(pk)
    return found


def _texts(pks: Collection[int]) -> dict[int, _Text]:
    ordered = sorted(pks)
    return {
        page.pk: _Text(key_of(page), page.content_type_id, hash(_main_text(page)))
        for start in range(0, len(ordered), BATCH_SIZE)
        for page in _specific(ordered[start : start + BATCH_SIZE])
    }


def _specific(pks: Collection[int]) -> Iterator[Any]:
    """Yield what `specific()` would, which reads from a replica whatever its queryset says."""
    rows = pages().filter(pk__in=pks)
    for content_type in on_primary(ContentType).filter(pk__in=rows.values("content_type")):
        model = content_type.model_class() or Page
        yield from on_primary(model).filter(pk__in=pks, content_type=content_type)


def _main_text(page: Any) -> str:
    """Return its longest text field, or else its title. A page is often copied as a template."""
    # Not `url_path`, which differs in every copy.
    editable = (field for field in page._meta.fields if field.editable)
    fields = [field for field in editable if isinstance(field, models.TextField | StreamField)]
    return str(max([page.title, *(field.value_to_string(page) for field in fields)], key=len))


def _by_slugs(top: Any) -> dict[str, tuple[str, str]]:
    """Return the position and key of a page and of each descendant, by the slugs down to it."""
    rows = pages().filter(path__startswith=pages().get(pk=top.pk).path).order_by("path")
    trails: dict[str, str] = {}
    found = {}
    for position, slug, key in rows.values_list("path", "slug", "translation_key"):
        above = trails.get(position[: -Page.steplen])
        trail = trails[position] = "" if above is None else f"{above}{slug}/"
        found[trail] = position, str(key)
    return found
