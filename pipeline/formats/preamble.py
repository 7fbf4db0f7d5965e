"""The free-form lines above a plain table of numbers, and what they say about it."""

import re
from dataclasses import dataclass

from pipeline.formats.errors import FormatError
from pipeline.formats.fields import decoded, length_unit, metres_in, number
from pipeline.formats.text import header_lines, separator_in

_NUMBER = r"[-+]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:e[-+]?\d+)?"
_VOID = r"nan\(ind\)|no ?data|1\.#qnan|1\.#in[df]|#?n/a|\b(?:nan|bad|infinity|inf|na)\b"
_NUMBERS_ONLY = re.compile(rf'(?i)(?:{_VOID}|[-+\d\s.,;"]|(?<=[\d.,])e)++'.encode())
_FACT = re.compile(
    r"(?P<key>[^=:：,;\t(\[]+)(?:[(\[](?P<unit>[^)\]]*)[)\]])?[\s\"]*[=:：,;\t][\s\"=,;]*(?P<value>.+)"  # noqa: RUF001
)
_QUANTITY = re.compile(rf"(?i)({_NUMBER})[\s\",;]*(.*)")
_TITLE = re.compile(r"(?i)(x|y|z|height)(?:[\s_/]*[(\[]?\s*([^\s)\]]*)\s*[)\]]?)")
_LONGEST_LINE = 500  # a longer one is no fact

# Gwyddion writes the first three in the user's language.
_SPELLINGS = {
    "width": "width|breite|largeur|anchura|larghezza|largura|šířka|ширина|幅|폭|x length",
    "height": "height|höhe|hauteur|altura|altezza|výška|высота|高さ|높이|y length",
    "unit": "value units|einheiten|unités|unidades de valor|unità valore|jednotky hodnot|единицы измерения|"
    "値の単位|값 단위|z unit|z units|height unit|height units|data unit|unit|units",
    "lateral unit": "lateral unit|lateral units|xy unit|xy units",
    "factor": "height conversion factor",
    "pitch": "pixel size|pixel pitch|pitch|pixel spacing",
    "dx": "dx|x pitch|pitch x|pixel size x|x pixel size|x spacing|x step",
    "dy": "dy|y pitch|pitch y|pixel size y|y pixel size|y spacing|y step",
    "rows": "rows|y pixels",
    "columns": "columns|cols|x pixels",
}
_KEYS = {spelling: key for key, spellings in _SPELLINGS.items() for spelling in spellings.split("|")}


@dataclass(frozen=True)
class Preamble:
    facts: dict[str, str]
    last_line: str
    start: int  # of the first line of numbers
    separator: bytes
    fields: int  # on that line, at most

    @property
    def shape(self) -> tuple[int, int] | None:
        rows, columns = self.facts.get("rows", ""), self.facts.get("columns", "")
        return (int(rows), int(columns)) if rows.isdigit() and columns.isdigit() else None

    @property
    def height_unit(self) -> float | None:
        """Phase maps give radians, and a factor to metres."""
        if "factor" in self.facts:
            return number(self.facts["factor"].removesuffix("-> m"))
        return metres_in(self.facts.get("unit"), "height")

    @property
    def lateral_unit(self) -> float | None:
        return metres_in(self.facts.get("lateral unit"), "lateral")

    def length(self, key: str) -> float | None:
        """In metres. A number with no unit might be pixels, and is not used."""
        found = _QUANTITY.fullmatch(self.facts.get(key, ""))
        unit = length_unit(found[2]) if found else None
        return number(found[1]) * unit if found and unit else None

    def titles(self) -> dict[str, tuple[int, float | None]]:
        """The place and unit of the columns headed x, y and z. Empty unless all three are there."""
        line = self.last_line.lstrip("#% ")
        names = re.split("[,;\t]", line) if re.search("[,;\t]", line) else re.split(r" +(?![ (\[/])", line)
        found = {}
        for place, name in enumerate(names):
            if title := _TITLE.fullmatch(name.strip('" ')):
                unit = length_unit(title[2])
                if title[2] and unit is None and name.rstrip('" ').endswith((")", "]")):
                    unit = (
                        None
                        if title[2].lower() in ("px", "pixel", "pixels")
                        else metres_in(title[2], title[1])
                    )
                found.setdefault(title[1].lower().replace("height", "z"), (place, unit))
        return found if len(found) == 3 else {}


def read_preamble(text: bytes) -> Preamble | None:
    """None if no line of numbers follows."""
    facts: dict[str, str] = {}
    last_line, first_empty = "", None
    for line in header_lines(text):
        if not line[0].strip(b'\t ,;"'):
            # Separators alone: a row of voids, or a spreadsheet's blank line. The table's reader decides.
            first_empty = line.start() if first_empty is None else first_empty
        elif _NUMBERS_ONLY.fullmatch(line[0]):
            separator = separator_in(line[0])
            fields = line[0].count(separator) + 1 if separator else len(line[0].split())
            if fields > 1:
                start = line.start() if first_empty is None else first_empty
                return Preamble(facts, last_line, start, separator, fields)
        else:
            last_line, first_empty = decoded(line[0]), None
            _gather(facts, last_line[:_LONGEST_LINE].strip('\t ,;"#%'))
    return None


def _gather(facts: dict[str, str], line: str) -> None:
    if size := re.fullmatch(r"h=(\d+)\W+w=(\d+)", line):
        facts["rows"], facts["columns"] = size.groups()
    elif found := _FACT.fullmatch(line):
        key = _KEYS.get(" ".join(re.sub("[-_]", " ", found["key"].strip('"').lower()).split()))
        value = f"{found['value']} {found['unit'] or ''}".strip()
        if key and facts.setdefault(key, value) != value:
            raise FormatError(f"its header gives the {key} twice, as '{facts[key]}' and '{value}'; keep one")
