"""Rules that govern no page."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from urllib.parse import unquote

from django.utils.translation import gettext

from ...dialects.globs import head_of
from ...protocol.paths import Matcher, encode_path
from ...protocol.terms import Block
from ...publishing.prefixes import add_languages, language_of
from .adapter import Adapter, registered
from .finding import Finding, Remedy, tightened
from .generating import attached_keys
from .inherited import inherited_terms
from .layout import remainders, slashed
from .references import PageRef
from .routes import routes
from .survey import Survey


def dead_attachments(surveys: Sequence[Survey], adapter: Adapter) -> Iterator[Finding]:
    in_use = {key for survey in surveys for each in survey.live for key in each.keys}
    for key in sorted(attached_keys() - in_use):
        # The rule of a page that no longer exists has no effect, and nowhere to be shown.
        if label := adapter.label(key):
            problem = gettext("The terms attached to this page govern no live page.")
            advice = gettext("Publish the page, or remove its terms.")
            origin, pages = surveys[0].origin, (PageRef(key),)
            yield Finding(origin, label.title, problem, advice, remedy=Remedy.DETACH, pages=pages)


class DeadPaths:
    """One origin's typed paths that match no page and no route."""

    def __init__(self, survey: Survey) -> None:
        self._survey = survey
        self._languages = survey.languages
        self._adapter = registered()

    def findings(self) -> Iterator[Finding]:
        # Observed or outranked, a rule that matches a page is not dead, so each is asked alone.
        for block in self._survey.typed:
            if block.path == "/" or self._first_page(block) or self._is_routed(block):
                continue
            dead = Finding(
                self._survey.origin,
                block.path,
                gettext("This rule matches no page."),
                gettext("If its pages have moved, give them its terms before you remove it."),
                remedy=Remedy.REMOVE_RULE,
                rules=(self._survey.typed_rule_of(block),),
            )
            yield self._following_its_pages(dead, block) or dead

    def _first_page(self, block: Block) -> str | None:
        spellings = add_languages([block], self._languages)
        matcher, paths = Matcher(spellings), self._sorted_paths
        for head, _ in map(_split, spellings):
            position = bisect_left(paths, head)
            while position < len(paths) and paths[position].startswith(head):
                if matcher.match(paths[position]):
                    return paths[position]
                position += 1
        return None

    def _is_routed(self, block: Block) -> bool:
        head, _ = _split(block)
        spellings = {head, self._bare(head), *(language + head for language in self._languages)}
        return any(
            remainders(pattern, each)
            for pattern, prefix in self._routes
            for each in spellings
            if each.startswith(prefix) or prefix.startswith(each)
        )

    def _following_its_pages(self, dead: Finding, block: Block) -> Finding | None:
        head, tail = _split(block)
        for path in self._moves.get(slashed(self._bare(head)), ()):
            moved = replace(
                block, path=encode_path(language_of(head, self._languages) + path) + tail
            )
            if (address := self._first_page(moved)) is None:
                continue
            current = self._survey.terms_at(address)
            if (fix := tightened(current, [block])) is None:
                continue
            # It replaced a typed "/" at its old path too.
            is_default = current and current.path == "/" and current in self._survey.typed
            fix = moved if is_default else replace(fix, path=moved.path)
            page = self._survey.page_of(self._keys[address], address)
            is_section = tail in ("", "*") and self._bare(address) == path
            if is_section:
                advice = gettext("Its pages have moved. Attach its terms to them, in its place:")
                fix, remedy = self._for_each_address(page.key, fix), Remedy.ATTACH
            else:
                advice = gettext("Its pages have moved. Move the rule with them:")
                remedy = Remedy.MOVE_RULE
            return dead._replace(advice=advice, fix=fix, remedy=remedy, pages=(page,))
        return None

    def _for_each_address(self, key: str, block: Block) -> Block:
        """Attached terms also hold in the page's other languages and sites, and must ease none."""
        inherited = self._adapter and inherited_terms(key, self._adapter)
        if not inherited or inherited.is_default:
            return block
        return replace(tightened(inherited.block, [block]) or inherited.block, path=block.path)

    def _bare(self, path: str) -> str:
        return path.removeprefix(language_of(path, self._languages))

    @cached_property
    def _sorted_paths(self) -> list[str]:
        return sorted(self._survey.paths)

    @cached_property
    def _keys(self) -> dict[str, str]:
        survey = self._survey
        return {path: each.page for each in survey.live for path in survey.spellings(each.path)}

    @cached_property
    def _moves(self) -> dict[str, list[str]]:
        """Leave out the language, since a redirect is made in one and a rule may hold in all."""
        moves = defaultdict(list)
        for site in self._survey.sites:
            for old, new in self._adapter.moves(site) if self._adapter else ():
                moves[self._bare(slashed(old))].append(self._bare(new))
        return moves

    @cached_property
    def _routes(self) -> set[tuple[str, str]]:
        """Return a pattern and its fixed beginning for each thing that is served and is no page."""
        adapter = self._adapter
        found = {each.path for each in routes() if not (adapter and adapter.serves_pages(each))}
        if adapter:
            found |= {f"{path}*" for site in self._survey.sites for path in adapter.routers(site)}
        return {(pattern, pattern.partition("*")[0]) for pattern in found}


def _split(block: Block) -> tuple[str, str]:
    """Return a path's fixed beginning, decoded, and the rest of it."""
    head = head_of(block.path)
    return unquote(head), block.path[len(head) :]
