"""What differs between two revisions. Their text is compared first, and only that part parsed."""

from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple, Self

from ..protocol import terms_txt
from ..protocol.terms import Block, PaymentLink, Terms

_EMPTY = terms_txt.write(Terms())


def comparable(text: str) -> str:
    """Return a revision's text without the one option that changes nothing once published.

    Revisions are never rewritten, so an older one can lack it and still say the same.
    """
    return text.replace(f" {terms_txt.ANY_OPERATOR}", "")


class Outline(NamedTuple):
    """Text as `terms_txt.write` gives it, cut at each path."""

    payments: tuple[PaymentLink, ...]
    licence_id: str
    sections: dict[str, str]

    @classmethod
    def of(cls, text: str) -> Self:
        head, *sections = comparable(text or _EMPTY).rstrip("\n").split("\n\nPath: ")
        by_path = {section.partition("\n")[0]: section for section in sections}
        terms = terms_txt.parse(head)
        return cls(terms.payments, terms.licence_id, by_path)

    def block(self, path: str) -> Block | None:
        section = self.sections.get(path)
        if section is None:
            return None
        block = _parse_lines(section[len(path) :])
        return Block(path, block.unsigned, block.rules)

    def taking(self, paths: Iterable[str], source: "Outline") -> Self:
        """Return this outline, with `paths` as `source` has them or lacks them."""
        sections = dict(self.sections)
        for path in paths:
            if path in source.sections:
                sections[path] = source.sections[path]
            else:
                sections.pop(path, None)
        return self._replace(sections=sections)


# Large terms repeat a few blocks thousands of times.
@lru_cache(maxsize=256)
def _parse_lines(lines: str) -> Block:
    return terms_txt.parse(f"{_EMPTY}Path: /{lines}").blocks[0]


def changed_paths(before: Outline, after: Outline) -> list[str]:
    return sorted({path for path, _ in before.sections.items() ^ after.sections.items()})
