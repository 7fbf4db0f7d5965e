"""Zips, XML and HDF5 cannot get around the size limit or reach other files."""

import io
import struct
import tracemalloc
import zipfile

import h5py
import numpy as np
import pytest

from pipeline.formats.errors import FormatError
from tests.pipeline.formats import builders
from tests.pipeline.formats.cases import HEIGHTS, file, read

BOMB = bytes(20_000_000)


def rezipped(name, changes, compression=zipfile.ZIP_DEFLATED):
    return builders.zipped(builders.unzipped(file(name)) | changes, compression)


def refusal_in_little_memory(data, **settings):
    tracemalloc.start()
    try:
        with pytest.raises(FormatError) as refusal:
            read(data, **settings)
        assert tracemalloc.get_traced_memory()[1] < len(BOMB) * 3 / 4
    finally:
        tracemalloc.stop()
    return str(refusal.value)


@pytest.mark.parametrize(
    ("name", "member"),
    [
        ("x3p", "bindata/data.bin"),
        ("x3p", "main.xml"),
        ("x3p mask", "bindata/valid.bin"),
        ("plux", "LAYER_0.raw"),
        ("plux", "index.xml"),
    ],
)
def test_an_oversized_member_is_not_inflated(name, member):
    assert "20,000,000 bytes" in refusal_in_little_memory(rezipped(name, {member: BOMB}))


def test_a_member_that_lies_about_its_size_is_not_inflated():
    data = rezipped("x3p", {"bindata/data.bin": BOMB})
    lying = data.replace(struct.pack("<I", len(BOMB)), struct.pack("<I", 8 * HEIGHTS.size))
    assert "damaged" in refusal_in_little_memory(lying)


def test_a_zip_of_another_format_is_sized_first():
    data = builders.zipped({"Vk4File": BOMB}, zipfile.ZIP_DEFLATED)
    assert "max_megapixels" in refusal_in_little_memory(data, max_pixels=1000)


def test_methods_that_cannot_be_bounded_are_refused():
    with pytest.raises(FormatError, match="plain zip"):
        read(rezipped("x3p", {}, zipfile.ZIP_BZIP2))


@pytest.mark.parametrize("member", ["main.xml", "index.xml", "other.xml"])
def test_xml_entities_are_refused(member, tmp_path):
    (tmp_path / "other.txt").write_text("17")
    for entity in ('"17"', f'SYSTEM "{(tmp_path / "other.txt").as_uri()}"'):
        with pytest.raises(FormatError, match="entities"):
            read(builders.zipped({member: f"<!DOCTYPE a [<!ENTITY e {entity}>]><a>&e;</a>"}))


def test_a_data_link_never_leaves_the_zip(tmp_path):
    members = builders.unzipped(file("x3p"))
    (tmp_path / "data.bin").write_bytes(members["bindata/data.bin"])
    main = members["main.xml"].replace(b"bindata/data.bin", bytes(tmp_path / "data.bin"))
    with pytest.raises(FormatError, match="no member"):
        read(rezipped("x3p", {"main.xml": main}))


@pytest.mark.parametrize("way", ["link", "soft link", "virtual", "raw storage"])
def test_hdf5_never_reads_another_file(way, tmp_path):
    other = str(tmp_path / "other.h5")
    with h5py.File(other, "w") as source:
        source["map"] = HEIGHTS

    def surface(datx, path):
        datx["outside"] = h5py.ExternalLink(other, "map")
        if way == "link":
            datx[path] = h5py.ExternalLink(other, "map")
        elif way == "soft link":
            datx[path] = h5py.SoftLink("/outside")
        elif way == "virtual":
            layout = h5py.VirtualLayout(HEIGHTS.shape, float)
            layout[:] = h5py.VirtualSource(other, "map", HEIGHTS.shape)
            datx.create_virtual_dataset(path, layout)
        else:
            datx.create_dataset(path, HEIGHTS.shape, float, external=[(other, 0, 8 * HEIGHTS.size)])

    with pytest.raises(FormatError, match=r"not followed|another file"):
        read(builders.zygo_datx(HEIGHTS, surface=surface))


@pytest.mark.parametrize(
    ("storage", "cause"),
    [
        ({"shape": (60_000, 60_000), "chunks": (100, 100)}, "max_megapixels"),
        ({"shape": (12, 17), "chunks": (9000, 9000), "maxshape": (None, None)}, "chunk has more"),
        ({"shape": (12, 17), "fillvalue": 5}, "never written"),
    ],
)
def test_hdf5_storage_is_checked_before_it_is_read(storage, cause):
    data = builders.zygo_datx(
        HEIGHTS, surface=lambda datx, path: datx.create_dataset(path, dtype=float, **storage)
    )
    assert cause in refusal_in_little_memory(data)


@pytest.mark.parametrize(
    ("storage", "cause"),
    [({}, "end in zeros"), ({"chunks": (6, 17), "compression": "gzip"}, "never written")],
)
def test_the_file_of_a_writer_that_died_is_refused(storage, cause):
    def half_written(datx, path):
        datx.create_dataset(path, HEIGHTS.shape, float, **storage)[:6] = HEIGHTS[:6]

    with pytest.raises(FormatError, match=cause):
        read(builders.zygo_datx(HEIGHTS, surface=half_written))


def test_hdf5_of_another_kind_is_not_searched_for_a_matrix():
    packed = io.BytesIO()
    with h5py.File(packed, "w") as other:
        other["intensity"] = np.ones((4, 4))
    with pytest.raises(FormatError, match="no Zygo surface"):
        read(packed.getvalue())


def test_a_datx_whose_resolution_is_in_pixels_takes_the_pitch_of_the_recipe():
    stream = io.BytesIO(builders.zygo_datx(HEIGHTS, 0))
    with h5py.File(stream, "r+") as stored:
        for facts in stored["Attributes"].values():
            facts.attrs["Data Context.Lateral Resolution:Unit"] = ["Pixels"]
            facts.attrs["Data Context.Lateral Resolution:Value"] = [1.0]
    with pytest.raises(FormatError, match=r"input\.pitch"):
        read(stream.getvalue())
    assert read(stream.getvalue(), pitch="2 um").dx == 2e-6
