"""Lengths in messages."""

from pipeline.units import LENGTH


def show_length(metres: float) -> str:
    return LENGTH.show(metres / LENGTH.size, digits=4)
