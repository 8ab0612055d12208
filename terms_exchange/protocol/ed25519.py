"""Ed25519 through PyNaCl's libsodium, which takes about half as long as OpenSSL."""

from nacl.bindings import crypto_sign, crypto_sign_open, crypto_sign_seed_keypair
from nacl.bindings import crypto_sign_BYTES as SIGNATURE_BYTES
from nacl.bindings import crypto_sign_PUBLICKEYBYTES as PUBLIC_KEY_BYTES
from nacl.exceptions import BadSignatureError


class Verifier:
    def __init__(self, public_key: bytes) -> None:
        if len(public_key) != PUBLIC_KEY_BYTES:
            raise ValueError("it is not an Ed25519 key")
        self._key = public_key

    def verify(self, signature: bytes, data: bytes) -> None:
        """Raise `ValueError` unless this key made the signature."""
        # libsodium takes both as one string, so a short signature would borrow from the data.
        if len(signature) != SIGNATURE_BYTES:
            raise ValueError("the signature has the wrong length")
        try:
            crypto_sign_open(signature + data, self._key)
        except BadSignatureError:
            raise ValueError("the signature does not verify") from None


class KeyPair:
    def __init__(self, seed: bytes) -> None:
        self.public_key, self._secret = crypto_sign_seed_keypair(seed)

    def sign(self, data: bytes) -> bytes:
        return crypto_sign(data, self._secret)[:SIGNATURE_BYTES]
