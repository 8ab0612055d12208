"""What verifying a log found."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import UTC, datetime
from enum import StrEnum

from ..protocol.chain import Checkpoint


class Verdict(StrEnum):
    WHOLE = "whole"
    PARTIAL = "partial"
    DAMAGED = "damaged"


class Damage(Exception):
    """The first entry that is wrong, or the place where one is missing."""

    def __init__(self, position: int, problem: str) -> None:
        super().__init__(f"entry {position}: {problem}")
        self.position = position
        self.problem = problem


@dataclass
class Report:
    entries: int = 0
    # The entries whose evidence was checked against the operator's own keys.
    confirmed: int = 0
    # The payments that were checked only in part, by their method and what the rest would take.
    unconfirmed_payments: Counter[tuple[str, str]] = field(default_factory=Counter)
    # Names the first payment by a method that the verifier does not know.
    doubt: str = ""
    after: int = 0
    checkpoint: Checkpoint | None = None
    # The checkpoint saved earlier, if the log was shown to pass through it.
    extends: Checkpoint | None = None
    # Why a sound log is not whole.
    gap: str = ""
    damage: Damage | None = None

    @property
    def verdict(self) -> Verdict:
        if self.damage:
            return Verdict.DAMAGED
        return Verdict.PARTIAL if self.gap or self.doubt else Verdict.WHOLE

    def __str__(self) -> str:
        if self.damage or not self.checkpoint:
            return f"Damaged at {self.damage}."
        start = f" after entry {self.after}" if self.after else ""
        lines = [
            f"{self.verdict.title()}: {self.entries:,} receipt{'s' * (self.entries != 1)}{start}, "
            f"under the checkpoint of {_time(self.checkpoint)} at entry {self.checkpoint.size}."
        ]
        if self.gap:
            lines.append(f"Each entry is sound, but {self.gap}.")
        if self.extends:
            lines.append(f"It extends the checkpoint of {_time(self.extends)}.")
        if unconfirmed := self.entries - self.confirmed:
            lines.append(
                f"The evidence of {unconfirmed:,} is unconfirmed: its keys came from the site."
            )
        elif self.entries and not self.doubt:
            lines.append("All the evidence is confirmed as the operators' own.")
        if self.doubt:
            lines.append(self.doubt)
        for (method, needed), count in self.unconfirmed_payments.items():
            lines.append(f"{count:,} {method}(s) are unconfirmed: that takes {needed}.")
        return "\n".join(lines)


def _time(checkpoint: Checkpoint) -> str:
    return f"{datetime.fromtimestamp(checkpoint.issued_at, UTC):%Y-%m-%d %H:%M:%S} UTC"
