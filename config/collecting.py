"""Python's garbage collector."""

import gc


def collect_seldom() -> None:
    """Imports make many objects that last. Sifting them at every 700th takes a quarter of the time."""
    gc.set_threshold(20_000)
