"""What a finding or a form points to: a page, or the rule for a path."""

from collections.abc import Container, Sequence
from typing import NamedTuple

from ...models import Origin
from ...protocol.terms import Block
from ...publishing.prefixes import language_of


class PageRef(NamedTuple):
    key: str
    language: str = ""


class RuleRef(NamedTuple):
    origin: Origin
    # As `PathRule.path` has it.
    path: str


def page_at(key: str, path: str, languages: Sequence[str]) -> PageRef:
    return PageRef(key, language_of(path, languages).removeprefix("/"))


def rule_of(
    origin: Origin, block: Block, stored: Container[str], languages: Sequence[str]
) -> RuleRef:
    """Return the row behind a block, which may be the repeat of a `stored` path in a language."""
    path = block.path
    return RuleRef(
        origin, path if path in stored else path.removeprefix(language_of(path, languages))
    )
