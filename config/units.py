"""Durations and sizes as people write them."""

import re
from typing import Annotated

from pydantic import BeforeValidator, ByteSize, Field

_UNITS = {"d": 86400, "h": 3600, "m": 60, "s": 1}
_PART = r"(\d{1,9}(?:\.\d+)?)\s*(d(?:ays?)?|h(?:(?:ou)?rs?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?)\s*"
_LONGEST = 366 * 86400


def parse_duration(written: object) -> object:
    if not isinstance(written, str):
        return written
    text = written.strip().lower()
    if not re.fullmatch(f"(?:{_PART})+", text):
        raise ValueError("write a number with its unit, such as 90s, 15m, 2h or 3d")
    return round(sum(float(number) * _UNITS[unit[0]] for number, unit in re.findall(_PART, text)))


def show_duration(seconds: int) -> str:
    """The form that `parse_duration` reads back."""
    unit = next(unit for unit, size in _UNITS.items() if seconds % size == 0)
    return f"{seconds // _UNITS[unit]}{unit}"


def _needs_unit(written: object) -> object:
    if isinstance(written, str) and not re.fullmatch(r"\s*[\d.]+\s*[a-zA-Z]+\s*", written):
        raise ValueError("write a number with its unit, such as 512MB or 8GB")
    return written


Seconds = Annotated[int, Field(gt=0, le=_LONGEST), BeforeValidator(parse_duration)]
Size = Annotated[ByteSize, Field(gt=0), BeforeValidator(_needs_unit)]


def parse_dollars(written: object) -> object:
    if not isinstance(written, str):
        return written
    if not (
        found := re.fullmatch(r"\s*\$?\s*(\d{1,9}(?:,\d{3})*(?:\.\d+)?)\s*(?:\$|usd)?\s*", written.lower())
    ):
        raise ValueError("write US dollars with a point, such as $10 or $2.50")
    return found[1].replace(",", "")


def show_dollars(dollars: float) -> str:
    return f"${dollars:,.2f}".removesuffix(".00")


def parse_count(written: object) -> object:
    if not isinstance(written, str):
        return written
    if not (
        found := re.fullmatch(
            r"\s*(\d{1,12}(?:,\d{3})*)\s*|\s*(\d{1,9}(?:\.\d+)?)\s*([km])\s*", written.lower()
        )
    ):
        raise ValueError("write a whole number, such as 500000, 500k or 1.5M")
    return found[1].replace(",", "") if found[1] else round(float(found[2]) * {"k": 1e3, "m": 1e6}[found[3]])


Dollars = Annotated[float, Field(gt=0, le=10**9), BeforeValidator(parse_dollars)]
Count = Annotated[int, Field(gt=0, le=10**12), BeforeValidator(parse_count)]
