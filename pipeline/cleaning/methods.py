"""Cleaning by the method that a recipe names."""

from pipeline.cleaning.record import Cleaned, untouched
from pipeline.cleaning.settings import CleaningSettings
from pipeline.scan import Mask, Scan


def clean(
    scan: Scan, settings: CleaningSettings, *, inside: Mask | None = None, deviation: bool = False
) -> Cleaned:
    """Pixels outside the region `inside` are NaN, are not voids and are not filled.

    Only the Gaussian-process methods can give a `deviation`.
    """
    # Each method is imported when it is used, so that a recipe waits for no other's kernels.
    match settings.method:
        case "local":
            from pipeline.cleaning.local.method import clean_local

            return clean_local(scan, settings, inside=inside, deviation=deviation)
        case "subsample":
            from pipeline.cleaning.subsample.method import clean_subsample

            return clean_subsample(scan, settings, inside=inside, deviation=deviation)
        case "none":
            return untouched(scan, inside)
        case _:
            from pipeline.cleaning.conventional import clean_conventionally

            return clean_conventionally(scan, settings, inside=inside)
