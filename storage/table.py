"""Moves typed records in and out of a table whose columns are the record's fields."""

from typing import Any, Generic, TypeVar

from pydantic import BaseModel
from pydantic_core import to_json

from config.value import Value
from storage.database import Tx

R = TypeVar("R", bound=Value)

Json = dict[str, Any]


class Table(Generic[R]):
    """Clauses are literals of this package. Values only ever travel as parameters."""

    def __init__(self, name: str, record: type[R]) -> None:
        self._name = name
        self._record = record

    def select(self, tx: Tx, clause: str, *arguments: object) -> list[R]:
        rows = tx.execute(f"SELECT * FROM {self._name} WHERE {clause}", arguments)
        return [self._record.model_validate(dict(row)) for row in rows]

    def first(self, tx: Tx, clause: str, *arguments: object) -> R | None:
        return next(iter(self.select(tx, f"{clause} LIMIT 1", *arguments)), None)

    def get(self, tx: Tx, id: int | str) -> R:
        (record,) = self.select(tx, "id = ?", id)
        return record

    def insert(self, tx: Tx, record: R) -> R:
        """A record whose id is 0 is given the next one."""
        columns = {name: _stored(value) for name, value in record if (name, value) != ("id", 0)}
        names, slots = ", ".join(columns), ", ".join("?" * len(columns))
        cursor = tx.execute(f"INSERT INTO {self._name} ({names}) VALUES ({slots})", [*columns.values()])
        tx.touched.add(self._name)
        return record.but(id=cursor.lastrowid) if getattr(record, "id", None) == 0 else record

    def update(self, tx: Tx, id: int | str, /, **changes: object) -> R:
        settings = ", ".join(f"{name} = ?" for name in changes)
        tx.execute(f"UPDATE {self._name} SET {settings} WHERE id = ?", [*map(_stored, changes.values()), id])
        tx.touched.add(self._name)
        return self.get(tx, id)

    def delete(self, tx: Tx, clause: str, *arguments: object) -> bool:
        tx.touched.add(self._name)
        return tx.execute(f"DELETE FROM {self._name} WHERE {clause}", arguments).rowcount > 0


def _stored(value: object) -> object:
    return to_json(value).decode() if isinstance(value, dict | list | tuple | BaseModel) else value
