"""Which paths are only observed, how that may change, and how a change is worded.

Observing a closed path opens it to everyone. So a closed path stays enforced, whether the site or
the path is observed, unless somebody asks for closed paths separately.
"""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from typing import Self

from django.utils.translation import gettext

from ..dialects.globs import covers, overlap
from ..models import Origin, PathRule
from ..protocol.terms import Block, Unsigned
from .notes import about_paths
from .prefixes import add_languages, language_prefixes


@dataclass(frozen=True)
class Mode:
    """What a site observes at one moment. The default is a site with no terms."""

    whole_site: bool = False
    closed_too: bool = False
    paths: frozenset[str] = frozenset()
    closed: frozenset[str] = frozenset()
    # The paths that are observed on their own, whatever the site's mode.
    marked: frozenset[str] = frozenset()
    # Those, and the paths that the site's mode reaches.
    observed: frozenset[str] = frozenset()

    @classmethod
    def of(cls, origin: Origin) -> Self:
        rows = PathRule.objects.filter(origin=origin).values_list("path", "unsigned", "observe")
        paths = frozenset(path for path, _, _ in rows)
        closed = frozenset(path for path, unsigned, _ in rows if unsigned != Unsigned.ALLOW)
        marked = frozenset(path for path, _, observe in rows if observe)
        observed = marked | {path for path in paths if origin.observes(closed=path in closed)}
        return cls(origin.observe, origin.observes(closed=True), paths, closed, marked, observed)

    @property
    def kept_closed(self) -> frozenset[str]:
        return self.closed - self.observed

    @property
    def opened(self) -> frozenset[str]:
        return self.closed & self.observed


def set_observing(origin: Origin, observe: bool, *, closed_too: bool | None = None) -> None:
    """Set a site's mode. Call it inside `publish`, before the rules are changed.

    Unless `closed_too` says otherwise, a site that is already observed keeps its choice, and one
    that has yet to enforce anything, and so has nothing to open, is observed whole.
    """
    if closed_too is None:
        closed_too = origin.observe_closed if origin.observe else _is_fresh(origin)
    origin.observe, origin.observe_closed = observe, observe and closed_too


def _is_fresh(origin: Origin) -> bool:
    if origin.revision_id:
        return not PathRule.objects.filter(origin=origin).exists()
    # Until a site has terms of its own, those of the first site hold at its address.
    first = Origin.objects.exclude(revision=None).first()
    return not (first and Mode.of(first).kept_closed)


def keep_observed(
    origin: Origin, blocks: Iterable[Block], earlier: Collection[str] = ()
) -> tuple[list[Block], set[str]]:
    """Mark the blocks that are to replace the typed rules. Also return the paths that lose a mark.

    A path keeps its mode, and one that comes back is observed if it is in `earlier`. A closed
    block is observed only if its path is already both closed and observed, as somebody chose.
    """
    typed = PathRule.objects.filter(origin=origin.pk or 0, source="")
    marked = dict(typed.filter(observe=True).values_list("path", "unsigned"))
    wanted = marked.keys() | set(earlier).difference(typed.values_list("path", flat=True))
    opened = {path for path, unsigned in marked.items() if unsigned != Unsigned.ALLOW}
    kept = [
        replace(block, observed=block.path in (opened if block.is_closed else wanted))
        for block in blocks
    ]
    return kept, {block.path for block in kept if block.path in wanted and not block.observed}


def closed_above(origin: Origin, path: str, blocks: Iterable[Block]) -> list[str]:
    """Return the enforced closed paths among `blocks` that would lose pages to a new `path`."""
    languages = language_prefixes()
    shorter = [
        each
        for each in add_languages([replace(b, section=b.path) for b in blocks], languages)
        if len(each.path) < len(path) and overlap(each.path, path)
    ]
    # A path that matches all of the new one's pages has already taken them from shorter ones.
    floor = max((len(each.path) for each in shorter if covers(each.path, path)), default=0)
    found = {
        each.section
        for each in shorter
        if each.is_closed and not each.observed and len(each.path) >= floor
    }
    return [] if origin.observes(closed=True) else sorted(found)


def describe_change(before: Mode, after: Mode) -> list[str]:
    """Return a sentence, with no full stop, for each way in which the mode has changed."""
    site = _site_change(before, after)
    started = after.marked - before.marked
    enforced = before.marked & (after.paths - after.observed)
    if not site:
        # On an observed site, closing or opening a path changes that path's mode.
        started |= (after.observed - before.observed) & before.paths
        if after.whole_site:
            enforced |= after.kept_closed - before.kept_closed
    unmarked = before.marked - after.marked - enforced
    return site + about_paths(
        (gettext("Started observing %s"), started),
        (gettext("Started enforcing %s"), enforced),
        (gettext("Stopped observing %s"), unmarked - after.paths),
        (gettext("Left %s to be observed with the whole site"), unmarked & after.paths),
        (gettext("Closed paths now open to everyone: %s"), after.opened - before.opened),
    )


def _site_change(before: Mode, after: Mode) -> list[str]:
    if before.whole_site != after.whole_site:
        if after.whole_site:
            return [gettext("Started observing the whole site")]
        return [gettext("Started enforcing the terms")]
    if before.closed_too != after.closed_too:
        if after.closed_too:
            return [gettext("Started observing closed paths too")]
        return [gettext("Started enforcing closed paths")]
    return []


def describe_mode(origin: Origin) -> list[str]:
    """Return sentences that say what a site does not enforce: none, if it enforces everything."""
    mode, site = Mode.of(origin), {"site": origin}
    if not mode.whole_site:
        text = gettext("Nothing is refused or charged under %s, unless a longer path applies.")
        sentences = about_paths((text, mode.marked))
    elif mode.kept_closed:
        text = gettext("Nothing is refused or charged on %(site)s, except on closed paths.")
        kept = gettext("These stay closed and enforced: %s."), mode.kept_closed
        sentences = [text % site, *about_paths(kept)]
    else:
        sentences = [gettext("Nothing is refused or charged on %(site)s.") % site]
    opened = gettext("These closed paths are open to everyone: %s."), mode.opened
    return sentences + about_paths(opened)
