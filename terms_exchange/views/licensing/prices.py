"""A site's paths, with what each purpose costs and needs there."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from ...payments.contract import PaymentMethod
from ...protocol.terms import DENY, Action, Block, Purpose, Rule
from ...runtime.sites import Site

PATHS_PER_PAGE = 100


@lru_cache(maxsize=32)
def listed_blocks(site: Site) -> list[Block]:
    """Those with a price come first. The others matter too, as exceptions to a shorter path."""

    def order(block: Block) -> tuple[bool, str]:
        return not any(rule.price for rule in block.rules.values()), block.path

    return sorted(site.blocks, key=order)


def describe(block: Block, mount: str, methods: Sequence[PaymentMethod]) -> dict[str, Any]:
    """`mount` is percent-encoded. A purpose that is left out is refused."""
    offers = [
        {
            **describe_offer(purpose, rule),
            "payable_by": [
                method.name
                for method in methods
                if rule.price and method.takes(rule.price.currency)
            ],
        }
        for purpose in Purpose
        if (rule := block.rules.get(purpose, DENY)).action is not Action.DENY
    ]
    return {
        "path": mount + block.path,
        "unsigned": block.unsigned.value,
        "observed": block.observed,
        "offers": offers,
    }


def describe_offer(purpose: Purpose, rule: Rule) -> dict[str, Any]:
    return {
        "purpose": purpose.value,
        "price": rule.price and rule.price.as_json(),
        "use": rule.use.value,
        "needs_approval": rule.approved_only,
        "delegation_scopes": sorted(rule.scopes),
    }
