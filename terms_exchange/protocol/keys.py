"""Public keys, sets of them, and the Ed25519 keys that we sign with."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from math import inf
from typing import Any, Self

import nacl.signing
from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, padding, rsa
from jwt import PyJWTError
from jwt.algorithms import ECAlgorithm, RSAAlgorithm
from jwt.utils import raw_to_der_signature

from .ed25519 import KeyPair, Verifier
from .encoding import b64, compact_json, json_object, sha256_b64, unb64

# RFC 9421 appendix B.1 prints the private halves of these, so they prove nothing.
TEST_KEYS = frozenset(
    {
        "poqkLGiymh_W0uP6PZFw-dvez3QJT5SolqXBCW38r0U",
        "oD0HwocPBSfpNy5W3bpJeyFGY_IQ_YpqxSjQ3Yd-CLA",
        "BHj8s0GPnMEQtkaULIM-PLgEhLBbuGUQ1vMxmBWZzEo",
        "ydQXMtvbsOsZyFir-Y7A8t7fKEM1gbKPvyFkdpu4fvI",
    }
)
# The upper bounds keep a stranger's key from making verification slow.
RSA_BITS = range(2048, 8193)
MAX_RSA_EXPONENT = 2**32
# Some directories set `nbf` to the moment of each fetch, by a clock that may be ahead of ours.
NBF_LEEWAY_SECONDS = 60
# The draft's example gives seconds, and Cloudflare's demo directory milliseconds. This is the year
# 33658 in the one unit and 2001 in the other, so a number's size tells which is meant.
_MILLISECONDS_FROM = 10**12

_MEMBERS = {"OKP": ("crv", "kty", "x"), "EC": ("crv", "kty", "x", "y"), "RSA": ("e", "kty", "n")}
_CURVES: dict[str, tuple[str, hashes.HashAlgorithm]] = {
    "P-256": ("ecdsa-p256-sha256", hashes.SHA256()),
    "P-384": ("ecdsa-p384-sha384", hashes.SHA384()),
}

# Takes a signature and the signed bytes, and raises unless they agree.
_Check = Callable[[bytes, bytes], object]
_Loaded = tuple[Mapping[str, Any], dict[str, _Check]]


class PublicKey:
    """A JWK that verifies the algorithms of RFC 9421 section 3.3, under their names there."""

    __slots__ = ("_checks", "json", "jwk", "kid", "thumbprint", "validity")

    def __init__(self, jwk: object) -> None:
        if not isinstance(jwk, dict) or str(jwk.get("kty")) not in _MEMBERS:
            raise ValueError("a key must be a JWK of type OKP, EC or RSA")
        members = _MEMBERS[jwk["kty"]]
        if not all(isinstance(jwk.get(name), str) for name in members):
            raise ValueError(f"a key of type {jwk['kty']} needs {', '.join(members)}")
        try:
            canonical, self._checks = _LOADERS[jwk["kty"]]({name: jwk[name] for name in members})
        except (PyJWTError, ValueError) as error:
            raise ValueError(f"unusable {jwk['kty']} key: {error}") from None
        # Written anew from the key's numbers, so that one key has one thumbprint (RFC 7638).
        self.jwk: dict[str, str] = {name: canonical[name] for name in members}
        self.json = compact_json(self.jwk)
        self.thumbprint = sha256_b64(self.json.encode())
        kid = jwk.get("kid")
        self.kid = kid if isinstance(kid, str) and kid.isprintable() else self.thumbprint
        # The JWK's `nbf` and `exp`, where it has them, in Unix seconds.
        self.validity = {
            name: _unix_seconds(name, jwk[name])
            for name in ("nbf", "exp")
            if jwk.get(name) is not None
        }

    def has_expired(self, now: float) -> bool:
        return now >= self.validity.get("exp", inf)

    def is_valid_at(self, now: float) -> bool:
        has_begun = now + NBF_LEEWAY_SECONDS >= self.validity.get("nbf", 0)
        return has_begun and not self.has_expired(now)

    def as_json(self) -> dict[str, Any]:
        return {**self.jwk, "kid": self.kid, "use": "sig", **self.validity}

    def verifies(self, signature: bytes, data: bytes, algorithm: str | None = None) -> bool:
        """With no algorithm named, any that fits the key will do."""
        return key_that_signed([self], signature, data, algorithm) is not None

    def __reduce__(self) -> tuple[type[Self], tuple[dict[str, Any]]]:
        return type(self), (self.as_json(),)


def _unix_seconds(name: str, value: object) -> int:
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value < inf:
        raise ValueError(f"the key's {name} must be a number of seconds since 1970")
    seconds = int(value) // 1000 if value >= _MILLISECONDS_FROM else int(value)
    # Capped, so that a stored time is not taken for milliseconds when it is read again.
    return min(seconds, _MILLISECONDS_FROM - 1)


def key_that_signed(
    keys: Iterable[PublicKey], signature: bytes, data: bytes, algorithm: str | None
) -> PublicKey | None:
    for key in keys:
        for name, check in key._checks.items():
            if algorithm is None or algorithm == name:
                try:
                    check(signature, data)
                except (InvalidSignature, ValueError):
                    continue
                return key
    return None


def _load_ed25519(jwk: dict[str, str]) -> _Loaded:
    raw = unb64(jwk["x"])
    if jwk["crv"] != "Ed25519":
        raise ValueError("it is not an Ed25519 key")
    return {**jwk, "x": b64(raw)}, {"ed25519": Verifier(raw).verify}


def _load_ec(jwk: dict[str, str]) -> _Loaded:
    key = ECAlgorithm.from_jwk(jwk)
    if jwk["crv"] not in _CURVES or not isinstance(key, ec.EllipticCurvePublicKey):
        raise ValueError("its curve is not P-256 or P-384")
    name, digest = _CURVES[jwk["crv"]]

    def check(signature: bytes, data: bytes) -> None:
        key.verify(raw_to_der_signature(signature, key.curve), data, ec.ECDSA(digest))

    return ECAlgorithm.to_jwk(key, as_dict=True), {name: check}


def _load_rsa(jwk: dict[str, str]) -> _Loaded:
    key = RSAAlgorithm.from_jwk(jwk)
    if not isinstance(key, rsa.RSAPublicKey) or key.key_size not in RSA_BITS:
        raise ValueError(f"it must have {RSA_BITS[0]} to {RSA_BITS[-1]} bits")
    if key.public_numbers().e > MAX_RSA_EXPONENT:
        raise ValueError("its exponent is too large")
    pss = padding.PSS(padding.MGF1(hashes.SHA512()), salt_length=64)
    return RSAAlgorithm.to_jwk(key, as_dict=True), {
        "rsa-pss-sha512": partial(key.verify, padding=pss, algorithm=hashes.SHA512()),
        "rsa-v1_5-sha256": partial(
            key.verify, padding=padding.PKCS1v15(), algorithm=hashes.SHA256()
        ),
    }


_LOADERS = {"OKP": _load_ed25519, "EC": _load_ec, "RSA": _load_rsa}


class KeySet:
    """The keys of one owner, found by thumbprint or by `kid`."""

    def __init__(self, keys: Iterable[PublicKey] = ()) -> None:
        self._keys = tuple(keys)
        self._by_id: dict[str, tuple[PublicKey, ...]] = {}
        for key in self._keys:
            for name in {key.thumbprint, key.kid}:
                self._by_id[name] = (*self._by_id.get(name, ()), key)

    @classmethod
    def from_json(cls, document: Mapping[str, Any], *, max_keys: int | None = None) -> Self:
        """Read a JWK Set or a bare JWK, leaving out the entries that cannot be used."""
        entries = _entries(document)
        if max_keys is not None and len(entries) > max_keys:
            raise ValueError(f"more than {max_keys} keys")
        keys = []
        for entry in entries:
            with suppress(ValueError):
                keys.append(_signing_key(entry))
        return cls(keys)

    @classmethod
    def parse(cls, source: bytes | str) -> Self:
        """Read keys that a person supplied. With none usable, the error says why."""
        document = json_object(source)
        keys = cls.from_json(document)
        if not keys:
            for entry in _entries(document):
                _signing_key(entry)
            raise ValueError("the key set is empty")
        return keys

    def find(self, key_id: str | None) -> tuple[PublicKey, ...]:
        """Return the keys that go by `key_id`, or all of them for None."""
        return self._keys if key_id is None else self._by_id.get(key_id, ())

    def find_valid(self, key_id: str | None, now: float) -> tuple[PublicKey, ...]:
        """Like `find`, for a new request. Audits use `find`, since old evidence outlives a key."""
        return tuple([key for key in self.find(key_id) if key.is_valid_at(now)])

    def as_json(self) -> dict[str, Any]:
        return {"keys": [key.as_json() for key in self._keys]}

    def __iter__(self) -> Iterator[PublicKey]:
        return iter(self._keys)

    def __len__(self) -> int:
        return len(self._keys)


def _entries(document: Mapping[str, Any]) -> list[Any]:
    entries = [document] if "kty" in document else document.get("keys")
    if not isinstance(entries, list):
        raise ValueError('not a JWK Set: it has no "keys" list')
    return entries


def _signing_key(entry: Any) -> PublicKey:
    key = PublicKey(entry)
    if key.thumbprint in TEST_KEYS:
        raise ValueError("this is a test key from RFC 9421, which anyone can sign with")
    if entry.get("use", "sig") != "sig":
        raise ValueError("the key is not meant for signatures")
    return key


class PrivateKey(KeyPair):
    """An Ed25519 signing key."""

    def __init__(self, seed: bytes) -> None:
        super().__init__(seed)
        self.seed = seed
        self.public = PublicKey({"kty": "OKP", "crv": "Ed25519", "x": b64(self.public_key)})

    @classmethod
    def generate(cls) -> Self:
        return cls(bytes(nacl.signing.SigningKey.generate()))

    @classmethod
    def parse(cls, source: bytes) -> Self:
        """Read a private JWK or an unencrypted PEM file."""
        with suppress(ValueError, TypeError, UnsupportedAlgorithm):
            if b"-----BEGIN" in source:
                key = serialization.load_pem_private_key(source, password=None)
                if isinstance(key, ed25519.Ed25519PrivateKey):
                    return cls(key.private_bytes_raw())
            elif (jwk := json_object(source)).get("crv") == "Ed25519" and "d" in jwk:
                return cls(unb64(str(jwk["d"])))
        raise ValueError("not an Ed25519 private key, as a JWK or an unencrypted PEM file")

    def as_json(self) -> dict[str, str]:
        return {**self.public.jwk, "kid": self.public.thumbprint, "d": b64(self.seed)}

    def public_jwks(self) -> dict[str, Any]:
        return KeySet([self.public]).as_json()
