"""Between the rows that editors change and the protocol's blocks."""

from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache

from django.db.models import QuerySet

from ..models import Origin, PathRule, PurposeRule, sql
from ..protocol.money import Price
from ..protocol.terms import DENY, Action, Block, Purpose, Rule, Unsigned, Use

_BATCH_SIZE = 1000
# Quicker than calling the enum, for each of thousands of rows.
_PURPOSES = {each.value: each for each in Purpose}
_UNSIGNED = {each.value: each for each in Unsigned}
_RULE_FIELDS = ("action", "micros", "currency", "use", "scope", "approved_only")


def read_blocks(path_rules: QuerySet[PathRule]) -> tuple[Block, ...]:
    rules: defaultdict[int, dict[Purpose, Rule]] = defaultdict(dict)
    lines = PurposeRule.objects.filter(path_rule__in=path_rules.order_by().values("pk"))
    for pk, purpose, *fields in lines.values_list("path_rule", "purpose", *_RULE_FIELDS):
        rules[pk][_PURPOSES[purpose]] = _rule(*fields)
    return tuple(
        Block(path, _UNSIGNED[unsigned], rules[pk], observed=observe)
        for pk, path, unsigned, observe in path_rules.values_list(
            "pk", "path", "unsigned", "observe"
        )
    )


def replace_blocks(origin: Origin, blocks: Iterable[Block]) -> None:
    """Make `blocks` the origin's typed rules.

    A generated rule gives way to a typed one at its path, and `publish` generates it anew.
    """
    typed = origin.path_rules.filter(source="")
    sql.delete(PurposeRule.objects.filter(path_rule__in=typed.order_by().values("pk")))
    sql.delete(typed)
    by_path = {block.path: block for block in blocks}
    origin.path_rules.filter(path__in=generated_paths(origin) & by_path.keys()).delete()
    PathRule.objects.bulk_create(
        (
            PathRule(origin=origin, path=path, unsigned=block.unsigned, observe=block.observed)
            for path, block in by_path.items()
        ),
        _BATCH_SIZE,
    )
    # Read back, because MySQL does not return the new keys.
    _add_purposes({pk: by_path[path] for pk, path in typed.values_list("pk", "path")})


def typed_blocks(origin: Origin) -> tuple[Block, ...]:
    return read_blocks(origin.path_rules.filter(source=""))


def generated_paths(origin: Origin) -> set[str]:
    return set(origin.path_rules.exclude(source="").values_list("path", flat=True))


def write_block(row: PathRule, block: Block) -> None:
    """Save `block` in a row, which may be new."""
    row.path, row.unsigned, row.observe = block.path, block.unsigned, block.observed
    row.save()
    sql.delete(row.purpose_rules.all())
    _add_purposes({row.pk: block})


def _add_purposes(blocks: dict[int, Block]) -> None:
    rows = [
        (
            *(pk, purpose.value, rule.action.value, *(rule.price or (0, ""))),
            *(rule.use.value, " ".join(rule.scopes), rule.approved_only),
        )
        for pk, block in blocks.items()
        for purpose, rule in block.rules.items()
    ]
    for start in range(0, len(rows), _BATCH_SIZE):
        batch = rows[start : start + _BATCH_SIZE]
        sql.insert(PurposeRule, ("path_rule", "purpose", *_RULE_FIELDS), batch)


@lru_cache(maxsize=1024)
def _rule(action: str, micros: int, currency: str, use: str, scope: str, approved: bool) -> Rule:
    if action == Action.DENY:
        return DENY
    price = Price(micros, currency) if action == Action.CHARGE else None
    return Rule(Action(action), price, Use(use), frozenset([scope] if scope else []), approved)
