"""The JSON Lines form of a log: a start, the entries, and a closing checkpoint."""

from collections.abc import Sequence
from functools import lru_cache
from json.encoder import encode_basestring_ascii as quoted
from typing import Any, NamedTuple, Self

from .chain import HASH
from .encoding import b64, compact_json, json_object


class Start(NamedTuple):
    """The index and hash that the first entry follows, and what an extract leaves out."""

    after: int
    hash: str
    # The last index, if the entries stop short of the checkpoint.
    until: int | None = None
    # What the entries were chosen by, if there may be gaps between them.
    filter: dict[str, str] | None = None

    def line(self) -> str:
        given = {name: value for name, value in self._asdict().items() if value is not None}
        return compact_json(given) + "\n"


class Evidence(NamedTuple):
    """The operator's own signature on the request: base64url, with its base and its JWK as JSON."""

    base: str
    signature: str
    key: str


class Signatory(NamedTuple):
    """Whom a receipt is made out to, and what they signed."""

    # An operator's URL, or the account of a payer that signed only its payment.
    name: str
    key_id: str
    signature: bytes
    evidence: Evidence

    @classmethod
    def payer(cls, account: str, statement: str, signature: bytes) -> Self:
        return cls(account, "", signature, Evidence(statement, b64(signature), "{}"))


class Entry(NamedTuple):
    position: int
    receipt: str
    hash: str
    evidence: Evidence

    @classmethod
    def of_row(cls, row: Sequence[Any]) -> Self:
        """Read a row that starts with an entry's fields, its evidence spread out."""
        return cls(row[0], row[1], row[2], Evidence(row[3], row[4], row[5]))

    def line(self) -> str:
        base, signature, key = self.evidence
        return (
            f'{{"index":{self.position},"receipt":{quoted(self.receipt)},'
            f'"hash":{quoted(self.hash)},'
            f'"evidence":{{"base":{quoted(base)},"signature":{quoted(signature)},"key":{key}}}}}\n'
        )


class End(NamedTuple):
    checkpoint: str

    def line(self) -> str:
        return compact_json(self._asdict()) + "\n"


Record = Start | Entry | End


def read_record(line: bytes | str) -> Record:
    match record := json_object(line):
        case {
            "index": int(index),
            "receipt": str(receipt),
            "hash": str(digest),
            "evidence": {"base": str(base), "signature": str(signature), "key": dict(key)},
        } if HASH.fullmatch(digest):
            return Entry(index, receipt, digest, Evidence(base, signature, _key_text(key)))
        case {"after": int(after), "hash": str(digest)} if after >= 0 and HASH.fullmatch(digest):
            until, chosen_by = record.get("until"), record.get("filter")
            if isinstance(until, int | None) and isinstance(chosen_by, dict | None):
                return Start(after, digest, until, chosen_by or None)
        case {"checkpoint": str(checkpoint)}:
            return End(checkpoint)
    raise ValueError("not a start, an entry or a checkpoint")


def _key_text(jwk: dict[str, Any]) -> str:
    # A log holds few keys, and writing one costs as much as reading its whole line.
    is_flat = {*map(type, jwk.values())} == {str}
    return _flat_json(*jwk.items()) if is_flat else compact_json(jwk)


@lru_cache(maxsize=256)
def _flat_json(*members: tuple[str, str]) -> str:
    return compact_json(dict(members))
