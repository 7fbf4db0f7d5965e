"""A length of time, as a person would say it."""

from pipeline.units import TIME


def show_duration(seconds: float) -> str:
    symbol = next((unit for unit in ("d", "h", "min") if seconds >= 2 * TIME.sizes[unit]), "s")
    return f"{seconds / TIME.sizes[symbol]:.3g} {symbol}"
