"""Run rules. Inequalities are strict, a tie ends a run, and the point that completes a pattern is flagged."""

from collections.abc import Mapping
from typing import NamedTuple

# Each pattern's textbook size: a number of points, or for the two zone rules a distance in sigmas.
TEXTBOOK: dict[str, float] = {
    "run_on_one_side": 9,
    "trend": 6,
    "zigzag": 14,
    "two_of_three": 2,
    "four_of_five": 1,
    "hugging_center": 15,
    "avoiding_center": 8,
}
ZONE_RULES = {"two_of_three": (2, 3), "four_of_five": (4, 5)}

_NELSON = [{}, *({name: size} for name, size in TEXTBOOK.items())]  # rule 1 is the limit itself
_WESTERN_ELECTRIC: list[dict[str, float]] = [{}, _NELSON[4], _NELSON[5], {"run_on_one_side": 8}]


def _family(name: str, rules: list[dict[str, float]]) -> dict[str, dict[str, float]]:
    whole = {pattern: size for rule in rules for pattern, size in rule.items()}
    return {name: whole} | {f"{name}_{number}": rule for number, rule in enumerate(rules, 1)}


# What a recipe may write, and the patterns that it stands for.
NAMED: dict[str, dict[str, float]] = {
    **_family("nelson", _NELSON),
    **_family("western_electric", _WESTERN_ELECTRIC),
    "beyond_limits": {},
    **{name: {name: size} for name, size in TEXTBOOK.items()},
}


class Runs(NamedTuple):
    """The last five points, in sigmas from the centre, and how many points each pattern has lasted."""

    recent: tuple[float, ...] = ()
    run_on_one_side: int = 0
    trend: int = 0
    zigzag: int = 0
    hugging_center: int = 0
    avoiding_center: int = 0


def extend(runs: Runs, score: float) -> Runs:
    last = runs.recent[-1] if runs.recent else score
    move = score - last
    turn = move * (last - runs.recent[-2]) if len(runs.recent) > 1 else 0
    fresh = 2 if move else 1  # one step joins two points
    return Runs(
        (*runs.recent[-4:], score),
        runs.run_on_one_side + 1 if score * last > 0 else int(score != 0),
        runs.trend + 1 if turn > 0 else fresh,
        runs.zigzag + 1 if turn < 0 else fresh,
        runs.hugging_center + 1 if abs(score) < 1 else 0,
        runs.avoiding_center + 1 if abs(score) > 1 else 0,
    )


def completed(runs: Runs, patterns: Mapping[str, float]) -> list[str]:
    return [name for name, size in patterns.items() if _completes(runs, name, size)]


def _completes(runs: Runs, name: str, size: float) -> bool:
    if name not in ZONE_RULES:
        return getattr(runs, name) >= size
    needed, window = ZONE_RULES[name]
    last = runs.recent[-1]
    side = 1 if last > 0 else -1
    return abs(last) > size and sum(side * score > size for score in runs.recent[-window:]) >= needed
