"""What a search answers with."""

from config.value import Value


class Hit(Value):
    """A file, its likeliest definitions (best first), the reasons, and the line to start reading at."""

    path: str
    score: float
    symbols: tuple[str, ...] = ()
    why: tuple[str, ...] = ()
    line: int = 1
