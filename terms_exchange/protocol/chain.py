"""The hash chain over receipts, and the checkpoints that sign its head."""

import re
from typing import NamedTuple

from . import jws
from .encoding import sha256
from .keys import KeySet, PrivateKey

CHECKPOINT_TYPE = "access-checkpoint+jwt"
GENESIS = "0" * 64
HASH = re.compile("[0-9a-f]{64}")


def link(previous: str, receipt: str) -> str:
    """Return, in hex, the hash of the entry that follows the hash `previous`."""
    return link_leaf(previous, leaf_of(receipt))


def leaf_of(receipt: str) -> bytes:
    return sha256(receipt.encode(errors="replace"))


def link_leaf(previous: str, leaf: bytes) -> str:
    return sha256(bytes.fromhex(previous) + leaf).hex()


class Checkpoint(NamedTuple):
    size: int
    head: str
    issued_at: int


def sign_checkpoint(checkpoint: Checkpoint, key: PrivateKey) -> str:
    claims = {"size": checkpoint.size, "head": checkpoint.head, "iat": checkpoint.issued_at}
    return jws.sign(claims, CHECKPOINT_TYPE, key)


def verify_checkpoint(text: str, keys: KeySet) -> Checkpoint:
    match jws.verify(text, CHECKPOINT_TYPE, keys):
        case {"size": int(size), "head": str(head), "iat": int(issued_at)} if HASH.fullmatch(head):
            return Checkpoint(size, head, issued_at)
    raise ValueError("it lacks size, head or iat")
