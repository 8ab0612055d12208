"""The pages that are served under one origin, and the terms that they have there."""

from collections.abc import Iterable
from functools import cached_property

from ...models import Origin
from ...protocol.paths import Matcher
from ...protocol.terms import Block
from ...publishing.prefixes import add_languages, language_prefixes
from ...publishing.rules import read_blocks, typed_blocks
from .adapter import CmsSite, Placement, registered
from .generating import attached_keys
from .hosts import sites_under
from .layout import shared_languages, states_nothing
from .references import PageRef, RuleRef, page_at, rule_of


class Survey:
    def __init__(self, origin: Origin) -> None:
        self.origin = origin
        self.languages = language_prefixes()
        self.typed = typed_blocks(origin)
        self._typed_paths = {block.path for block in self.typed}
        self.typed_matcher = Matcher(add_languages(self.typed, self.languages))
        blocks = read_blocks(origin.path_rules.all())
        self._stored_paths = {block.path for block in blocks}
        self.matcher = Matcher(add_languages(blocks, self.languages))
        self.sites: dict[CmsSite, list[Placement]] = {}
        if adapter := registered():
            attached = attached_keys()
            for site in sites_under(origin, list(adapter.sites())):
                self.sites[site] = list(adapter.placements(site, attached))
        self.live = [each for site in self.sites.values() for each in site if each.live]
        self._shared_languages = shared_languages(self.live, self.languages)

    @cached_property
    def paths(self) -> set[str]:
        return {path for each in self.live for path in self.spellings(each.path)}

    def spellings(self, path: str) -> list[str]:
        return [path, *(language + path for language in self._shared_languages)]

    def rule_of(self, block: Block) -> RuleRef:
        return rule_of(self.origin, block, self._stored_paths, self.languages)

    def typed_rule_of(self, block: Block) -> RuleRef:
        """For a block of `typed_matcher`, at whose path a generated one may stand."""
        return rule_of(self.origin, block, self._typed_paths, self.languages)

    def page_of(self, key: str, path: str) -> PageRef:
        return page_at(key, path, self.languages)

    def terms_at(self, path: str) -> Block | None:
        """Return None also where a generated block only keeps a section's terms off the page."""
        block = self.matcher.match(path)
        return None if states_nothing(block) and not self.typed_matcher.match(path) else block

    def blocks_of(self, paths: Iterable[str]) -> list[Block | None]:
        """Return each block that governs one of `paths`, and None for those that state nothing."""
        blocks = {block and block.path: block for block in map(self.matcher.match, paths)}
        return [None if states_nothing(block) else block for block in blocks.values()]
