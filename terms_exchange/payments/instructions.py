"""How a payment method explains itself on the licensing page."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from ..protocol.money import Price
from ..protocol.terms import Purpose, Use


class Example(NamedTuple):
    """A purchase that a buyer could really make here, for commands that can be pasted."""

    # As in https://news.example, with any mount prefix.
    site_url: str
    # Where the REST API is. It ends with a slash.
    api_url: str
    page_url: str
    purpose: Purpose
    price: Price
    # The id of the licence in force, if the site has one.
    licence: str | None
    # The most that the line allows. `terms-exchange fetch` asks for full use unless given --use.
    use: Use = Use.FULL


class Step(NamedTuple):
    # Plain sentences. They are escaped in a page.
    text: str
    # For a shell, with each of the site's values quoted.
    command: str = ""


class Instructions(NamedTuple):
    title: str
    steps: Sequence[Step]
    # The same facts for a program, such as a network and an address. They must be JSON.
    details: Mapping[str, Any] = {}
