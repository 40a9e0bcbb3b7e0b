import asyncio
import signal

import pytest

from bot.cli import up


@pytest.mark.parametrize(("inherited", "lives"), [(signal.SIG_DFL, False), (signal.SIG_IGN, True)])
def test_a_closed_terminal_stops_the_bots_unless_they_run_under_nohup(monkeypatch, inherited, lives):
    monkeypatch.setattr(up.threading.Timer, "start", lambda _: None)
    lived = asyncio.Event()

    async def main():
        signal.raise_signal(signal.SIGHUP)
        for _ in range(10):
            await asyncio.sleep(0)
        lived.set()

    before = signal.signal(signal.SIGHUP, inherited)
    try:
        up.until_stopped(main())
    finally:
        signal.signal(signal.SIGHUP, before)
    assert lived.is_set() == lives
