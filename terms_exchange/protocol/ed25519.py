"""Ed25519 through PyNaCl's libsodium.

The two frequent calls go to its C functions. PyNaCl's wrappers also copy the message out, which
nothing here needs, and cost a few microseconds of each request.
"""

from nacl._sodium import ffi, lib
from nacl.bindings import crypto_sign_BYTES as SIGNATURE_BYTES
from nacl.bindings import crypto_sign_PUBLICKEYBYTES as PUBLIC_KEY_BYTES
from nacl.bindings import crypto_sign_seed_keypair

_NULL, _BYTES = ffi.NULL, ffi.typeof("unsigned char[]")


class Verifier:
    def __init__(self, public_key: bytes) -> None:
        if len(public_key) != PUBLIC_KEY_BYTES:
            raise ValueError("it is not an Ed25519 key")
        self._key = public_key

    def verify(self, signature: bytes, data: bytes) -> None:
        """Raise `ValueError` unless this key made the signature."""
        # libsodium takes both as one string, so a short signature would borrow from the data.
        signed, is_whole = signature + data, len(signature) == SIGNATURE_BYTES
        if not is_whole or lib.crypto_sign_open(_NULL, _NULL, signed, len(signed), self._key):
            raise ValueError("the signature does not verify")


class Signer:
    def __init__(self, seed: bytes) -> None:
        self.public_key, self._secret = crypto_sign_seed_keypair(seed)

    def sign(self, data: bytes) -> bytes:
        signed = ffi.new(_BYTES, SIGNATURE_BYTES + len(data))
        lib.crypto_sign(signed, _NULL, data, len(data), self._secret)
        return bytes(ffi.buffer(signed, SIGNATURE_BYTES))
