"""How an auditor checks a wallet's payment. It needs no Django, and asks no chain."""

import sys
from importlib.util import find_spec

from ...protocol.export import Signatory
from ...protocol.money import PLACES
from ...protocol.payment_formats import Confirmation, PaidRequest, PaymentFormat
from .authorization import EIP_712_TYPES, Authorization

_MAX_DECIMALS = 36


class WalletFormat(PaymentFormat):
    name = "wallet"
    headers = ("payment-signature", "payment-authorization")
    invoiced = False
    confirmed_by = "finding their transactions on the chain"

    @classmethod
    def check_evidence(cls, paid: PaidRequest) -> Confirmation:
        """The log has the operator's request, so the payment itself is on the chain alone."""
        return Confirmation(_spent(paid), is_complete=False)

    @classmethod
    def check_payer(cls, paid: PaidRequest, payer: Signatory) -> Confirmation:
        signed = Authorization.from_statement(payer.evidence.base, f"0x{payer.signature.hex()}")
        if not signed.payer == payer.name == paid.payment.get("payer"):
            raise ValueError(f"it was signed for the payer {signed.payer}")
        named = paid.payment.get("network"), paid.payment.get("nonce")
        if named != (signed.transfer.network, signed.message["nonce"]):
            raise ValueError("it is another payment than the receipt names")
        scales = (10**digits for digits in range(_MAX_DECIMALS - PLACES + 1))
        if signed.transfer.units not in (paid.price.micros * scale for scale in scales):
            raise ValueError(f"it is for {signed.transfer.units} units, and not {paid.price}")
        return Confirmation(_spent(paid), is_complete=_is_signed_by_payers_key(signed))


def _spent(paid: PaidRequest) -> str:
    named = [paid.payment.get(name) for name in ("payer", "nonce", "network", "transaction")]
    if not all(each and isinstance(each, str) for each in named):
        raise ValueError("the receipt does not name its payer, nonce, network and transaction")
    return f"{named[0]} {named[1]}"


def _is_signed_by_payers_key(signed: Authorization) -> bool:
    """False proves nothing: a wallet that is a contract decides on the chain what it has signed."""
    if find_spec("eth_account") is None:
        return False
    limit = sys.getrecursionlimit()
    # Here, because it takes a second, and only an auditor that has the wallets extra needs it.
    from eth_account import Account, messages  # noqa: PLC0415

    # That import lifts the limit so far that deeply nested JSON would crash the process.
    sys.setrecursionlimit(limit)
    try:
        message = messages.encode_typed_data(signed.domain, EIP_712_TYPES, dict(signed.message))
        signer = Account.recover_message(message, signature=signed.signature)
    except Exception:
        # Its libraries have no common base for the errors that a bad signature raises.
        return False
    return bool(signer.lower() == signed.message["from"])
