"""Example addresses: one for each set of pages that a change of patterns can treat differently.

Where the gate's answer changes, the page matches a changed pattern, and perhaps another that
governs it before or after. So there is an example of each changed pattern, and of each way in
which it overlaps another. Wildcards are filled with text that no pattern has.
"""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from itertools import chain, islice, product
from typing import NamedTuple
from urllib.parse import unquote

from ..dialects.globs import head_of, is_exact, overlap

# From Unicode's private use area.
FILLER = "\U0010fffd"
# Wildcards can overlap in very many ways, and a publication holds the lock on all terms. So there
# is a limit to the steps in finding overlaps, and to the wildcards that examples are tried against.
MAX_STEPS = 300_000
MAX_TRIALS = 1_000_000


class Examples(NamedTuple):
    addresses: list[str]
    # False if there were too many overlaps to try them all.
    are_complete: bool


def examples(changed: Collection[str], before: Collection[str], after: Collection[str]) -> Examples:
    patterns = {*before, *after}
    wild = sorted(each for each in patterns if "*" in each)
    steps = _overlaps(wild, changed, before, after)
    overlaps = set(islice(steps, MAX_STEPS)) - {""}
    # The simplest first, which are kept if there are too many.
    found = sorted({*changed, *_exact_below(changed, patterns)}, key=lambda p: (p.count("*"), p))
    found += sorted(overlaps)
    if wild:
        # /a/*/ takes every page from /a/ but that one itself.
        found += [_whole(each).removesuffix("*") + "$" for each in found]
    addresses = [*dict.fromkeys(chain.from_iterable(map(addresses_of, found)))]
    # The matcher tries, one by one, the wildcards that have the same text before them.
    limit = MAX_TRIALS // max(Counter(map(head_of, wild)).values(), default=1)
    return Examples(addresses[:limit], len(addresses) <= limit and next(steps, None) is None)


def _exact_below(changed: Collection[str], patterns: Collection[str]) -> set[str]:
    """The gate reads /page/ as /page too, so an exact pattern can share its page with another."""
    exact = sorted(each for each in patterns if each[-1] == "$" and is_exact(each))
    heads = {head_of(each).rstrip("/") for each in changed} if exact else ()
    return {each for head in heads for each in _starting_with(head, exact)}


def _overlaps(
    wild: list[str], changed: Collection[str], before: Collection[str], after: Collection[str]
) -> Iterator[str]:
    """Yield patterns for the pages that two paths may govern together, or one after the other.

    Each step that finds none yields "". Without a wildcard, what two patterns share is all of the
    longer one, which has its own example.
    """
    if not wild:
        return
    everything, of_changed = _ByHead({*before, *after}), _ByHead(changed)
    for first in wild:
        for second in (everything if first in changed else of_changed).around(head_of(first)):
            yield ""
            shorter, longer = sorted((first, second), key=len)
            always_wins = (
                len(longer) > len(shorter)
                and longer in before
                and longer in after
                and not longer.endswith("$")
            )
            if first != second and not always_wins:
                for one, other in product(_forms(first), _forms(second)):
                    yield from _intersect(one, other)


class _ByHead:
    """Patterns that match more than one page, by their text before any wildcard."""

    def __init__(self, patterns: Collection[str]) -> None:
        self._patterns = defaultdict(list)
        for pattern in sorted(patterns):
            if not is_exact(pattern):
                self._patterns[head_of(pattern)].append(pattern)
        self._heads = sorted(self._patterns)

    def around(self, head: str) -> Iterator[str]:
        shorter = (head[:end] for end in range(1, len(head)))
        for each in chain(shorter, _starting_with(head, self._heads)):
            yield from self._patterns.get(each, ())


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
    # What is left of each, and the pattern for the text that both have matched so far.
    pending, seen = [(_whole(first), _whole(second), "")], set()
    while pending:
        one, two, text = pending.pop()
        shared = min(head_of(one), head_of(two), key=len)
        if not (one.startswith(shared) and two.startswith(shared)):
            continue
        one, two, text = one[len(shared) :], two[len(shared) :], text + shared
        state = *sorted((one, two)), text
        if state in seen:
            continue
        seen.add(state)
        yield "" if one or two else text + "$"
        if one[:1] == two[:1] == "*":
            text = text.removesuffix("*") + "*"
        for wild, other in (one, two), (two, one):
            if wild[:1] == "*":
                # The wildcard ends here, or takes the other's text up to where it next might.
                pending.append((wild[1:], other, text))
                if literal := other.partition("*")[0]:
                    stop = literal.find(wild[1:2] or "*", 1)
                    taken = literal[:stop] if stop > 0 else literal
                    pending.append((wild, other[len(taken) :], text + taken))


def _whole(pattern: str) -> str:
    """Return the pattern as one that must match an address to its end."""
    return pattern[:-1] if pattern.endswith("$") else pattern.removesuffix("*") + "*"


def addresses_of(pattern: str) -> list[str]:
    address = unquote(pattern.removesuffix("$").replace("*", FILLER))
    if not pattern.endswith("$"):
        return [address + FILLER]
    return [address, address.removesuffix("/") or "/", address.removesuffix("/") + "/"]
