"""Setting money aside and spending it. The database alone says whether there is any left.

A row of `Funds` or `Balance` has the sum of its holds in `held`, so that one UPDATE both locks it
and checks for room. Each step locks that row before it touches a `Hold`, so none can deadlock.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from random import Random

from django.db.models import Q, Sum

from ...models import sql
from ...payments.contract import HOLD_SECONDS, Sale
from .models import Account, Balance, Funds, Hold

# Stands for no limit, and keeps a debt inside its 64-bit column.
MAX_OWED = 2**62
# A hold only keeps a view from running in vain. With room for this many pages, none is needed.
AMPLE_PAGES = 100

_HOLD_COLUMNS = ("id", "balance", "micros", "held_until")
_ADD_TO_HELD = "SET held = held + %s WHERE id = %s"


@dataclass(slots=True)
class Debit:
    """What one request is to take from an account."""

    id: str
    is_held: bool = False


class Holds:
    """Holds on one of the two tables. The last three arguments are SQL."""

    def __init__(self, model: type[Funds | Balance], *, used: str, limit: str, spend: str) -> None:
        self._model = model
        self._key_of: Callable[[str, str], int] = lru_cache(maxsize=1024)(model.key_of)
        self._random = Random()
        # As the account is now, and not as this worker last read it. NULL if it cannot pay.
        limit = (
            f"(SELECT {limit} FROM {Account._meta.db_table} a"
            " WHERE a.operator = %s AND a.currency = %s AND NOT a.suspended)"
        )
        self._room = f"{limit}, (SELECT {used} FROM {model._meta.db_table} WHERE id = %s)"
        self._hold = f"{_ADD_TO_HELD} AND {used} + held + %s <= {limit}"
        spending = f"SET {spend}, held = held - %s WHERE id = %s AND {used}"
        self._spend = f"{spending} + %s <= {limit}"
        self._spend_beside_holds = f"{spending} + held + %s <= {limit}"
        # By key, the price that it lately had ample room for. Only a hint: `spend` decides.
        self._ample_for: dict[int, int] = {}

    def key_for(self, sale: Sale) -> int:
        return self._key_of(sale.operator, sale.price.currency)

    def new_debit(self, sale: Sale) -> Debit:
        # The time comes first, so that the journal's index of these grows at its end. It must be
        # unique and need not be secret.
        return Debit((int(sale.now).to_bytes(5) + self._random.randbytes(11)).hex())

    def room_of(self, account: Account) -> int:
        """Return the most that the account could spend from this table, if nothing were held."""
        owner = account.operator, account.currency
        where, parameters = "id = %s", (*owner, self._key_of(*owner), account.pk)
        limit, used = sql.select_row(Account, self._room, where, parameters) or (0, 0)
        return int(limit or 0) - int(used or 0)

    def hold(self, sale: Sale, debit: Debit) -> bool:
        """Return False if there is no room. Call it in a transaction."""
        key, micros = self.key_for(sale), sale.price.micros
        parameters = micros, key, micros, sale.operator, sale.price.currency
        if not (
            sql.update(self._model, self._hold, parameters)
            or (self._recount(key, sale.now) and sql.update(self._model, self._hold, parameters))
        ):
            return False
        sql.insert(Hold, _HOLD_COLUMNS, [(debit.id, key, micros, sale.now + HOLD_SECONDS)])
        debit.is_held = True
        return True

    def spend(self, sale: Sale, debit: Debit) -> bool:
        """Return False if there is no room, as after a hold lapsed. Call it in a transaction."""
        key, micros = self.key_for(sale), sale.price.micros

        def take(clauses: str, room: int) -> bool:
            held = micros if debit.is_held else 0
            parameters = micros, held, key, room, sale.operator, sale.price.currency
            return bool(sql.update(self._model, clauses, parameters))

        if take(self._spend_beside_holds, micros * AMPLE_PAGES):
            self._ample_for[key] = micros
        else:
            self._ample_for.pop(key, None)
            if not take(self._spend if debit.is_held else self._spend_beside_holds, micros):
                return False
        if debit.is_held:
            self._forget(debit.id, key, micros)
        return True

    def is_ample(self, sale: Sale) -> bool:
        """Tell whether this worker's last sale to the account left room for many more like this."""
        return sale.price.micros <= self._ample_for.get(self.key_for(sale), 0)

    def release(self, sale: Sale, debit: Debit) -> None:
        key, micros = self.key_for(sale), sale.price.micros
        with Hold.atomic():
            sql.update(self._model, _ADD_TO_HELD, (-micros, key))
            self._forget(debit.id, key, micros)

    def _forget(self, hold_id: str, key: int, micros: int) -> None:
        """Delete a hold that was just taken off `held`. If it is gone, it had come off already."""
        if not sql.delete_where(Hold, "id = %s", (hold_id,)):
            sql.update(self._model, _ADD_TO_HELD, (micros, key))

    def _recount(self, key: int, now: float) -> bool:
        """Free what killed workers left on hold. Return False if the row does not exist."""
        if not sql.update(self._model, _ADD_TO_HELD, (0, key)):
            return False
        holds = Hold.objects.filter(balance=key)
        # A hold that ends far ahead was made while the clock was wrong.
        sql.delete(holds.filter(Q(held_until__lt=now) | Q(held_until__gt=now + 2 * HOLD_SECONDS)))
        held = int(holds.aggregate(held=Sum("micros", default=0))["held"])
        sql.update(self._model, "SET held = %s WHERE id = %s", (held, key))
        return True


def on_funds() -> Holds:
    # A prepaid balance is a debt below zero, with a limit of zero.
    return Holds(Funds, used="-micros", limit="0", spend="micros = micros - %s")


def on_credit() -> Holds:
    limit = f"COALESCE(a.credit_limit, {MAX_OWED})"
    return Holds(Balance, used="owed - fees", limit=limit, spend="owed = owed + %s")
