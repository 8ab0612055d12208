"""What valid terms do that their author may not have meant."""

from collections.abc import Iterator
from enum import Enum

from .terms import Block, Purpose, Unsigned


class Advice(Enum):
    READERS_LOCKED_OUT = "readers who are not logged in are refused"
    SEARCH_LOCKED_OUT = "search engines are refused, so these pages may drop out of their results"
    OPEN_TO_ANY_KEY = "a free line is open to any operator, so anyone who makes a key can use it"


def advise(block: Block) -> Iterator[Advice]:
    if block.is_closed:
        yield Advice.READERS_LOCKED_OUT
    search = block.rules.get(Purpose.SEARCH)
    search_is_free = search.is_unconditionally_free if search else not block.is_closed
    if not search_is_free or block.unsigned is Unsigned.DENY:
        yield Advice.SEARCH_LOCKED_OUT
    if block.open_to_any_key():
        yield Advice.OPEN_TO_ANY_KEY
