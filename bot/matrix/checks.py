"""Tries the homeserver, each account and its encryption, for `doctor` and `init`."""

from collections.abc import Sequence
from contextlib import suppress

from bot.matrix.api import Refused
from bot.matrix.bots import Bots, open_bots
from bot.matrix.device import Device
from bot.matrix.homeserver import Embedded
from config.home import Home
from config.matrix import MatrixSettings
from config.problem import Problem, Transient
from config.value import Value

ENCRYPTION = "encryption"


class Check(Value):
    name: str
    ok: bool
    detail: str


async def check_matrix(
    home: Home,
    settings: MatrixSettings,
    embedded: Embedded | None,
    *,
    owners: Sequence[str] = (),
    running: bool = False,
) -> list[Check]:
    """Signs in where that is still to do, unless the bots are `running` and their keys are in use."""
    checks = []
    name = "homeserver"
    try:
        async with open_bots(home, settings, embedded, rediscover=True) as bots:
            await bots.api.call("GET", "versions", under="/_matrix/client")
            checks.append(Check(name=name, ok=True, detail=bots.api.url))
            name = "accounts"
            if not running:
                await bots.sign_in_new()
            signed = {device.user_id: await _is_signed(device, running) for device in bots.devices}
            checks += [Check(name=name, ok=True, detail=", ".join(signed)), _encryption(signed)]
            name = "owners"
            checks += [await _owners(bots, owners, embedded)] if owners or not embedded else []
    except Problem as problem:
        checks.append(Check(name=name, ok=False, detail=str(problem)))
    return checks


async def _is_signed(device: Device, running: bool) -> bool:
    """Asks the homeserver, since another client may have reset the account's identity."""
    if not running:
        # The first request finds out whether the token was revoked.
        with suppress(Transient):
            await device.listed_keys()
        await _prepare(device)
    elif not device.credentials.kept.access_token:
        raise Problem(f"{device.credentials.name} isn't signed in. The log of `patchroom up` says why.")
    keys, identity = await device.listed_keys()
    signatures = (keys or {}).get("signatures", {}).get(device.user_id, {})
    return bool(identity and identity["keys"].keys() & signatures.keys())


async def _prepare(device: Device) -> None:
    try:
        await device.prepare()
    except Transient as limit:
        if not limit.retry_after:
            raise
        raise Problem(
            f"The homeserver's login limit lets {device.credentials.name} sign in after "
            f"{limit.retry_after:.0f} s. `patchroom up` does that by itself; a token needs no login."
        ) from None


def _encryption(signed: dict[str, bool]) -> Check:
    unsigned = [user for user, is_signed in signed.items() if not is_signed]
    if not unsigned:
        return Check(name=ENCRYPTION, ok=True, detail="Each device is cross-signed.")
    return Check(
        name=ENCRYPTION,
        ok=False,
        detail=f"The device of {', '.join(unsigned)} isn't cross-signed, so some clients won't talk to it. "
        "If another client set up the account's encryption, give its recovery key as recovery_key.",
    )


async def _owners(bots: Bots, owners: Sequence[str], embedded: Embedded | None) -> Check:
    if not owners:
        raise Problem('Nobody may command the bots. Add `owners: ["@you:example.org"]` to the settings.')
    for owner in owners:
        if any(owner == device.user_id for device in bots.devices):
            raise Problem(f"{owner} is the bots' own account, which they never obey. Give them another.")
        if embedded and not owner.endswith(f":{embedded.server_name}"):
            raise Problem(f"The embedded homeserver can't reach {owner}. Run `patchroom init`.")
        try:
            await bots.devices[0].call("GET", "profile", owner)
        except Refused as refusal:
            # Some homeservers show a profile only to those who share a room.
            if refusal.status == 404:
                raise Problem(f"There is no account {owner}. Check its spelling.") from None
    return Check(name="owners", ok=True, detail=", ".join(owners))
