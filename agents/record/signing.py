"""The installation's Ed25519 key. nio loads pycryptodome anyway, where `cryptography` would add 9 MB."""

from contextlib import suppress
from functools import cached_property
from pathlib import Path

from Crypto.PublicKey import ECC
from Crypto.Signature import eddsa

from config.private_file import write_private
from config.problem import Problem


class Signer:
    def __init__(self, path: Path) -> None:
        """Makes the key if there is none."""
        if not path.exists():
            write_private(path, ECC.generate(curve="Ed25519").export_key(format="PEM") + "\n")
        key = None
        with suppress(ValueError):
            key = ECC.import_key(path.read_bytes().strip())
        if not (key and key.curve == "Ed25519" and key.has_private()):
            raise Problem(f"{path} holds no Ed25519 key. Restore it, or delete it to get a new key.")
        self._key = key

    @cached_property
    def public_key(self) -> str:
        return self._key.public_key().export_key(format="raw").hex()

    def sign(self, data: bytes) -> str:
        return eddsa.new(self._key, "rfc8032").sign(data).hex()


def signed_by(public_key: str, signature: str, data: bytes) -> bool:
    try:
        key = eddsa.import_public_key(bytes.fromhex(public_key))
        eddsa.new(key, "rfc8032").verify(data, bytes.fromhex(signature))
    except ValueError:
        return False
    # The library also takes Ed448 keys, and those of small order, for which one signature fits all data.
    return key.curve == "Ed25519" and not (key.pointQ * 8).is_point_at_infinity()
