"""The base of every typed record."""

from typing import Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict


class Value(BaseModel):
    """Frozen and serialisable. Validators are built on first use, which keeps start-up short."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    def but(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)


class Tagged(Value):
    """A family of values that are stored under their class's name. Renaming one needs a migration."""

    _classes: ClassVar[dict[str, Any]]

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if Tagged in cls.__bases__:
            cls._classes = {}
        if cls._classes.setdefault(cls.__name__, cls) is not cls:
            raise TypeError(f"two classes are named {cls.__name__}")

    @classmethod
    def named(cls, name: str) -> type[Self]:
        found: type[Self] = cls._classes[name]
        return found
