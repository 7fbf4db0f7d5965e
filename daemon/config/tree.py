"""YAML as plain text, lists and mappings, with the line of each key.

PyYAML's own constructor would read `0012` as ten and `no` as false, and would let a repeated key win.
"""

import re
from dataclasses import dataclass

import yaml

KeyPath = tuple[str | int, ...]

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")
_SINGLE_QUOTES = "between double quotes a backslash starts an escape; use 'single quotes'"
# What people meant, by a phrase of PyYAML's complaint.
_REMEDIES = {
    "scanning an alias": 'put a pattern that starts with * in quotes: "*.datx"',
    "undefined alias": 'put a pattern that starts with * in quotes: "*_CU"',
    "'\\t'": "indent with spaces, not tabs",
    "'`'": "remove the ``` lines that came with a pasted example",
    "escape": _SINGLE_QUOTES,
    "single document": "remove the second `---`",
    "mapping values are not allowed": "check the indent, and put text that holds ': ' in quotes",
    "flow": "close each { and [, and put text that holds { } [ ] or a comma in quotes",
    "quoted scalar": "close the quotes",
}


class TreeError(Exception):
    def __init__(self, line: int, message: str) -> None:
        super().__init__(message)
        self.line = line


@dataclass(frozen=True)
class Tree:
    value: object
    lines: dict[KeyPath, int]

    def locate(self, path: KeyPath) -> KeyPath:
        """The steps of `path` that the file has; pydantic adds steps of its own, such as a union's member."""
        found: KeyPath = ()
        for step in path:
            if (*found, step) in self.lines:
                found = (*found, step)
        return found


def parse(source: bytes) -> Tree:
    try:
        root = yaml.compose(source, yaml.SafeLoader)
        if root is None:
            raise TreeError(1, "the file is empty; it needs `watch` and `recipes`")
        lines: dict[KeyPath, int] = {(): _line(root)}
        return Tree(_convert(root, (), lines, set()), lines)
    except yaml.reader.ReaderError as error:
        line = source.count(b"\n", 0, error.position) + 1
        raise TreeError(line, f"this is not UTF-8 text ({error.reason}); save the file as UTF-8") from None
    except yaml.MarkedYAMLError as error:
        raise _explained(error) from None
    except RecursionError:
        raise TreeError(1, "the nesting is too deep to be a config") from None


def _explained(error: yaml.MarkedYAMLError) -> TreeError:
    complaint = ", ".join(filter(None, (error.context, error.problem)))
    remedy = next((text for phrase, text in _REMEDIES.items() if phrase in complaint), "check the indent")
    # An open bracket, an open quote or a key without a colon is noticed only on a later line.
    opened = error.context and re.search("flow|quoted|simple key", error.context)
    mark = (error.context_mark if opened else None) or error.problem_mark
    return TreeError(mark.line + 1 if mark else 1, f"not valid YAML ({complaint}); {remedy}")


def _line(node: yaml.Node) -> int:
    return node.start_mark.line + 1


def _convert(node: yaml.Node, path: KeyPath, lines: dict[KeyPath, int], seen: set[int]) -> object:
    if id(node) in seen:  # a few hundred bytes of aliases can stand for gigabytes
        raise TreeError(lines[path], "aliases (*name) are not allowed; write the settings out")
    seen.add(id(node))
    if isinstance(node, yaml.ScalarNode):
        return _text(node, path, lines[path])
    if isinstance(node, yaml.SequenceNode):
        lines.update({(*path, index): _line(item) for index, item in enumerate(node.value)})
        return [_convert(item, (*path, index), lines, seen) for index, item in enumerate(node.value)]
    mapping = {}
    for key_node, item in node.value:
        if not isinstance(key_node, yaml.ScalarNode):
            raise TreeError(
                _line(key_node), "a key must be a word; put text that starts with { or [ in quotes"
            )
        key = _text(key_node, path, _line(key_node))
        if key in mapping:
            first = lines[*path, key]
            raise TreeError(_line(key_node), f"'{key}' is given twice (first on line {first}); keep one")
        lines[*path, key] = _line(key_node)
        mapping[key] = _convert(item, (*path, key), lines, seen)
    return mapping


def _text(node: yaml.ScalarNode, path: KeyPath, line: int) -> str:
    # A value left out, as in `max:`, must not quietly remove a limit.
    if not node.value.strip():
        key = str(path[-1]) if path else ""
        if key[:1].isdigit() and isinstance(path[-1], str):
            raise TreeError(
                line, f"'{key}' stands alone: inside {{ }} a comma ends a value, so write 2.5, not 2,5"
            )
        if ":" in key:
            raise TreeError(line, f"'{key}' needs a space after its colon")
        raise TreeError(line, f"'{key}' has no value; give it one, or remove it")
    text = " ".join(node.value.split()) if node.style in ("|", ">") else node.value
    if _CONTROL.search(text):
        raise TreeError(line, f"{text!r} holds a control character; {_SINGLE_QUOTES}")
    return text
