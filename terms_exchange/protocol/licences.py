"""The text of a licence, in the one form that gives it its id."""

import re
from hashlib import sha256

MAX_BYTES = 200_000
# What is read of a file, since blanks and line breaks that are dropped do not count.
MAX_SOURCE_BYTES = 2 * MAX_BYTES
LICENCE_ID = re.compile("[0-9a-f]{64}")

_LINE_BREAK = re.compile("\r\n?|[\n\v\f\x85\u2028\u2029]")
# Control characters, and the overrides that would show a sentence in another order than it has.
_HIDDEN = re.compile("[\0-\x08\x0e-\x1f\x7f-\x9f\u202d\u202e]")


def normalize(source: bytes | str) -> str:
    """Return the text as it is kept and served, which is empty if it is all blank.

    Copies that differ only in a byte order mark, the kind of line break or trailing blanks give
    the same text. Raises `ValueError` for what is too long or is not plain text.
    """
    data = source.encode(errors="surrogatepass") if isinstance(source, str) else source
    _check_size(data, MAX_SOURCE_BYTES)
    try:
        text = data.decode().replace("\ufeff", "")
    except UnicodeDecodeError:
        raise ValueError("the licence is not UTF-8 text; save it as plain text in UTF-8") from None
    lines = [line.rstrip() for line in _LINE_BREAK.split(text)]
    for number, line in enumerate(lines, start=1):
        if hidden := _HIDDEN.search(line):
            raise ValueError(
                f"line {number} of the licence has the control character U+{ord(hidden[0]):04X}; "
                "a licence must be plain text"
            )
    text = "\n".join(lines).strip("\n")
    text = text and f"{text}\n"
    _check_size(text.encode(), MAX_BYTES)
    return text


def id_of(text: str) -> str:
    """Anyone can check it, by running `sha256sum` on the file that is served."""
    return sha256(text.encode()).hexdigest()


def _check_size(data: bytes, limit: int) -> None:
    if len(data) > limit:
        raise ValueError(f"the licence is longer than {MAX_BYTES:,} bytes")
