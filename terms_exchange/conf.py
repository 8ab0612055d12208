"""The `TERMS_EXCHANGE` setting."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cache
from ipaddress import IPv4Network, IPv6Network, ip_network
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.http import HttpRequest
from django.utils.module_loading import import_string

from .protocol.keys import PrivateKey

Network = IPv4Network | IPv6Network

_MAKE_A_DICT = "Make it one, or remove it."


def is_logged_in(request: HttpRequest) -> bool:
    user = getattr(request, "user", None)
    return user is not None and bool(user.is_authenticated)


@dataclass(frozen=True)
class Config:
    """Each setting, read and ready to use. `DISCOVERY.CA_BUNDLE` is `discovery_ca_bundle`."""

    redis: str | None = None
    rate_limit: int = 1200
    database_timeout: float = 2.0
    state_dir: str | None = None
    reader_test: Callable[[HttpRequest], bool] = is_logged_in
    subscriber_scopes: Callable[[Any], Iterable[str] | None] | None = None
    signing_key_file: PrivateKey | None = None
    trusted_proxies: tuple[Network, ...] = ()
    discovery_allow_networks: tuple[Network, ...] = ()
    discovery_ca_bundle: str | None = None


def _text(value: object) -> str:
    if not isinstance(value, str):
        raise TypeError("it must be a string")
    return value


def _positive(value: object) -> int:
    if type(value) is not int or value < 1:
        raise ValueError("it must be a whole number above zero")
    return value


def _seconds(value: Any) -> float:
    if type(value) not in (int, float) or not 0 < value <= 60:
        raise ValueError("it must be a number of seconds above zero, and at most 60")
    return float(value)


def _folder(value: Any) -> str:
    if not Path(value).is_dir():
        raise ValueError(f"there is no folder {value}")
    return str(os.fspath(value))


def _function(value: object) -> object:
    function = import_string(value) if isinstance(value, str) else value
    if not callable(function):
        raise TypeError("it must be the dotted path of a function")
    return function


def _networks(value: object) -> tuple[Network, ...]:
    if not isinstance(value, list | tuple):
        raise TypeError('it must be a list such as ["10.0.0.0/8"]')
    return tuple(map(ip_network, value))


def _file(value: Any) -> str:
    if not Path(value).is_file():
        raise ValueError(f"there is no file {value}")
    return str(os.fspath(value))


_READERS: dict[str, Callable[[Any], object]] = {
    "REDIS": _text,
    "RATE_LIMIT": _positive,
    "DATABASE_TIMEOUT": _seconds,
    "STATE_DIR": _folder,
    "READER_TEST": _function,
    "SUBSCRIBER_SCOPES": _function,
    "SIGNING_KEY_FILE": lambda path: PrivateKey.parse(Path(path).read_bytes()),
    "TRUSTED_PROXIES": _networks,
    "DISCOVERY.ALLOW_NETWORKS": _networks,
    "DISCOVERY.CA_BUNDLE": _file,
}


def read_settings() -> tuple[Config, list[tuple[str, str]]]:
    """Return the usable settings, and a (problem, hint) for each that is not."""
    values: dict[str, Any] = {}
    problems = []
    given = getattr(settings, "TERMS_EXCHANGE", {})
    if not isinstance(given, Mapping):
        return Config(), [("TERMS_EXCHANGE is not a dict.", _MAKE_A_DICT)]
    for name, value in _flatten(given):
        if name == "DISCOVERY":
            if value is not None:
                problems.append(("DISCOVERY in TERMS_EXCHANGE is not a dict.", _MAKE_A_DICT))
        elif name not in _READERS:
            known = get_close_matches(name.upper(), _READERS, n=1) or _READERS
            problems.append(
                (f"TERMS_EXCHANGE has an unknown key, {name}.", f"Use {', '.join(known)}.")
            )
        elif value is not None:
            try:
                values[name.lower().replace(".", "_")] = _READERS[name](value)
            except (ValueError, TypeError, ImportError, OSError) as error:
                problem = f"{name} in TERMS_EXCHANGE cannot be used: {error}."
                problems.append((problem, "Correct it, or remove it to get the default."))
    return Config(**values), problems


@cache
def config() -> Config:
    usable, problems = read_settings()
    if problems:
        raise ImproperlyConfigured(" ".join(text for problem in problems for text in problem))
    return usable


def _flatten(given: Mapping[Any, Any]) -> Iterator[tuple[str, Any]]:
    for name, value in given.items():
        if name == "DISCOVERY" and isinstance(value, Mapping):
            yield from ((f"{name}.{inner}", each) for inner, each in value.items())
        else:
            yield str(name), value
