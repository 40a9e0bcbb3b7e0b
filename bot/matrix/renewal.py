"""Makes the bots' encryption sound again after a restore.

The lost home went on using each Olm session, took room keys that the backup lacks, and published one-time
keys whose secret halves are gone.
"""

import sqlite3
from contextlib import closing, suppress

from bot.matrix.api import Refused
from bot.matrix.bots import Bots
from bot.matrix.device import Device
from bot.matrix.keys import ONE_TIME_KEY
from config.problem import Transient

# Twice as many as a device publishes.
_MOST_ONE_TIME_KEYS = 100


async def renew(bots: Bots, moved_on: bool) -> None:
    """Room keys stay, so what could be read still can."""
    for device in bots.devices:
        if device.role not in bots.listeners:
            # It reads nothing, so it needs no new device, whose login could be held up for minutes.
            _forget_sessions(device)
        elif device.credentials.password:
            await _replace(bots, device)
        elif moved_on:
            _forget_sessions(device)
            await _use_up_one_time_keys(device)


async def _replace(bots: Bots, device: Device) -> None:
    """Each client shares its room keys with a device that it hasn't seen."""
    await bots.ready(device.role)
    with suppress(Refused):
        await device.call("POST", "logout", body={})
    # The device learns from this that it is signed out, as it would after a revocation.
    with suppress(Transient):
        await device.call("GET", "account", "whoami")
    await bots.ready(device.role)


def _forget_sessions(device: Device) -> None:
    """Sending with one would use a message key twice. The next message opens a new session."""
    store = device.credentials.path.with_suffix(".db")
    if store.exists():
        with closing(sqlite3.connect(store)) as keys, keys:
            keys.execute("DELETE FROM olmsessions")


async def _use_up_one_time_keys(device: Device) -> None:
    """Matrix has no other way to withdraw them. The next sync publishes new ones."""
    own = {"one_time_keys": {device.user_id: {device.credentials.kept.device_id: ONE_TIME_KEY}}}
    for _ in range(_MOST_ONE_TIME_KEYS):
        claimed = await device.call("POST", "keys", "claim", body=own)
        if not any(claimed["one_time_keys"].get(device.user_id, {}).values()):
            return
