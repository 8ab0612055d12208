"""Blocks as patterns for a reader that knows one rule only: the longest match wins.

The gate also counts /members as inside /members/, ignores the query, and holds a request to both
blocks of a tie. Here those become further patterns, longer ones, or stricter values.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

from ..protocol.terms import Block, strictest
from .globs import covers, head_of, lengthen, overlap

# Wildcard patterns that start alike are compared in pairs. Past this, they are taken as one.
MAX_CROSSING_PATTERNS = 500

Value = TypeVar("Value")


@dataclass(eq=False, slots=True)
class _Entry:
    pattern: str
    block: Block
    # The length that counts at the gate.
    rank: int
    is_derived: bool = False
    # True if it matches paths where a shorter pattern applies as well, or instead.
    is_loose: bool = False
    # The entries that match some of the same paths, and are at most one character longer.
    neighbours: list["_Entry"] = field(default_factory=list)


class _Line(NamedTuple):
    """An entry as it would be written. Terms go by number."""

    pattern: str
    terms: int
    # Those of the patterns that would apply in its place.
    hidden: set[int]
    has_parent: bool
    is_derived: bool


class Layout:
    def __init__(self, blocks: Iterable[Block]) -> None:
        self.is_coarse = False
        self._entries = list(self._fold_crowds(blocks))
        by_head = defaultdict(list)
        for entry in self._entries:
            by_head[head_of(entry.pattern)].append(entry)
        heads, lengths = sorted(by_head), sorted(set(map(len, by_head)))
        for entry in self._entries:
            head, limit = head_of(entry.pattern), len(entry.pattern) + 1
            related = [head[:length] for length in lengths if length < len(head)]
            related += heads[bisect_left(heads, head) : bisect_left(heads, head + "\x7f")]
            entry.neighbours = [
                other
                for each in related
                for other in by_head.get(each, ())
                if other is not entry
                and len(other.pattern) <= limit
                and overlap(entry.pattern, other.pattern)
            ]
        self._ties = [
            (entry, other)
            for entry in self._entries
            for other in entry.neighbours
            if other.rank == entry.rank and other.block is not entry.block
        ]
        self._drafts: dict[object, tuple[list[_Line], list[Block]]] = {}

    def resolve(
        self, view: Callable[[Block], Value], default: Value | None = None
    ) -> list[tuple[str, Value]]:
        """Return patterns with their values, shortest first.

        A path's longest match never has more than `view` of the block that the gate would find.
        `default` is what a reader assumes where nothing matches, if it assumes anything.
        """
        view = _remembering(view)
        lengthened: dict[_Entry, str] = {}
        for entry, other in self._ties:
            # The stricter side of a tie is made longer, so that the other keeps its own value.
            if entry in lengthened:
                continue
            both = view(strictest([entry.block, other.block]))
            if both == view(entry.block) != view(other.block):
                lengthened[entry] = lengthen(entry.pattern, entry.rank + 1)
        # Most views share one draft.
        key = default is None, *lengthened
        if key not in self._drafts:
            self._drafts[key] = self._draft(lengthened, has_default=default is not None)
        draft, blocks = self._drafts[key]
        values = [view(block) for block in blocks]

        lines: dict[str, Value] = {}
        for pattern, terms, hidden, has_parent, is_derived in draft:
            value = values[terms]
            overrides = not has_parent and default is not None and default != value
            for each in hidden:
                overrides = overrides or values[each] != value
            if overrides or not (has_parent or is_derived or default is not None):
                lines[pattern] = value
            if overrides and pattern.endswith("$"):
                lines[pattern[:-1] + "?"] = value
        return sorted(lines.items(), key=lambda line: (len(line[0]), line[0]))

    def _draft(
        self, lengthened: dict[_Entry, str], *, has_default: bool
    ) -> tuple[list[_Line], list[Block]]:
        """Return each entry's line, and a block for each set of terms that the lines name."""
        patterns = {entry: lengthened.get(entry, entry.pattern) for entry in self._entries}
        below = {
            entry: [other for other in entry.neighbours if len(patterns[other]) <= len(pattern)]
            for entry, pattern in patterns.items()
        }
        numbered: dict[object, tuple[int, Block]] = {}
        terms = {}
        for entry, others in below.items():
            rivals = [other.block for other in others if entry.is_loose or other.rank >= entry.rank]
            if entry.is_loose and not has_default and not _is_governed(entry, others):
                rivals.append(Block(entry.pattern))
            block = strictest([entry.block, *rivals]) if rivals else entry.block
            terms[entry] = numbered.setdefault(_said_by(block), (len(numbered), block))[0]

        lines = []
        for entry in sorted(self._entries, key=lambda entry: (entry.rank, entry.is_loose)):
            pattern = patterns[entry]
            parents = [
                len(patterns[other])
                for other in below[entry]
                if len(patterns[other]) < len(pattern) and covers(other.pattern, entry.pattern)
            ]
            floor = max(parents, default=0)
            hidden = {terms[other] for other in below[entry] if len(patterns[other]) >= floor}
            lines.append(_Line(pattern, terms[entry], hidden, bool(parents), entry.is_derived))
        return lines, [block for _, block in numbered.values()]

    def _fold_crowds(self, blocks: Iterable[Block]) -> Iterator[_Entry]:
        crossing = defaultdict(list)
        for block in blocks:
            if "*" in block.path:
                crossing[head_of(block.path)].append(block)
            else:
                yield from _entries_of(block)
        for head, crowd in crossing.items():
            if len(crowd) <= MAX_CROSSING_PATTERNS:
                yield from (entry for block in crowd for entry in _entries_of(block))
                continue
            self.is_coarse = True
            rank = max(len(block.path) for block in crowd)
            yield _Entry(head.rstrip("/") or "/", strictest(crowd), rank, is_loose=True)


def _said_by(block: Block) -> object:
    """Thousands of paths mostly share a few sets of terms, and no view looks at the path."""
    return block.unsigned, block.observed, *block.rules.items()


def _remembering(view: Callable[[Block], Value]) -> Callable[[Block], Value]:
    values: dict[object, Value] = {}

    def remembered(block: Block) -> Value:
        if (said := _said_by(block)) not in values:
            values[said] = view(block)
        return values[said]

    return remembered


def _entries_of(block: Block) -> Iterator[_Entry]:
    path, rank = block.path, len(block.path)
    yield _Entry(path, block, rank)
    stem = path.removesuffix("$").rstrip("*")
    if stem.endswith("/") and stem != "/":
        yield _Entry(stem[:-1] + "$", block, rank, is_derived=True, is_loose=stem.endswith("*/"))
    elif path == stem + "$" and stem != "/":
        yield _Entry(stem + "/$", block, rank, is_derived=True, is_loose=True)


def _is_governed(entry: _Entry, others: list[_Entry]) -> bool:
    """Tell whether all that a loose entry matches has terms. If not, it must grant nothing."""
    return any(not other.is_loose and covers(other.pattern, entry.pattern) for other in others)
