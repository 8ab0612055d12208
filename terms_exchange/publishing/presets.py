"""Terms to start from. Each is one block for the whole site, open to readers and to search."""

from dataclasses import replace
from enum import StrEnum

from django.db.models import Count

from ..models import Origin, PathRule, PurposeRule, Revision
from ..protocol.money import Price
from ..protocol.terms import DENY, Action, Block, Purpose, Rule, Unsigned
from .changes import Outline
from .effects import InForce, effect_between
from .publisher import publish
from .rules import write_block

DEFAULT_PRICE = Price.parse("0.002", "USD")


class Preset(StrEnum):
    SEARCH_ONLY = "search-only"
    CHARGE_FOR_TRAINING = "charge-for-training"
    OPEN = "open"


def preset_block(name: str, price: Price = DEFAULT_PRICE) -> Block:
    # No ceiling on use: a search engine that declares none asks for full use, and would be refused.
    free = Rule(Action.ALLOW)
    if Preset(name) is Preset.OPEN:
        return Block("/", Unsigned.ALLOW, dict.fromkeys(Purpose, free))
    training = DENY if name == Preset.SEARCH_ONLY else Rule(Action.CHARGE, price)
    rules = {Purpose.SEARCH: free, Purpose.AGENT: free, Purpose.TRAIN_AI: training}
    return Block("/", Unsigned.ALLOW, rules)


def usual_price(origin: Origin | None = None) -> Price:
    """Suggest a price: that of training on `/`, or else the default in the commonest currency."""
    priced = PurposeRule.objects.filter(action=Action.CHARGE)
    if origin:
        priced = priced.filter(path_rule__origin=origin.pk or 0)
    if row := priced.filter(path_rule__path="/", purpose=Purpose.TRAIN_AI).first():
        return Price(row.micros, row.currency)
    counted = (
        priced.values_list("currency").annotate(lines=Count("pk")).order_by("-lines", "currency")
    )
    return next((DEFAULT_PRICE._replace(currency=each) for each, _ in counted[:1]), DEFAULT_PRICE)


def overriding_paths(published: Outline) -> set[str]:
    """Return the paths under which visitors get other answers than `/` would give them."""
    alone = Outline.of("").taking(["/"], published)
    return {change.path for change in effect_between(InForce(alone), InForce(published)).changes}


def apply_preset(
    origin: Origin, name: str, *, price: Price = DEFAULT_PRICE, author: str = "", note: str = ""
) -> Revision:
    """Set the terms of `/`. Longer paths keep theirs, so nothing that was closed is opened."""
    block = preset_block(name, price)

    def edit() -> None:
        row = origin.path_rules.filter(path="/").first() or PathRule(origin=origin)
        observed = row.observe and not row.source
        row.source = ""
        write_block(row, replace(block, observed=observed))

    return publish(origin, edit, author=author, note=note or f"Preset {name}")
