"""Storing the free receipts of simultaneous requests in one commit."""

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from threading import Lock

from ..ledger.log import record
from ..protocol.refusals import Refusal
from .database import Database

# Keeps a statement within the 999 parameters that SQLite allows, and MySQL's packet size.
MAX_BATCH = 100


@dataclass(slots=True)
class Unstored:
    row: Sequence[str]
    # Set if the request's nonce is to be claimed in the same commit.
    claim_nonce: Callable[[], None] | None
    is_done: bool = False
    error: BaseException | None = None


class GroupCommit:
    """One request at a time writes all that is waiting. Nothing lingers for company."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._waiting: deque[Unstored] = deque()
        self._writing = Lock()

    def add(self, row: Sequence[str], claim_nonce: Callable[[], None] | None) -> Unstored:
        self._database.check()
        self._waiting.append(receipt := Unstored(row, claim_nonce))
        return receipt

    def commit(self, receipt: Unstored) -> None:
        """Return once `receipt` is stored, by this thread or another."""
        while not receipt.is_done:
            with self._writing:
                if not receipt.is_done:
                    count = min(len(self._waiting), MAX_BATCH)
                    self._write([self._waiting.popleft() for _ in range(count)])
        if receipt.error:
            raise receipt.error

    def _write(self, batch: list[Unstored]) -> None:
        error, claims = None, [each.claim_nonce for each in batch if each.claim_nonce]
        try:
            self._database.run_sql(_insert, batch, claims, atomic=bool(claims))
        except BaseException as raised:
            error = raised
        for receipt in batch:
            # One replay must not fail the rest. After any other error the batch may have been
            # committed all the same, so it is not written again.
            if isinstance(error, Refusal) and len(batch) > 1:
                self._write([receipt])
            else:
                receipt.error, receipt.is_done = error, True


def _insert(batch: list[Unstored], claims: list[Callable[[], None]]) -> None:
    for claim in claims:
        claim()
    record([receipt.row for receipt in batch])
