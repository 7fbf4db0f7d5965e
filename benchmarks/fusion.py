"""Accuracy, time and memory of fusion. `--picture FILE` draws the one in docs/how-to/combine-scans.md."""

import argparse
import os
import tracemalloc
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image
from threadpoolctl import threadpool_limits

from benchmarks.timing import best_of, print_table
from pipeline.analysis import analyze
from pipeline.export import Export
from pipeline.formats.reading import read_scan
from pipeline.formats.settings import InputSettings
from pipeline.formats.x3p import write_x3p
from pipeline.fusion.repeats import fuse_recursively, fuse_repeats
from pipeline.fusion.sensors import fuse_sensors
from pipeline.fusion.settings import Registration, RepeatSettings, SensorMethod, StitchSettings
from pipeline.fusion.sources import Source
from pipeline.fusion.stitch import stitch
from pipeline.recipe.recipe import Recipe
from pipeline.simulation import surfaces
from tests.pipeline.fusion import cases

NOISE = 1e-9
REAL = ("zygo_newview_pco13.dat", "wyko_surfalize_1.opd", "sensofar_st_plu1.plu", "x3p_st_2.x3p")


def stitched(tiles, side):
    names = [str(number) for number in range(len(tiles))]
    return stitch(tiles, names, StitchSettings(grid=(side, side), overlap="20 %"))


def repeats_of(count, side):
    rng = np.random.default_rng(0)
    truth = surfaces.part("lapped", (side, side), rng)
    return truth, cases.named([cases.measured(truth, rng, NOISE) for _ in range(count)])


def tiles_of(side, pixels):
    rng = np.random.default_rng(0)
    extent = round((pixels + 1.5) * (0.8 * side + 0.2)) + 6
    return cases.cut(surfaces.part("lapped", (extent, extent), rng), rng, NOISE, (side, side))[0]


def accuracy():
    for count in (2, 4, 9, 16):
        truth, scans = repeats_of(count, 300)
        error = cases.rms(cases.error_of(fuse_repeats(scans, RepeatSettings()).scan.heights, truth))
        yield f"{count} repeats", "error / (noise / √N)", f"{error / NOISE * count**0.5:.3f}"
    folder = os.environ.get("SURFWATCH_SCANS")
    for name in REAL if folder else ():
        truth, ratios = read_scan((Path(folder) / name).read_bytes(), InputSettings()).heights, []
        for seed in range(3):
            tiles, places = cases.cut(truth, np.random.default_rng(seed), NOISE)
            ratios.append(cases.rms(cases.mosaic_error(stitched(tiles, 3), truth, places)) / NOISE)
        yield f"3 x 3 tiles of {name}", "error / noise, worst of 3 seeds", f"{max(ratios):.2f}"
    for method in (SensorMethod.GP, SensorMethod.BSPLINE):
        for registration in (Registration.NONE, Registration.FULL):
            ratios = [cases.figure_13_ratio(s, method=method, registration=registration) for s in range(20)]
            figure = f"{np.mean(ratios):.2f} ({max(ratios):.2f})"
            yield f"{method}, --register {registration}", "error / better source's, mean (worst)", figure
    errors, predicted = np.array([cases.least_squares_trial(seed) for seed in range(200)]).T
    yield (
        "wls, 200 trials",
        "error / predicted uncertainty",
        f"{cases.rms(errors) / cases.rms(predicted):.3f}",
    )


def cost():
    def row(name, pixels, work):
        seconds = best_of(work, 1)
        tracemalloc.start()
        work()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return name, f"{seconds:.2f}", f"{seconds / pixels * 1e6:.2f}", f"{peak / 1e6:.0f}"

    for count, side in ((4, 300), (4, 1000), (16, 1000)):
        scans = repeats_of(count, side)[1]
        for label, fuse in (("", fuse_repeats), (", recursive", fuse_recursively)):
            name = f"{count} repeats of {side} x {side}{label}"
            yield row(name, count * side**2, partial(fuse, scans, RepeatSettings()))
    for side, pixels in ((3, 300), (3, 1000), (5, 1000)):
        name = f"{side**2} tiles of {pixels} x {pixels}"
        yield row(name, (side * pixels) ** 2, partial(stitched, tiles_of(side, pixels), side))
    probe, scanner = cases.two_sensors(0)
    yield row("100 and 4695 points", 4795, lambda: fuse_sensors(Source(probe, "a"), Source(scanner, "b")))


def beside_analysis():
    """With voids, spikes and offsets between pixels, which make fusion work hardest."""
    rng = np.random.default_rng(0)
    truth, wide = (surfaces.part("lapped", (side, side), rng) for side in (1000, 2610))
    drifted = (cases.moved(truth, rng.uniform(-3, 3, 2)) for _ in range(4))
    repeats = [cases.measured(each, rng, NOISE, disturbed=True) for each in drifted]
    tiles = cases.cut(wide, rng, NOISE, whole=False, disturbed=True)[0]

    def analyse(exports):
        for export in exports:
            assert analyze([export], "default", Recipe(), max_pixels=10**7).result.parameters

    for name, scans, fuse in (
        ("4 repeats", repeats, partial(fuse_repeats, cases.named(repeats), RepeatSettings())),
        ("9 tiles", tiles, partial(stitched, tiles, 3)),
    ):
        exports = [Export.of("scan.x3p", write_x3p(scan)) for scan in scans]
        with threadpool_limits(1, user_api="blas"):  # as the daemon and the commands set it
            fusing, analysing = best_of(fuse, 3), best_of(partial(analyse, exports), 3)
        yield f"{name} of 1000 x 1000", f"{fusing:.2f}", f"{analysing:.2f}", f"{fusing / analysing:.1f}"


def picture(path):
    """Nine tiles as measured, their mosaic, and its uncertainty."""
    rng = np.random.default_rng(2)
    truth = surfaces.part("lapped", (330, 330), rng) + surfaces.scratch((330, 330), rng, 4e-8)
    tiles = [
        tile.with_heights(cases.tilted(cases.error_of(tile.heights, 0), rng, 3e-8))
        for tile in cases.cut(truth, rng, NOISE)[0]
    ]
    mosaic = stitched(tiles, 3)
    framed = [np.pad(tile.heights, 2, constant_values=np.nan) for tile in tiles]
    panels = np.block([framed[row : row + 3] for row in (0, 3, 6)]), cases.error_of(mosaic.scan.heights, 0)
    sheet = Image.new("L", (1080, 340), 255)
    for index, panel in enumerate((*panels, mosaic.uncertainty)):
        grey = np.interp(panel, np.nanquantile(panel, (0.002, 0.998)), (0, 235))
        image = Image.fromarray(np.nan_to_num(grey, nan=255).astype(np.uint8))
        sheet.paste(image.resize((340, 340)), (370 * index, 0))
    sheet.save(path, optimize=True)


TABLES = {
    "accuracy": (("Case", "Figure", "Value"), accuracy),
    "cost": (("Input", "Seconds", "Per million input points", "MB beyond the input"), cost),
    "ratio": (("Input", "Fusing, s", "Analysing each, s", "Ratio"), beside_analysis),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=TABLES)
    parser.add_argument("--picture", metavar="FILE")
    options = parser.parse_args()
    if options.picture:
        picture(options.picture)
    else:
        for header, rows in [TABLES[options.only]] if options.only else TABLES.values():
            print_table(header, rows())
