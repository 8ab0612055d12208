"""Example addresses: one for each set of pages that a change of patterns can treat differently.

Where the gate's answer changes, the page matches a changed pattern, and perhaps another that
governs it before or after. So there is an example of each changed pattern, and of each way in
which it overlaps another. Wildcards are filled with text that no pattern has.
"""

from bisect import bisect_left
from collections.abc import Collection, Iterator
from itertools import chain, islice
from typing import NamedTuple
from urllib.parse import unquote

from ..dialects.globs import head_of, is_exact, overlap

# From Unicode's private use area.
FILLER = "\U0010fffd"
# Of the overlaps between a pattern with a wildcard and another, in one publication.
MAX_OVERLAPS = 5000
# Two patterns with many wildcards overlap in very many ways.
MAX_STEPS = 2000


class Examples(NamedTuple):
    addresses: list[str]
    # False if there were too many overlaps to try them all.
    are_complete: bool


def examples(changed: Collection[str], before: Collection[str], after: Collection[str]) -> Examples:
    patterns = {*before, *after}
    found, is_complete = {*changed, *_exact_below(changed, patterns)}, True
    for count, pair in enumerate(_rivals(changed, patterns, before, after)):
        if count == MAX_OVERLAPS:
            is_complete = False
            break
        for first in _forms(pair[0]):
            for second in _forms(pair[1]):
                steps = list(islice(_intersect(first, second), MAX_STEPS))
                is_complete &= len(steps) < MAX_STEPS
                found.update(filter(None, steps))
    return Examples(sorted({*chain.from_iterable(map(addresses_of, found))}), is_complete)


def _exact_below(changed: Collection[str], patterns: Collection[str]) -> set[str]:
    """The gate reads /page/ as /page too, so an exact pattern can share its page with another."""
    exact = sorted(each for each in patterns if each[-1] == "$" and is_exact(each))
    heads = {head_of(each).rstrip("/") for each in changed} if exact else ()
    return {each for head in heads for each in _starting_with(head, exact)}


def _rivals(
    changed: Collection[str],
    patterns: Collection[str],
    before: Collection[str],
    after: Collection[str],
) -> Iterator[tuple[str, str]]:
    """Yield the pairs that may govern a page together, or one after the other.

    Without a wildcard, what two patterns share is all of the longer one, which has its own example.
    """
    wild = sorted(each for each in patterns if "*" in each)
    if not wild:
        return
    everything, of_changed = (
        sorted(each for each in group if not is_exact(each)) for group in (patterns, changed)
    )
    for first in wild:
        head, others = head_of(first), everything if first in changed else of_changed
        above = (each for each in others[: bisect_left(others, head)] if _may_precede(each, head))
        for second in chain(above, _starting_with(head, others)):
            shorter, longer = sorted((first, second), key=len)
            always_wins = (
                len(longer) > len(shorter)
                and longer in before
                and longer in after
                and not longer.endswith("$")
            )
            if first != second and not always_wins:
                yield first, second


def _may_precede(pattern: str, head: str) -> bool:
    return head.startswith(head_of(pattern))


def _starting_with(head: str, ordered: list[str]) -> list[str]:
    # Patterns are percent-encoded, so each of their characters sorts before the filler.
    return ordered[bisect_left(ordered, head) : bisect_left(ordered, head + FILLER)]


def _forms(pattern: str) -> list[str]:
    """Spell out that /page/ also governs /page, and that /page$ also governs /page/."""
    text = pattern.removesuffix("$")
    if text.endswith("/"):
        return [pattern, text[:-1] + "$"] if text != "/" else [pattern]
    return [pattern, text + "/$"] if text != pattern else [pattern]


def _intersect(first: str, second: str) -> Iterator[str]:
    """Yield the patterns that together match what both of these do, and "" for each other step."""
    if not overlap(first, second):
        return
    one, two = (
        each.removesuffix("$") if each.endswith("$") else each + "*" for each in (first, second)
    )
    pending, seen = [(0, 0, "")], set()
    while pending:
        state = i, j, text = pending.pop()
        if state in seen:
            continue
        seen.add(state)
        a, b = one[i : i + 1], two[j : j + 1]
        yield "" if a or b else text + "$"
        if a == b == "*" and not text.endswith("*"):
            text += "*"
        if a == "*":
            pending.append((i + 1, j, text))
        if b == "*":
            pending.append((i, j + 1, text))
        if a and b and (a == "*") != (b == "*"):
            # A wildcard takes the other's character, or all three of an escape.
            source, at = (two, j) if a == "*" else (one, i)
            taken = source[at : at + (3 if source[at] == "%" else 1)]
            ahead = (i, j + len(taken)) if a == "*" else (i + len(taken), j)
            pending.append((*ahead, text + taken))
        elif a == b and a not in ("", "*"):
            pending.append((i + 1, j + 1, text + a))


def addresses_of(pattern: str) -> list[str]:
    address = unquote(pattern.removesuffix("$").replace("*", FILLER))
    if not pattern.endswith("$"):
        return [address + FILLER]
    return [address, address.removesuffix("/") or "/", address.removesuffix("/") + "/"]
