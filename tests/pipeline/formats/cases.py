"""One small file for each format and variant, and ways to read them."""

import zipfile
from functools import cache, partial

import numpy as np

from pipeline.formats.reading import read_scan
from pipeline.formats.request import MAX_PIXELS
from pipeline.formats.settings import InputSettings
from tests.pipeline.formats import builders

HEIGHTS = builders.sample()
SHAPE = {"rows": 12, "columns": 17}
BUILDERS = {
    "dat": builders.zygo_dat,
    "dat coarse": partial(builders.zygo_dat, resolution=0),
    "dat fine": partial(builders.zygo_dat, resolution=2),
    "datx": builders.zygo_datx,
    "datx fringes": partial(builders.zygo_datx, unit="Fringes"),
    "datx gzip": partial(
        builders.zygo_datx, compression="gzip", shuffle=True, fletcher32=True, chunks=(5, 7)
    ),
    "datx szip": partial(builders.zygo_datx, compression="szip", chunks=(6, 17)),
    "zygo asc": builders.zygo_asc,
    "zygo xyz": builders.zygo_xyz,
    "opd": builders.wyko_opd,
    "opd integers": partial(builders.wyko_opd, whole=True, scales_last=True),
    "wyko asc": builders.wyko_asc,
    "wyko asc gaps": partial(builders.wyko_asc, waves=False, separator=",", void=""),
    "wyko asc indices": partial(builders.wyko_asc, layout=1),
    "wyko asc positions": partial(builders.wyko_asc, layout=2, void=""),
    "sur": builders.sur,
    "sur compressed": partial(builders.sur, compressed=True, unit=b"\xe6m"),
    "plu": builders.sensofar_plu,
    "plux": builders.sensofar_plux,
    "gsf": builders.gsf,
    "sdf": builders.sdf_binary,
    "sdf 2": partial(builders.sdf_binary, revision="ISO-2.0"),
    "sdf bcr": partial(builders.sdf_binary, revision="BCR-1.0"),
    "sdf text": builders.sdf_text,
    "x3p": builders.x3p,
    "x3p float": partial(builders.x3p, kind="F", compression=zipfile.ZIP_DEFLATED, folder="Part 7/"),
    "x3p mask": partial(builders.x3p, kind="L"),
    "x3p inline": partial(builders.x3p, inline=True),
    "matrix": builders.matrix,
    "list": builders.xyz_list,
}
HDF5 = [name for name in BUILDERS if name.startswith("datx")]


@cache
def file(name):
    return BUILDERS[name](HEIGHTS)


def read(data, *, max_pixels=MAX_PIXELS, **settings):
    return read_scan(data, InputSettings(**settings), max_pixels=max_pixels)


def assert_is_sample(scan):
    np.testing.assert_allclose(scan.heights, HEIGHTS, rtol=0, atol=5e-11)  # half the coarsest step
    np.testing.assert_allclose([scan.dx, scan.dy], builders.PITCH, rtol=1e-6)
