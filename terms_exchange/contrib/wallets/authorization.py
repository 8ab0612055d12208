"""What a wallet signs, under either protocol: leave for one transfer of a token (EIP-3009)."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

from ...protocol.encoding import compact_json, json_object
from ...protocol.export import Signatory

# How long a buyer is asked to leave its authorization valid.
VALID_FOR_SECONDS = 300
EIP_712_TYPES = {
    "TransferWithAuthorization": [
        {"name": "from", "type": "address"},
        {"name": "to", "type": "address"},
        {"name": "value", "type": "uint256"},
        {"name": "validAfter", "type": "uint256"},
        {"name": "validBefore", "type": "uint256"},
        {"name": "nonce", "type": "bytes32"},
    ]
}

_ADDRESS, _NUMBER = re.compile("0x[0-9a-fA-F]{40}"), re.compile("[0-9]{1,78}")
_FIELDS = {
    "from": _ADDRESS,
    "to": _ADDRESS,
    "value": _NUMBER,
    "validAfter": _NUMBER,
    "validBefore": _NUMBER,
    "nonce": re.compile("0x[0-9a-fA-F]{64}"),
}
# A contract wallet's is far longer than a key's 65 bytes.
_SIGNATURE = re.compile("0x(?:[0-9a-fA-F]{2}){64,2048}")


class Transfer(NamedTuple):
    """What the site asks for."""

    chain_id: int
    # The token's address, and the name and version that it has signatures cover.
    asset: str
    name: str
    version: str
    pay_to: str
    # In the token's smallest units.
    units: int

    @property
    def network(self) -> str:
        return f"eip155:{self.chain_id}"

    @property
    def requirement(self) -> Any:
        """As x402 states it."""
        return {
            "scheme": "exact",
            "network": self.network,
            "amount": str(self.units),
            "asset": self.asset,
            "payTo": self.pay_to,
            "maxTimeoutSeconds": VALID_FOR_SECONDS,
            "extra": {"name": self.name, "version": self.version},
        }


class WrongAmount(ValueError):
    def __init__(self, signed: int, asked: int) -> None:
        super().__init__(f"it is for {signed} of the token's smallest units, and not {asked}")
        self.is_too_little = signed < asked


@dataclass(frozen=True)
class Authorization:
    transfer: Transfer
    # The signed fields, by their names in EIP-3009, in lower-case hexadecimal or in decimal.
    message: Mapping[str, str]
    signature: str

    @classmethod
    def read(cls, asked: Transfer, message: object, signature: object) -> Self:
        """Raise `ValueError` unless it is for the transfer. A facilitator checks its signature."""
        fields = {}
        for name, pattern in _FIELDS.items():
            value = message.get(name) if isinstance(message, Mapping) else None
            if not (isinstance(value, str) and pattern.fullmatch(value)):
                raise ValueError(f"it is not an EIP-3009 authorization with a valid {name}")
            fields[name] = value.lower()
        if not (isinstance(signature, str) and _SIGNATURE.fullmatch(signature)):
            raise ValueError("its signature is not 64 to 2,048 bytes in hexadecimal")
        if fields["to"] != asked.pay_to.lower():
            raise ValueError(f"it pays {fields['to']}, and not {asked.pay_to}")
        if int(fields["value"]) != asked.units:
            raise WrongAmount(int(fields["value"]), asked.units)
        return cls(asked, fields, signature.lower())

    @classmethod
    def from_statement(cls, statement: str, signature: str) -> Self:
        match json_object(statement):
            case {
                "domain": {
                    "name": str(name),
                    "version": str(version),
                    "chainId": int(chain_id),
                    "verifyingContract": str(asset),
                },
                "message": {"to": str(to), "value": str(value)} as message,
            } if _ADDRESS.fullmatch(asset):
                transfer = Transfer(chain_id, asset, name, version, to, int(value))
                return cls.read(transfer, message, signature)
        raise ValueError("it is not an EIP-3009 authorization")

    @property
    def payer(self) -> str:
        """The paying account, in the form of CAIP-10."""
        return f"{self.transfer.network}:{self.message['from']}"

    @property
    def valid_before(self) -> int:
        return int(self.message["validBefore"])

    @property
    def domain(self) -> dict[str, Any]:
        chain_id, asset, name, version, *_ = self.transfer
        return {"name": name, "version": version, "chainId": chain_id, "verifyingContract": asset}

    @cached_property
    def statement(self) -> str:
        """All that was signed, as EIP-712 arranges it."""
        return compact_json({"domain": self.domain, "message": self.message})

    @property
    def signatory(self) -> Signatory:
        return Signatory.payer(self.payer, self.statement, bytes.fromhex(self.signature[2:]))
