"""Signs a device with its account's identity, which nio can't. Many clients refuse unsigned devices."""

import hmac
import secrets

from Crypto.Cipher import AES
from Crypto.Hash import SHA256
from Crypto.Protocol.KDF import HKDF
from Crypto.Signature import eddsa
from nio import Api
from unpaddedbase64 import decode_base64, encode_base64

from bot.matrix.api import Call, Json, Refused
from bot.matrix.registration import password_proof
from config.problem import Problem

_SELF_SIGNING = "m.cross_signing.self_signing"
_BASE58 = "123456789ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijkmnopqrstuvwxyz"


class SigningKey:
    def __init__(self, seed: str = "") -> None:
        self.seed = seed or encode_base64(secrets.token_bytes(32))
        self._key = eddsa.import_private_key(decode_base64(self.seed))
        self.public = encode_base64(self._key.public_key().export_key(format="raw"))

    def describe(self, user: str, usage: str) -> Json:
        return {"user_id": user, "usage": [usage], "keys": {f"ed25519:{self.public}": self.public}}

    def sign(self, user: str, keys: Json) -> Json:
        bare = {name: value for name, value in keys.items() if name not in ("signatures", "unsigned")}
        signature = encode_base64(eddsa.new(self._key, "rfc8032").sign(Api.to_canonical_json(bare).encode()))
        return bare | {"signatures": {user: {f"ed25519:{self.public}": signature}}}


async def publish_identity(
    call: Call, user: str, master: SigningKey, self_signing: SigningKey, password: str
) -> None:
    identity = {
        "master_key": master.describe(user, "master"),
        "self_signing_key": master.sign(user, self_signing.describe(user, "self_signing")),
    }
    try:
        await call("POST", "keys", "device_signing", "upload", body=identity)
    except Refused as refusal:
        if "flows" not in refusal.answer or not password:
            raise
        proof = password_proof(user, password) | {"session": refusal.answer.get("session")}
        await call("POST", "keys", "device_signing", "upload", body=identity | {"auth": proof})


async def sign_device(call: Call, self_signing: SigningKey, device: Json) -> Json:
    """The device's keys with both signatures. Empty if the homeserver didn't take ours."""
    user = device["user_id"]
    signed = self_signing.sign(user, device)
    answer = await call("POST", "keys", "signatures", "upload", body={user: {device["device_id"]: signed}})
    signed["signatures"][user] |= device["signatures"][user]
    return {} if answer.get("failures") else signed


async def recover_self_signing(call: Call, user: str, recovery_key: str) -> SigningKey:
    """The key that another client left in the account's secret storage."""
    wrong = Problem(f"The recovery key doesn't open the secrets of {user}. Copy it again from your client.")
    try:
        number = 0
        for letter in "".join(recovery_key.split()):
            number = number * 58 + _BASE58.index(letter)
        # Two bytes of prefix, the key, and a parity byte.
        storage_key = number.to_bytes(35)[2:34]
        stored = await call("GET", "user", user, "account_data", _SELF_SIGNING)
    except (ValueError, OverflowError, Refused):
        raise wrong from None
    derived = HKDF(storage_key, 64, bytes(32), SHA256, context=_SELF_SIGNING.encode())
    for sealed in stored.get("encrypted", {}).values():
        ciphertext, iv, mac = (decode_base64(sealed[part]) for part in ("ciphertext", "iv", "mac"))
        if hmac.compare_digest(hmac.digest(derived[32:], ciphertext, "sha256"), mac):
            cipher = AES.new(derived[:32], AES.MODE_CTR, nonce=b"", initial_value=iv)
            return SigningKey(cipher.decrypt(ciphertext).decode())
    raise wrong
