"""What a recipe's charts will do, before any part is measured."""

from pipeline.spc import design, run_length
from pipeline.spc.plan import Series, lay_out
from pipeline.spc.rules import TEXTBOOK, ZONE_RULES
from pipeline.spc.settings import SpcSettings

_LONGEST = 1e4  # parts; a longer wait is as good as never


def false_alarm_rate(spc: SpcSettings) -> float:
    """Flagged points for each part in control, over all charts and averaged over baselines."""
    return sum(
        design.chance(series, test, size, _count(series)) / series.basis.size
        for series in lay_out(spc)
        for test, size in design.sizes(series, _count(series)).items()
    )


def describe(spc: SpcSettings) -> list[str]:
    plan = lay_out(spc)
    learned = not all(series.basis.given for series in plan)
    source = f"limits freeze after {spc.baseline} valid scans" if learned else "limits are given"
    lines = [source + (f", for each {' and '.join(spc.per)}" if spc.per else "")]
    for series in plan:
        sizes = design.sizes(series, _count(series))
        name = f"log {series.name}" if series.name in series.basis.logged else series.name
        lines += [f"{name} {test}: {_setting(series, test, size)}" for test, size in sizes.items()]
    rate = min(1.0, false_alarm_rate(spc))
    budget = (
        f"the budget is 1 in {1 / spc.false_alarms:.0f}"
        if spc.false_alarms
        else "spc.false_alarms sets a budget"
    )
    averaged = ", averaged over baselines" if learned else ""
    return [*lines, f"false alarms: up to 1 in {1 / max(rate, 1e-12):.0f} parts flagged{averaged}; {budget}"]


def _count(series: Series) -> int | None:
    return None if series.basis.given else series.needed


def _setting(series: Series, test: str, size: float) -> str:
    if test in TEXTBOOK:
        return f"beyond {size:.3g} sigma" if test in ZONE_RULES else f"{size:.0f} points"
    if test == "t2":
        return f"{', '.join(series.basis.parameters)}, alpha {size:.2g}"
    limits, shift = f"limits at {size:.3g} sigma", series.basis.size**0.5
    if test in ("individuals", "xbar"):
        samples = run_length.shewhart(size, shift)
    elif test == "ewma" and series.ewma:
        samples = run_length.ewma(series.ewma.weight, size, shift)
    elif test == "cusum":
        k = design.cusum_k(series, size)
        limits, samples = f"k {k:.3g}, h {size:.3g}", run_length.cusum(k, size, shift)
    else:
        return limits
    parts = samples * series.basis.size
    if not 0 < parts < _LONGEST:
        remedy = ", so lengthen the baseline" if series.allowance and not series.basis.given else ""
        return f"{limits}; too wide to find a shift of 1 sigma{remedy}"
    return f"{limits}; finds a shift of 1 sigma in about {parts:.0f} parts"
