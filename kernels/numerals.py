"""Lines of decimal numerals to floats, several times faster than `numpy.loadtxt`, with gaps allowed."""

import numpy as np
from numpy.typing import NDArray

from kernels.lean import lean

BLANKS = 0  # as a separator: any run of spaces and tabs
EMPTY = np.inf  # stands for an empty field; a word for "not measured", or an overflow, gives NaN
POINT, COMMA = 1, 2  # flags for the decimal marks that were met

_TAB, _LINE_END, _RETURN, _SPACE, _QUOTE, _PLUS, _COMMA, _MINUS, _POINT, _ZERO, _E = b'\t\n\r "+,-.0e'
_LOWER_CASE = 0x20
_BLANK = np.isin(np.arange(256), (_TAB, _RETURN, _SPACE))
_POWERS = np.array([float(f"1e{power}") for power in range(309)])
_FULL = 10**17  # further digits cannot change a float64
# Longest first; "1.#" and "nan(ind)" are how Microsoft's C library prints them.
_WORDS = b"infinity|nan(ind)|no data|nodata|1.#qnan|1.#ind|1.#inf|#n/a|n/a|nan|bad|inf|na|"
_VOID_WORDS = np.frombuffer(_WORDS.replace(b"|", b"\0"), np.uint8)


@lean(forceinline=True)
def _after_void_word(text: NDArray[np.uint8], start: int) -> int:
    at, matching = start, True
    for letter in _VOID_WORDS:
        if letter == 0:
            if matching:
                return at
            at, matching = start, True
        elif matching:
            matching = text[at] == letter or (letter >= 97 and text[at] | _LOWER_CASE == letter)
            at += 1
    return start


@lean(forceinline=True)
def _digit(text: NDArray[np.uint8], at: int) -> int:
    """Above 9 for any other byte. An unsigned index spares the test for a negative one."""
    return (np.int64(text[np.uint64(at)]) - _ZERO) & 0xFF  # type: ignore[return-value]


@lean(forceinline=True)
def _numeral(text: NDArray[np.uint8], start: int, comma: bool) -> tuple[float, int, int]:
    """Its value, its end (`start` if there is none) and its decimal mark."""
    at = start + (text[start] in (_MINUS, _PLUS))
    first = at
    mantissa = power = mark = 0
    while _digit(text, at) <= 9:
        if mantissa < _FULL:
            mantissa = 10 * mantissa + _digit(text, at)
        else:
            power += 1
        at += 1
    if text[at] == _POINT or (comma and text[at] == _COMMA):
        mark = POINT if text[at] == _POINT else COMMA
        at += 1
        while _digit(text, at) <= 9:
            if mantissa < _FULL:
                mantissa = 10 * mantissa + _digit(text, at)
                power -= 1
            at += 1
    if at - first == (mark > 0) or text[at] == ord("#"):
        end = _after_void_word(text, first)
        return np.nan, end if end > first else start, 0
    if text[at] | _LOWER_CASE == _E:
        sign = -1 if text[at + 1] == _MINUS else 1
        at += 1 + (text[at + 1] in (_MINUS, _PLUS))
        first, exponent = at, 0
        while _digit(text, at) <= 9:
            exponent = min(10 * exponent + _digit(text, at), 9999)
            at += 1
        if at == first:
            return np.nan, start, 0
        power += sign * exponent
    # Exact for up to 15 digits and powers up to 22 (Clinger 1990), else within two units in the last place.
    if power < 0:
        value = mantissa / _POWERS[-power] if power >= -308 else 0.0
    else:
        value = mantissa * _POWERS[min(power, 308)]
        if value == np.inf or (power > 308 and mantissa):
            value = np.nan
    return -value if text[start] == _MINUS else value, at, mark


@lean(forceinline=True)
def _after_blanks(text: NDArray[np.uint8], at: int, separator: int) -> int:
    while _BLANK[text[np.uint64(at)]] and text[np.uint64(at)] != separator:
        at += 1
    return at


@lean(forceinline=True)
def _after_words(text: NDArray[np.uint8], at: int, separator: int) -> int:
    """The end of a field of any text. A separator between quotes is part of it."""
    opens_quoted, quoted = text[at] == _QUOTE, False
    while text[at] != _LINE_END:
        if text[at] == _QUOTE:
            quoted = opens_quoted and not quoted
        elif not quoted and (_BLANK[text[at]] if separator == BLANKS else text[at] == separator):
            break
        at += 1
    return at


@lean(forceinline=True)
def parse_lines(
    text: NDArray[np.uint8],
    at: int,
    separator: int,
    values: NDArray[np.float64],
    counts: NDArray[np.int32],
    skipped: int,
) -> tuple[int, int, int, int]:
    """Fill `values`, and `counts` with the fields on each line that is not blank.

    `text` ends in a line end, and `counts` is as long as `values`. A column whose bit is set in `skipped` may
    hold any text, and reads as empty. Stops before the first line that holds something else than numerals in
    another column. Returns the number of values (-1 if there was no room), the number of lines, where it
    stopped, and the decimal marks.
    """
    filled = lines = marks = 0
    while at < text.size:
        line_start, first, line_marks = at, filled, 0
        at = _after_blanks(text, at, separator)
        more = text[at] != _LINE_END
        while more:
            if filled == values.size:
                return -1, lines, line_start, marks
            if skipped and skipped >> min(filled - first, 62) & 1:
                if text[line_start] == ord("#") and _BLANK[text[line_start + 1]]:  # a comment, not a label
                    return first, lines, line_start, marks
                values[filled], end = EMPTY, _after_words(text, at, separator)
            else:
                quoted = text[at] == _QUOTE
                value, end, mark = _numeral(text, at + quoted, quoted or separator != _COMMA)
                values[filled] = value if end > at + quoted else EMPTY
                line_marks |= mark
                if quoted and text[end] != _QUOTE:
                    return first, lines, line_start, marks
                end += quoted
            filled += 1
            at = _after_blanks(text, end, separator)
            if text[at] == _LINE_END:
                more = False
            elif separator != BLANKS and text[at] == separator:
                at = _after_blanks(text, at + 1, separator)
            elif separator != BLANKS or at == end:
                return first, lines, line_start, marks
        at += 1
        if filled > first:
            counts[lines] = filled - first
            lines += 1
            marks |= line_marks
    return filled, lines, at, marks
