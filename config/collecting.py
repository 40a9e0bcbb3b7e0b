"""Python's garbage collector."""

import gc


def collect_seldom() -> None:
    """Imports make many objects that last. Sifting them at every 700th takes a quarter of the time."""
    gc.set_threshold(20_000)


def collect_promptly() -> None:
    """For a small process that has started. What it has made stays, and no collection walks it again."""
    gc.collect()
    gc.freeze()
    gc.set_threshold(700)
