"""`surfwatch clean`."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from daemon.cli import common
from daemon.runtime.errors import UsageError, UserError
from daemon.runtime.terminal import progress, visible

if TYPE_CHECKING:
    from daemon.config.selection import Selection

_HEIGHTS, _MASK, _DEVIATION = ".x3p", ".mask.png", ".deviation.x3p"


def register(app: typer.Typer) -> None:
    app.command()(clean)


def clean(
    files: common.FilesArgument,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the cleaned <stem>.x3p files.")],
    config: common.ConfigOption = None,
    recipe: common.RecipeOption = None,
    mask: Annotated[
        bool, typer.Option("--mask", help="Also write <stem>.mask.png: 0 kept, 1 void, 2 spike, 3 unfilled.")
    ] = False,
    deviation: Annotated[
        bool, typer.Option("--deviation", help="Also write <stem>.deviation.x3p, each repair's uncertainty.")
    ] = False,
) -> None:
    """Remove spikes and fill voids. Every other pixel, the tilt and the form stay as they were."""
    selection = common.select(config, recipe)
    endings = [_HEIGHTS] + [_MASK] * mask + [_DEVIATION] * deviation
    outputs = [out / (path.stem + ending) for path in files for ending in endings]
    name, count = Counter(output.name.casefold() for output in outputs).most_common(1)[0]
    if count > 1:
        raise UsageError(
            f"{count} inputs would each be written to {out / name}; clean them into separate folders"
        )
    common.refuse_overwrite(outputs, files)
    failed = False
    for path in progress(files, "Cleaning"):
        try:
            print(visible(_clean_one(path, selection, out, endings)))
        except UserError as error:
            common.complain(error)
            failed = True
    raise typer.Exit(int(failed))


def _clean_one(path: Path, selection: "Selection", out: Path, endings: list[str]) -> str:
    import numpy as np

    from pipeline.formats.x3p import write_x3p
    from pipeline.pictures.repair_mask import repair_mask_png
    from pipeline.repaired import repair
    from pipeline.scan import ScanError

    scan, recipe = common.load_scan(path, selection)
    try:
        cleaned = repair(scan, recipe.cleaning, recipe.form, deviation=_DEVIATION in endings)
    except ScanError as error:
        raise UserError(f"{path}: {error}") from error
    if _DEVIATION in endings:
        if cleaned.deviation is None:
            raise UserError(f"{path}: --deviation needs cleaning.method local or subsample")
        common.write_file(out / (path.stem + _DEVIATION), write_x3p(scan.with_heights(cleaned.deviation)))
    if _MASK in endings:
        common.write_file(out / (path.stem + _MASK), repair_mask_png(cleaned))
    target = out / (path.stem + _HEIGHTS)
    common.write_file(target, write_x3p(scan.with_heights(cleaned.heights)))
    spikes, voids, unfilled = map(
        np.count_nonzero, (cleaned.spikes, cleaned.voids, np.isnan(cleaned.heights))
    )
    return f"{target}: {spikes} spikes, {voids} voids, {unfilled} pixels left unfilled"
