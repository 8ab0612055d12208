"""The passages in which two licences differ."""

from difflib import SequenceMatcher
from typing import NamedTuple

# Matching takes quadratic time or worse. A longer change is shown as one passage.
MAX_MATCHED_LINES = 500


class Passage(NamedTuple):
    # Where it starts in the later text.
    line: int
    before: str
    after: str


def compare(before: str, after: str) -> list[Passage]:
    old, new = before.splitlines(), after.splitlines()
    start = _equal_lines(old, new)
    old, new = old[start:], new[start:]
    end = _equal_lines(old[::-1], new[::-1])
    old, new = old[: len(old) - end], new[: len(new) - end]
    if max(len(old), len(new)) > MAX_MATCHED_LINES:
        return [Passage(start + 1, "\n".join(old), "\n".join(new))]
    return [
        Passage(
            start + new_from + 1, "\n".join(old[old_from:old_to]), "\n".join(new[new_from:new_to])
        )
        for kind, old_from, old_to, new_from, new_to in SequenceMatcher(
            None, old, new
        ).get_opcodes()
        if kind != "equal"
    ]


def _equal_lines(old: list[str], new: list[str]) -> int:
    """Count the lines with which both start."""
    pairs = enumerate(zip(old, new, strict=False))
    return next((count for count, (a, b) in pairs if a != b), min(len(old), len(new)))
