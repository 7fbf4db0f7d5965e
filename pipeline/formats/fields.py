"""Header fields as instruments write them: text, numbers, units and times."""

import json
from codecs import BOM_UTF8
from contextlib import suppress
from datetime import UTC, datetime

from pipeline.formats.errors import not_heights
from pipeline.units import LENGTH, plain_spelling

_SPELLED_OUT = {
    "picometer": "pm",
    "nanometer": "nm",
    "micrometer": "um",
    "micron": "um",
    "æm": "um",  # the micro sign of the DOS code page, read as Latin-1
    "millimeter": "mm",
    "centimeter": "cm",
    "meter": "m",
}
_METRES = {**LENGTH.sizes, "å": 1e-10, "angstrom": 1e-10, "in": 0.0254, "inch": 0.0254}
# A byte that is not UTF-8 decodes to a lone surrogate; old software means the Latin-1 letter by it.
_LATIN_1 = {0xDC00 + byte: byte for byte in range(0x80, 0x100)}
_FIRST_REAL_YEAR = 1981  # instruments with no clock write a date just after 1970 or 1980 began


def as_utf8(data: bytes) -> bytes:
    """With no byte order mark. Text of one byte to a letter stays as it is."""
    if (encoding := json.detect_encoding(data)).startswith("utf-8"):
        return data.removeprefix(BOM_UTF8)
    return data.decode(encoding, "replace").encode()


def decoded(raw: bytes) -> str:
    return raw.decode(errors="surrogateescape").translate(_LATIN_1)


def label(raw: bytes | str | None) -> str | None:
    """One line of printable text, or None for a blank. Fixed-width fields hold rubbish after a NUL."""
    text = decoded(raw.partition(b"\0")[0]) if isinstance(raw, bytes) else raw or ""
    if not text.isprintable():
        text = "".join(c if c.isprintable() else " " for c in text)
    return " ".join(text.split()) or None


def joined(*parts: str | None) -> str | None:
    return " ".join(filter(None, parts)) or None


def number(written: str) -> float:
    return float(written.replace(",", "."))


def length_unit(written: str) -> float | None:
    """Metres in one of this unit; None if it is not a length."""
    name = plain_spelling(written.lower()).replace("metre", "meter")
    singular = name.removesuffix("s") if len(name) > 4 else name
    return _METRES.get(_SPELLED_OUT.get(singular, singular))


def metres_in(unit: str | None, axis: str) -> float | None:
    """None if the file states no unit. Any unit but a length is refused."""
    if not unit:
        return None
    if (size := length_unit(unit)) is None:
        raise not_heights(f"its {axis} unit is '{unit[:40]}', which is not a known length")
    return size


def unix_time(seconds: float) -> datetime | None:
    with suppress(ValueError, OverflowError, OSError):
        return _if_set(datetime.fromtimestamp(seconds, UTC))
    return None


def written_time(text: str | None, *layouts: str) -> datetime | None:
    """By the first layout that fits, or as ISO 8601 if none is given. A bad date never stops a read."""
    for layout in layouts or (None,):
        with suppress(ValueError, OverflowError):
            if layout is None:
                return _if_set(datetime.fromisoformat(text or ""))
            return _if_set(datetime.strptime(text or "", layout))  # noqa: DTZ007 - the file has no zone
    return None


def _if_set(moment: datetime) -> datetime | None:
    return moment if _FIRST_REAL_YEAR <= moment.year < 9999 else None
