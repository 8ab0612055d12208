"""Reading another site's terms.txt, which may have been written for a later release.

What is unknown is skipped, unless it could be a restriction or a price. Then what it might govern
is read as refused. docs/terms-txt.md lists each case.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from .paths import normalize_pattern
from .terms import DENY, Block, PaymentLink, Purpose, Terms, Unsigned, strictest, strictest_rule
from .terms_txt import (
    MAX_BLOCKS,
    TERMS_ID,
    VERSION,
    Mistake,
    TermsError,
    check_link,
    content_lines,
    read_payment,
    read_rule,
)

# Each is compared with every other block.
MAX_UNREADABLE_PATHS = 20

# A known field is recognised without its colon too, so that "Path /a/" still ends the block above.
_FIELD = re.compile(r"([^ :]*) ?:? ?(.*)")
_PLAIN_FOLDERS = re.compile(r"(?:/[A-Za-z0-9_~-][A-Za-z0-9._~-]*)*/")


def parse(source: bytes | str) -> Terms:
    """Raise `TermsError` only for a file that is not of this version, or is past a limit."""
    reader = _Reader()
    for number, line in content_lines(source):
        name, value = _FIELD.findall(line)[0]
        try:
            reader.read(name.lower(), value)
        except ValueError as error:
            raise TermsError(Mistake(number, str(error))) from None
    if not reader.has_version:
        raise TermsError(Mistake(1, f'the file needs the line "Version: {VERSION}"'))
    return reader.terms()


@dataclass
class _OpenBlock:
    path: str
    unsigned: list[Unsigned] = field(default_factory=list)
    lines: list[tuple[Purpose, str]] = field(default_factory=list)

    def finished(self) -> Block:
        """Where a line is repeated, the stricter one holds."""
        candidates = defaultdict(list)
        for purpose, text in self.lines:
            try:
                candidates[purpose].append(read_rule(text)[0])
            except ValueError:
                candidates[purpose].append(DENY)
        rules = {purpose: strictest_rule(each) or DENY for purpose, each in candidates.items()}
        unsigned = max(self.unsigned, key=tuple(Unsigned).index, default=Unsigned.ALLOW)
        return Block(self.path, unsigned, rules)


@dataclass
class _Reader:
    has_version: bool = False
    head: Terms = field(default_factory=Terms)
    payments: list[PaymentLink] = field(default_factory=list)
    blocks: list[_OpenBlock] = field(default_factory=list)
    # The path of each is the folder that holds whatever its Path line may have meant.
    unreadable: list[_OpenBlock] = field(default_factory=list)
    # The lines above the first Path.
    stray: _OpenBlock = field(default_factory=lambda: _OpenBlock("/"))

    def __post_init__(self) -> None:
        self.current = self.stray

    def read(self, name: str, value: str) -> None:
        word, _, rest = value.partition(" ")
        match name:
            case "version":
                if value != VERSION:
                    raise ValueError(f"unknown version {value[:80]!r}; only {VERSION} can be read")
                self.has_version = True
            case "terms-id" if TERMS_ID.fullmatch(value):
                self.head = replace(self.head, id=value)
            case "receipt-keys":
                self.head = replace(self.head, receipt_keys=_link_in(value))
            case "licence" if word:
                # An id of another form is kept, since it still says that there is a licence.
                self.head = replace(self.head, licence_id=word, licence_url=_link_in(rest))
            case "payment":
                with suppress(ValueError):
                    self.payments.append(read_payment(f"{word} {_link_in(rest)}"))
            case "path":
                self._open_block(value)
            case "unsigned":
                is_known = value.lower() in tuple(Unsigned)
                self.current.unsigned.append(Unsigned(value.lower()) if is_known else Unsigned.DENY)
            case "purpose" if word.lower() in tuple(Purpose):
                self.current.lines.append((Purpose(word.lower()), rest))

    def terms(self) -> Terms:
        by_path = defaultdict(list)
        for block in self.blocks:
            by_path[block.path].append(block.finished())
        unreadable = [block.finished() for block in self.unreadable]
        blocks = list(_tightened(map(strictest, by_path.values()), unreadable))
        in_doubt = [block.path for block in unreadable]
        if self.stray.unsigned or self.stray.lines:
            in_doubt.append("/")
        refused = dict.fromkeys(Purpose, DENY)
        blocks += [
            Block(path, Unsigned.DENY, refused)
            for path in dict.fromkeys(in_doubt)
            if path not in by_path
        ]
        return replace(self.head, blocks=tuple(blocks), payments=tuple(self.payments))

    def _open_block(self, pattern: str) -> None:
        try:
            self.current = _OpenBlock(normalize_pattern(pattern))
            self.blocks.append(self.current)
        except ValueError:
            folders = None if ".." in pattern else _PLAIN_FOLDERS.match(pattern[:200])
            self.current = _OpenBlock(folders[0] if folders else "/")
            self.unreadable.append(self.current)
        if len(self.blocks) > MAX_BLOCKS:
            raise ValueError(f"more than {MAX_BLOCKS:,} Path blocks")
        if len(self.unreadable) > MAX_UNREADABLE_PATHS:
            raise ValueError(f"more than {MAX_UNREADABLE_PATHS} Path lines cannot be read")


def _tightened(blocks: Iterable[Block], unreadable: Sequence[Block]) -> Iterator[Block]:
    """Give each block the restrictions of any unreadable one that might match the same page."""
    for block in blocks:
        start, wildcard, _ = block.path.removesuffix("$").partition("*")
        rivals = [
            each
            for each in unreadable
            if f"{start}/".startswith(each.path) or (wildcard and each.path.startswith(start))
        ]
        yield strictest([block, *rivals])


def _link_in(text: str) -> str:
    """Return the URL that `text` starts with, if any. Later releases may add words after it."""
    with suppress(ValueError):
        return check_link(text.partition(" ")[0])
    return ""
