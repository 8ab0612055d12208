"""`WALLETS` in the `TERMS_EXCHANGE` setting."""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from ipaddress import ip_address
from typing import Any
from urllib.parse import urlsplit

from django.core.checks import CheckMessage, Warning
from django.core.exceptions import ImproperlyConfigured
from eth_utils.address import is_checksum_address, to_checksum_address
from mpp.methods.evm import BASE_SEPOLIA_USDC, BASE_USDC, CELO_SEPOLIA_USDC, CELO_USDC, EvmAsset

from ...conf import AppSettings, function, positive, text
from ...protocol.money import PLACES, parse_currency

USDC = {each.network: each for each in (BASE_USDC, BASE_SEPOLIA_USDC, CELO_USDC, CELO_SEPOLIA_USDC)}
TEST_NETWORKS = (BASE_SEPOLIA_USDC.network, CELO_SEPOLIA_USDC.network)
# A hold must outlast both calls to the facilitator.
MAX_TIMEOUT = 30

_ASSET_KEYS = {"ADDRESS", "NAME", "VERSION", "DECIMALS"}


@dataclass(frozen=True, eq=False)
class WalletSettings:
    facilitator: str
    network: str
    pay_to: str
    # By currency, as the setting gives them.
    assets: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    # Takes "verify" or "settle", and returns the headers for that call.
    headers: Callable[[str], Mapping[str, str]] | None = None
    timeout: float = 10.0
    at_once: int = 2
    # The token that pays each currency.
    tokens: dict[str, EvmAsset] = field(init=False, default_factory=dict)

    def __post_init__(self) -> None:
        chain_id = int(self.network.partition(":")[2])
        if self.network in USDC:
            self.tokens["USD"] = USDC[self.network]
        for currency, asset in self.assets.items():
            address, name, version = _address(asset["ADDRESS"]), asset["NAME"], asset["VERSION"]
            token = EvmAsset(address, asset["DECIMALS"], chain_id, name, version)
            if token.decimals < PLACES:
                raise ValueError(f"the token for {currency} needs at least {PLACES} DECIMALS")
            self.tokens[currency] = token
        if not self.tokens:
            raise ValueError(f"no token is known on {self.network}, so name one in ASSETS")
        if self.pay_to in {token.address for token in self.tokens.values()}:
            raise ValueError("PAY_TO is the token's own address, where money would be lost")


def _facilitator(value: object) -> str:
    url = urlsplit(text(value))
    if url.scheme not in ("http", "https") or not url.hostname or url.query or url.username:
        raise ValueError("it must be a URL such as https://facilitator.example")
    if url.scheme == "http" and not _is_private(url.hostname):
        raise ValueError("it must be https, or anyone on the way could report a payment")
    return url.geturl().rstrip("/")


def _is_private(host: str) -> bool:
    with suppress(ValueError):
        return not ip_address(host).is_global
    return "." not in host


def _network(value: object) -> str:
    if not re.fullmatch("eip155:[1-9][0-9]{0,14}", text(value)):
        raise ValueError('it must name an EVM chain by its id, as "eip155:8453" does Base')
    return str(value)


def _address(value: object) -> str:
    address = text(value)
    if not re.fullmatch("0x[0-9a-fA-F]{40}", address) or not int(address, 16):
        raise ValueError(f"{address!r} is not an address: 0x and 40 hexadecimal digits")
    has_checksum = address[2:] not in (address[2:].lower(), address[2:].upper())
    if has_checksum and not is_checksum_address(address):
        raise ValueError(f"{address} has a typing error, as its capitals do not fit its checksum")
    return to_checksum_address(address)


def _assets(value: object) -> dict[str, Mapping[str, Any]]:
    if not isinstance(value, Mapping):
        raise TypeError("it must be a dict, by currency")
    for currency, asset in value.items():
        if not isinstance(asset, Mapping) or asset.keys() != _ASSET_KEYS:
            raise ValueError(f"{currency} needs exactly {', '.join(sorted(_ASSET_KEYS))}")
        if not all(isinstance(asset[key], str) for key in _ASSET_KEYS - {"DECIMALS"}):
            raise TypeError(f"all but the DECIMALS of {currency} must be strings")
    return {parse_currency(text(currency)): asset for currency, asset in value.items()}


def _timeout(value: Any) -> float:
    if type(value) not in (int, float) or not 0 < value <= MAX_TIMEOUT:
        raise ValueError(f"it must be a number of seconds above zero, and at most {MAX_TIMEOUT}")
    return float(value)


wallet_settings = AppSettings(
    "WALLETS",
    WalletSettings,
    {
        "FACILITATOR": _facilitator,
        "NETWORK": _network,
        "PAY_TO": _address,
        "ASSETS": _assets,
        "HEADERS": function,
        "TIMEOUT": _timeout,
        "AT_ONCE": positive,
    },
    check_id="terms_wallets.E001",
)


def check_settings(**kwargs: Any) -> list[CheckMessage]:
    return wallet_settings.check()


def check_network(**kwargs: Any) -> list[CheckMessage]:
    with suppress(ImproperlyConfigured):
        if (settings := wallet_settings.get()) and settings.network in TEST_NETWORKS:
            problem = f"WALLETS uses the test network {settings.network}, whose money is free."
            return [Warning(problem, hint="Set a real NETWORK.", id="terms_wallets.W002")]
    return []
