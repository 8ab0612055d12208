"""Reading what the commands are given."""

import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import BinaryIO, TypeVar

from ..client.deadlines import time_limit
from ..client.transport import BoundedSession, read_body
from ..protocol.terms_txt import MAX_BYTES

TIMEOUT = 30

_Value = TypeVar("_Value")


class UsageError(Exception):
    """The command could not be carried out as it was given."""


def open_file(path: str) -> AbstractContextManager[BinaryIO]:
    return nullcontext(sys.stdin.buffer) if path == "-" else Path(path).open("rb")


def read_source(source: str, well_known: str = "") -> bytes:
    """Read a small file, standard input, or a URL. A bare origin means its `well_known` path."""
    if not (well_known and source.lower().startswith(("http://", "https://"))):
        with open_file(source) as file:
            return file.read(MAX_BYTES + 1)
    if source.rstrip("/").count("/") == 2:
        source = source.rstrip("/") + well_known
    with (
        time_limit(TIMEOUT, source),
        BoundedSession() as session,
        session.get(source, timeout=TIMEOUT, stream=True) as response,
    ):
        response.raise_for_status()
        return read_body(response)


def load(parse: Callable[[bytes], _Value], source: str, well_known: str = "") -> _Value:
    try:
        return parse(read_source(source, well_known))
    except ValueError as error:
        raise UsageError(f"{source}: {error}") from None


def printable(text: str) -> str:
    """Keep a stranger's text from driving the terminal."""
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)
