"""Pages that are served at a second address, under weaker terms than at the first.

Attached terms follow a page by themselves. A typed path does not, and neither kind follows text
into a copy, or into a translation that lies in another section.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from django.utils.translation import gettext

from ...protocol.terms import Block
from .adapter import Adapter, Placement
from .finding import Finding, tightened
from .generating import attached_blocks
from .hosts import by_address
from .layout import NOTHING_STATED, combine, is_same, pattern_of, slashed, upwards
from .references import PageRef, RuleRef
from .survey import Survey


class _Source(NamedTuple):
    """Terms that a page has at one of its addresses."""

    block: Block
    address: str
    # The page that they are attached to, or the typed rule.
    owner: PageRef | RuleRef
    # A typed "/", which any other rule replaces.
    is_default: bool = False


# By a PageRule's key, or by an origin and a typed path.
_Sources = dict[object, _Source]


class _Need(NamedTuple):
    """The terms that one address should have."""

    block: Block
    is_live: bool
    page: PageRef
    # Where its text has stricter terms, if anywhere.
    governed_at: _Source | None
    # The length of the typed path that decides here now.
    typed_length: int
    # Whether no rule names its text, at any address.
    is_unruled: bool
    # Whether it is a governed page itself, in another language or site, and not an alias or a copy.
    is_section: bool


class OtherAddresses:
    def __init__(self, surveys: Sequence[Survey], adapter: Adapter) -> None:
        self._adapter = adapter
        self._originals: dict[str, set[str]] = defaultdict(set)
        for page, original in adapter.originals():
            self._originals[page].add(original)
        self._live: dict[str, _Sources] = defaultdict(dict)
        self._drafts: dict[str, _Sources] = defaultdict(dict)
        rules = attached_blocks()
        for survey in surveys:
            for site, placements in survey.sites.items():
                url = site.url if len(surveys) > 1 or len(survey.sites) > 1 else ""
                for each in (*placements, *adapter.displaced(site)):
                    sources = (self._live if each.live else self._drafts)[each.page]
                    for key in each.keys:
                        if key not in sources:
                            owner = survey.page_of(key, each.path)
                            sources[key] = _Source(rules[key], url + each.path, owner)
                    for path in survey.spellings(each.path):
                        typed = survey.typed_matcher.match(path)
                        if typed and not (typed.path == "/" and each.keys):
                            source = _Source(
                                typed, url + path, survey.typed_rule_of(typed), typed.path == "/"
                            )
                            sources.setdefault((survey.origin.pk, typed.path), source)

    def findings(self, survey: Survey) -> Iterator[Finding]:
        problem = gettext("This address serves text that is governed at %(address)s.")
        for new_site, sites in by_address(list(survey.sites), list(self._adapter.sites())).items():
            needs = self._needs(survey, (each for site in sites for each in survey.sites[site]))
            for path, (fix, *exceptions) in _sections(needs):
                source = needs[path].governed_at
                assert source
                owners = dict.fromkeys((needs[path].page, source.owner))
                yield Finding(
                    survey.origin,
                    path,
                    problem % {"address": source.address},
                    gettext("Attach the terms to the page, so that they follow it, or add:"),
                    fix,
                    tuple(exceptions),
                    new_site,
                    pages=tuple(each for each in owners if isinstance(each, PageRef)),
                    rules=tuple(each for each in owners if isinstance(each, RuleRef)),
                )

    def _needs(self, survey: Survey, placements: Iterable[Placement]) -> dict[str, _Need]:
        live: dict[str, list[Placement]] = defaultdict(list)
        drafts: dict[str, list[Placement]] = defaultdict(list)
        for each in placements:
            (live if each.live else drafts)[slashed(each.path)].append(each)
        # A draft's path can stand for the live pages below it.
        above = {each for path in live for each in upwards(path)} if drafts else ()
        by_path = {path: pages for path, pages in drafts.items() if path in above} | live
        known: dict[object, tuple[Block, object]] = {}
        return {path: self._need(survey, path, pages, known) for path, pages in by_path.items()}

    def _need(
        self,
        survey: Survey,
        path: str,
        placed: list[Placement],
        known: dict[object, tuple[Block, object]],
    ) -> _Need:
        pages, is_live = {each.page for each in placed}, placed[0].live
        keys = {key for each in placed for key in each.keys}
        sources = self._sources(self._with_originals(pages), is_live)
        ruled = {name: source for name, source in sources.items() if not source.is_default}
        typed, current = survey.typed_matcher.match(path), survey.terms_at(path)
        has_default = not keys and (typed is None or typed.path == "/")
        # Its own attached terms are in force already, or else another finding says so.
        others = {name: ruled[name] for name in ruled if name not in keys}
        others = others or (sources if has_default else {})

        # All the pages of a section ask the same question.
        replaces = bool(has_default and ruled and path != "/")
        question = _identity(current), frozenset(others), replaces
        if question not in known:
            known[question] = _wanted(current, others, replaces=replaces)
        block, stricter = known[question]

        pattern = pattern_of(path)
        if ruled and all(each.block.path.endswith("$") for each in ruled.values()):
            pattern += "$"
        if typed and len(typed.path) > len(pattern):
            pattern = typed.path
        own = self._sources(pages, is_live).values()
        return _Need(
            replace(block, path=pattern),
            is_live,
            survey.page_of(min(pages), path),
            others[stricter] if stricter else None,
            typed_length=len(typed.path) if typed else 0,
            is_unruled=not ruled,
            is_section=len(pages) == 1 and any(not each.is_default for each in own),
        )

    def _sources(self, pages: Iterable[str], is_live: bool) -> _Sources:
        found: _Sources = {}
        for page in pages:
            found |= self._live[page] if is_live else self._drafts[page] | self._live[page]
        return found

    def _with_originals(self, pages: Iterable[str]) -> set[str]:
        found, waiting = set(), set(pages)
        while waiting:
            found.add(page := waiting.pop())
            waiting |= self._originals.get(page, set()) - found
        return found


def _identity(block: Block | None) -> object:
    # Not its path, since a tie between two paths yields a block of its own under one of them.
    return block and (block.unsigned, frozenset(block.rules.items()), block.observed)


def _wanted(current: Block | None, sources: _Sources, *, replaces: bool) -> tuple[Block, object]:
    """Return the terms for an address, and the name of a source that is stricter than `current`."""
    blocks = [each.block for each in sources.values()]
    fix = tightened(current, blocks)
    stricter = (name for name in sources if fix and tightened(current, [sources[name].block]))
    return combine(blocks) if replaces else fix or current or NOTHING_STATED, next(stricter, None)


def _sections(needs: dict[str, _Need]) -> Iterator[tuple[str, list[Block]]]:
    """Yield the top of each run of pages that need stricter terms, with the blocks for them all."""
    paths = sorted(needs)
    position = 0
    while position < len(paths):
        top = paths[position]
        need, position = needs[top], position + 1
        if not need.governed_at:
            continue
        # "0" is the character after "/".
        end = bisect_left(paths, top[:-1] + "0")
        below = paths[position:end]
        weak = sum(needs[path].is_live and bool(needs[path].governed_at) for path in (top, *below))
        exceptions = _exceptions(top, below, needs)
        spared = sum(not needs[path].governed_at for path in exceptions)
        if weak and spared <= weak and not need.block.path.endswith("$"):
            blocks = {needs[path].block.path: needs[path].block for path in (top, *exceptions)}
            yield top, list(blocks.values())
            position = end
        elif need.is_live:
            yield top, [replace(need.block, path=need.block.path.removesuffix("$") + "$")]


def _exceptions(top: str, below: Iterable[str], needs: dict[str, _Need]) -> list[str]:
    """Return the paths that a rule at `top` would leave too weak, or would govern wrongly."""
    in_force = {top: needs[top].block}
    found = []
    for path in below:
        need = needs[path]
        inherited = next(in_force[each] for each in upwards(path) if each in in_force)
        if need.typed_length > len(inherited.path):
            is_exception = bool(need.governed_at)
        else:
            # A page that only this language of a section has belongs to the section all the same.
            belongs = need.is_unruled and needs[top].is_section
            is_exception = not (belongs or is_same(need.block, inherited))
        if is_exception:
            found.append(path)
            if not need.block.path.endswith("$"):
                in_force[path] = need.block
    return found
