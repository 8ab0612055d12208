"""Merging what an editor saves with what others saved since that editor's form was loaded."""

from collections.abc import Mapping
from typing import Any

from ..protocol.money import Price
from ..protocol.terms import DENY, Action, Block, Purpose, Rule, Unsigned, Use

# One entry for each thing that can be changed on its own, as JSON. None means "does not apply".
Values = dict[str, Any]

# The choices for `operators=approved`. The usual one follows the rest of the block.
USUAL, APPROVED, ANY = "usual", "approved", "any"
_PARTS = ("action", "price", "use", "scope", "operators")


class Conflict(Exception):
    """Two editors changed the same things. `current` is what is saved now."""

    def __init__(self, keys: list[str], current: Values) -> None:
        super().__init__(", ".join(keys))
        self.keys = keys
        self.current = current


def merge(loaded: Mapping[str, Any], mine: Values, current: Values) -> Values:
    """Return `current` with the changes from `loaded` to `mine`, or raise `Conflict`."""
    changes = {key: value for key, value in mine.items() if value != loaded.get(key, value)}
    clashes = [key for key, value in changes.items() if current[key] not in (loaded[key], value)]
    if not clashes:
        return current | changes
    # A price or a ceiling belongs to its decision: if those differ too, the whole line clashes.
    for purpose in {key.partition(".")[0] for key in clashes if "." in key}:
        if mine[f"{purpose}.action"] != current[f"{purpose}.action"]:
            clashes += [f"{purpose}.{part}" for part in _PARTS]
    raise Conflict(list(dict.fromkeys(clashes)), current)


def values_of(block: Block) -> Values:
    values: Values = {
        "path": block.path,
        "unsigned": block.unsigned,
        "observe": block.observed,
        "observe_closed": block.observed and block.is_closed,
    }
    for purpose in Purpose:
        rule = block.rules.get(purpose)
        line: Values = dict.fromkeys(_PARTS) | {"action": rule.action if rule else ""}
        if rule and rule.action is not Action.DENY:
            operators = APPROVED if rule.approved_only else ANY
            is_usual = rule.approved_only == _usually_needs_approval(rule, block.unsigned)
            line |= {
                # One value, or a merge could pair an amount with a currency that nobody chose.
                "price": str(rule.price) if rule.price else None,
                "use": rule.use,
                "scope": " ".join(rule.scopes),
                "operators": USUAL if is_usual else operators,
            }
        values |= {f"{purpose}.{part}": value for part, value in line.items()}
    return values


def block_of(values: Values) -> Block:
    unsigned = Unsigned(values["unsigned"])
    rules = {}
    for purpose in Purpose:
        action, price, use, scope, operators = (values[f"{purpose}.{part}"] for part in _PARTS)
        if action == Action.DENY:
            rules[purpose] = DENY
        elif action:
            price = Price.parse(*price.split()) if price else None
            rule = Rule(Action(action), price, Use(use), frozenset(scope.split()))
            usual = operators == USUAL and _usually_needs_approval(rule, unsigned)
            rules[purpose] = rule._replace(approved_only=usual or operators == APPROVED)
    # Observing would open a closed path to everyone, so that takes a choice of its own.
    observed = values["observe"] and (unsigned is Unsigned.ALLOW or values["observe_closed"])
    return Block(values["path"], unsigned, rules, observed=observed)


def _usually_needs_approval(rule: Rule, unsigned: Unsigned) -> bool:
    # Anyone can make a key and say "search", which would open a closed path for free.
    return rule.is_unconditionally_free and unsigned is not Unsigned.ALLOW
