"""The terms that a page has before an editor chooses any for it, and where they come from."""

from collections.abc import Iterator
from typing import NamedTuple

from ...models import Origin
from ...protocol.paths import Matcher
from ...protocol.terms import Block
from ...publishing.prefixes import add_languages, language_prefixes
from ...publishing.rules import typed_blocks
from .adapter import Adapter, Placement
from .generating import attached_blocks, placements_under
from .layout import blocks_for, claim, combine, is_same, shared_languages, states_nothing
from .references import RuleRef, rule_of


class Inherited(NamedTuple):
    block: Block
    # The keys of the attached rules that went into it.
    keys: frozenset[str] = frozenset()
    # The typed paths that did.
    typed: frozenset[RuleRef] = frozenset()
    # Whether it comes from a typed "/" alone.
    is_default: bool = False


def inherited_terms(key: str, adapter: Adapter) -> Inherited | None:
    """Return the strictest terms among a page's addresses, or None if it has none anywhere."""
    placed = {origin: list(placements_under(origin, adapter)) for origin in Origin.objects.all()}
    with_address = {each.page for placements in placed.values() for each in placements}
    rules = attached_blocks()
    if key not in with_address:
        # It has never been published, and will have what the page above it has.
        above = adapter.inherited_from(key, with_address | rules.keys())
        if above in rules and above not in with_address:
            return Inherited(rules[above], frozenset([above]))
        key = above or key
    found = [
        each
        for origin, placements in placed.items()
        for each in _at_addresses(key, origin, placements, rules)
    ]
    # A language or site that a typed path misses must not turn its price into a refusal.
    found = [each for each in found if not each.is_default] or found
    if not found:
        return None
    return Inherited(
        combine([each.block for each in found]),
        frozenset(key for each in found for key in each.keys),
        frozenset(path for each in found for path in each.typed),
        all(each.is_default for each in found),
    )


def _at_addresses(
    key: str, origin: Origin, placements: list[Placement], rules: dict[str, Block]
) -> Iterator[Inherited]:
    own = [each for each in placements if each.page == key]
    # A draft has no blocks yet, so they are worked out as if it were live.
    own = [each for each in own if each.live] or [each._replace(live=True) for each in own]
    if not own:
        return
    languages, typed = language_prefixes(), typed_blocks(origin)
    generated = blocks_for(claim([*placements, *own], languages), rules, typed, languages)
    typed_matcher = Matcher(add_languages(typed, languages))
    matcher = Matcher(add_languages([*typed, *generated], languages))
    stored = {block.path for block in typed}
    prefixes = ("", *shared_languages(placements, languages))
    for path, keys in ((prefix + each.path, each.keys) for each in own for prefix in prefixes):
        block, covering = matcher.match(path), typed_matcher.match(path)
        if block is None or (states_nothing(block) and not (keys or covering)):
            continue
        is_default = covering is not None and covering.path == "/"
        # A section's terms replace a typed "/", except at the home page, which shares its path.
        if is_default and keys and is_same(block, combine([rules[each] for each in keys])):
            covering = None
        names = frozenset([rule_of(origin, covering, stored, languages)] if covering else [])
        yield Inherited(block, keys, names, is_default and not keys)
