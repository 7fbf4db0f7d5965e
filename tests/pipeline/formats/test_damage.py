"""Cut, unfinished and corrupted files."""

import subprocess
import sys

import numpy as np
import pytest

from pipeline.formats.errors import FormatError
from tests.pipeline.formats import builders
from tests.pipeline.formats.cases import BUILDERS, HDF5, HEIGHTS, SHAPE, file, read

IN_PROCESS = [name for name in BUILDERS if name not in HDF5]


def lengths(data):
    """Each of the last 40, and 60 more at random."""
    return [*range(len(data) - 40, len(data)), *np.random.default_rng(0).integers(0, len(data), 60)]


def outcome(data):
    try:
        return read(data, shape=SHAPE)
    except FormatError:
        return None


def check_cut(name):
    data = file(name)
    # The line end after the closing star is optional in SDF.
    assert [n for n in lengths(data) if outcome(data[:n])] == [len(data) - 1] * (name == "sdf text")


def check_zero_tail(name):
    """Refused, or the zeros changed only the last pixel, to a height that its neighbour makes likely."""
    data = file(name)
    whole = read(data)
    for kept in lengths(data):
        if scan := outcome(data[:kept].ljust(len(data), b"\0")):
            assert (scan.dx, scan.dy) == (whole.dx, whole.dy), kept
            np.testing.assert_array_equal(scan.heights.ravel()[:-1], whole.heights.ravel()[:-1], str(kept))
            assert abs(scan.heights[-1, -1] - HEIGHTS[-1, -2]) < 2 * np.nanmax(abs(np.diff(HEIGHTS))), kept
            assert scan.heights[-1, -1] == whole.heights[-1, -1] or len(data) - kept <= 4, kept


@pytest.mark.parametrize("name", IN_PROCESS)
def test_a_file_cut_anywhere_is_refused(name):
    check_cut(name)


@pytest.mark.parametrize("name", IN_PROCESS)
def test_a_tail_of_zeros_never_passes_for_heights(name):
    check_zero_tail(name)


def test_damaged_hdf5_is_refused_and_does_not_hang():
    """In a process of its own, since nothing can interrupt HDF5."""
    code = f"import {__name__} as t\nfor name in t.HDF5: t.check_cut(name); t.check_zero_tail(name)"
    subprocess.run([sys.executable, "-c", code], check=True, timeout=120)


@pytest.mark.parametrize("name", IN_PROCESS)
def test_corruption_gives_a_scan_or_the_one_error(name):
    rng = np.random.default_rng(1)
    for _ in range(60):
        data = np.frombuffer(file(name), np.uint8).copy()
        data[rng.integers(0, min(data.size, rng.choice([500, 5000])), 3)] = rng.integers(0, 256, 3)
        if scan := outcome(data.tobytes()):
            assert scan.heights.shape == HEIGHTS.shape
            assert np.nanmax(np.abs(scan.heights)) < 1e3
            assert 0 < scan.dx < 1e3
            assert 0 < scan.dy < 1e3


@pytest.mark.parametrize("name", ["x3p", "x3p mask", "x3p inline", "plux"])
def test_a_checksummed_file_is_right_or_refused_whichever_byte_changes(name):
    data, whole = file(name), read(file(name)).heights
    for at in range(0, len(data), len(data) // 150):
        if scan := outcome(data[:at] + bytes([data[at] ^ 0x10]) + data[at + 1 :]):
            np.testing.assert_array_equal(scan.heights, whole)


@pytest.mark.parametrize("build", [builders.zygo_dat, builders.gsf, builders.sur, builders.sdf_binary])
def test_a_few_zeros_are_caught_even_where_zero_is_a_likely_height(build):
    data = build(HEIGHTS - np.nanmean(HEIGHTS))
    with pytest.raises(FormatError, match="end in zeros"):
        read(data[:-8] + bytes(8))


@pytest.mark.parametrize("build", [builders.zygo_dat, builders.sur, builders.sdf_binary, builders.gsf])
def test_honest_maps_may_end_in_zeros(build):
    y, x = np.indices((40, 40))
    coarse = np.random.default_rng(2).integers(-1, 2, (40, 40)) * 1e-9
    coarse[-1, -3:] = 0
    lowest_in_the_corner = (78 - x - y) * 1e-9
    masked_with_zeros = np.where(np.hypot(x - 19.5, y - 19.5) < 21, 1e-6, 0)
    for heights in (coarse, lowest_in_the_corner, masked_with_zeros):
        np.testing.assert_allclose(read(build(heights)).heights, heights, atol=1e-11)


@pytest.mark.parametrize("name", ["x3p", "plux", "sur compressed", "datx gzip", "matrix"])
def test_a_perfectly_flat_map_is_read_where_the_format_proves_it_whole(name):
    assert not read(BUILDERS[name](np.zeros((12, 17)))).heights.any()


def test_zeros_that_replace_closing_voids_are_caught():
    heights = HEIGHTS - np.nanmean(HEIGHTS)
    heights[-1, -5:] = np.nan
    data = builders.zygo_dat(heights)
    for zeros in range(1, 9):
        with pytest.raises(FormatError, match="end in zeros"):
            read(data[:-zeros] + bytes(zeros))


def test_a_cut_intensity_block_shows_that_the_export_is_unfinished():
    data = builders.wyko_asc(HEIGHTS, intensity=True)
    assert read(data).heights.shape == HEIGHTS.shape
    with pytest.raises(FormatError, match="Intensity block is cut"):
        read(data[: data.rindex(b"\n", 0, -1) + 1])


def test_instrument_files_that_are_cut_or_end_in_zeros_are_refused(scans, subtests):
    for path in sorted(set(scans.iterdir()) - set(scans.glob("*.json")) - set(scans.glob("*.datx"))):
        data = path.read_bytes()
        for kept in (len(data) // 3, len(data) * 9 // 10):
            for damaged in (data[:kept], data[:kept].ljust(len(data), b"\0")):
                with subtests.test(path.name, kept=kept), pytest.raises(FormatError) as refusal:
                    read(damaged)
                assert "input.pitch" not in str(refusal.value)
