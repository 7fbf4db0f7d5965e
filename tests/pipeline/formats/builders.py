"""Small files of each format, written from the byte layouts and with none of the readers' code.

Each builder takes heights in metres (NaN for a void) and a pitch, and returns the file's bytes.
"""

import hashlib
import io
import struct
import zipfile
import zlib

import h5py
import numpy as np

PITCH = 0.5e-6
WAVELENGTH = 570e-9
COUNT = 0.5 * WAVELENGTH / 32768  # metres in one Zygo phase count
SECONDS = 1798876800  # 2027-01-02 08:00 UTC


def sample(rows=12, columns=17, seed=0):
    """A tilted, rough map well away from zero, with two voids."""
    y, x = np.indices((rows, columns))
    heights = 1e-6 + 4e-9 * x - 3e-9 * y + 5e-9 * np.random.default_rng(seed).standard_normal((rows, columns))
    heights[1, 2] = heights[rows // 2, 0] = np.nan
    return heights


def _coded(heights, step, void, dtype):
    values = heights / step
    return np.where(np.isnan(heights), void, values if "f" in dtype else np.rint(values)).astype(dtype)


def _lines(table, layout, separator=" ", void="nan"):
    line = separator.join([layout] * table.shape[1]) + "\n"
    return "".join(line % tuple(row) for row in table.tolist()).replace("nan", void)


def zipped(members, compression=zipfile.ZIP_STORED):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, compression)
    return packed.getvalue()


def unzipped(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def zygo_dat(heights, pitch=PITCH, *, serial="S-0041", resolution=1, sign=0):
    rows, columns = heights.shape
    header = bytearray(834)
    struct.pack_into(">IHI", header, 0, 0x881B036F, 1, 834)
    struct.pack_into(">I4x2H2I82s", header, 60, 0, columns, rows, 4 * heights.size, SECONDS, b"a note\0junk")
    struct.pack_into(">2f4xf4xf", header, 164, 0.5, WAVELENGTH, 1, pitch)
    struct.pack_into(">h12xh8xH2x12s40s", header, 218, resolution, sign, 77, b"20X Mirau", b"P-7")
    struct.pack_into("40s", header, 320, serial.encode())
    step = COUNT * {0: 8, 1: 1, 2: 0.25}[resolution]
    return bytes(header) + _coded(heights, step, 2147483640, ">i4").tobytes()


def _zygo_header(kind, heights, pitch):
    rows, columns = heights.shape
    return (
        f'Zygo {kind}\n1 8 1 5 "Thu Feb 08 16:18:12 2007"\n0 0 2 2 1 255\n3 4 {columns} {rows}\n'
        f'"a note   "\n"S-0041   "\n"P-7   "\n0 0.5 5.7e-007 0 1 0 {pitch!r} {SECONDS}\n'
        '640 480 28 0 77 0 "20X Mirau"\n2 0 0 0 0 0 0 3.25 1 0\n1 16 7 1 60 0 0 0 0\n0 "  "\n1 0\n"1X"\n#\n'
    )


def zygo_asc(heights, pitch=PITCH):
    counts = _coded(heights, COUNT, 2147483640, "i4").ravel().tolist()
    body = "".join(" ".join(map(str, counts[at : at + 10])) + " \n" for at in range(0, len(counts), 10))
    return f"{_zygo_header('ASCII Data File - Format 2', heights, pitch)}1 2 3 4 \n#\n{body}#\n".encode()


def zygo_xyz(heights, pitch=PITCH):
    y, x = np.indices(heights.shape)
    table = np.column_stack([x.ravel() + 3, y.ravel() + 4, heights.ravel() * 1e6])
    body = _lines(table, "%.8g", void="No Data")
    return f"{_zygo_header('XYZ Data File - Format 1', heights, pitch)}{body}#\n".encode()


def zygo_datx(heights, pitch=PITCH, *, unit="NanoMeters", surface=None, **storage):
    """`surface(file, path)` creates the dataset, for tests of how it is stored."""
    text, largest = h5py.string_dtype("ascii"), np.finfo(float).max
    converter = np.dtype([("Category", text), ("BaseUnit", text), ("Parameters", h5py.vlen_dtype(float))])
    links = [
        ("Root", "Measurement", "{M}"),
        ("{M}", "Attributes", "/Attributes/{A}"),
        ("{M}", "Surface", "{S}"),
        ("{S}", "Path", "/Data/Surface/{S}"),
    ]
    packed = io.BytesIO()
    with h5py.File(packed, "w") as file:
        file["MetaData"] = np.array(links, [("Source", text), ("Link", text), ("Destination", text)])
        file["Data/Intensity/{I}"] = np.ones((3, 3))
        facts = file.create_group("Attributes/{A}").attrs
        for name, value in {
            "Part Number": "P-7",
            "Part Serial Number": "S-0041",
            "Objective": "20X Mirau",
        }.items():
            facts[f"Data Context.Data Attributes.{name}"] = [value]
        facts["Data Context.Data Attributes.Time Stamp"] = np.array(
            [(SECONDS, 0)], [("time", "i8"), ("ms", "i2")]
        )
        if surface:
            surface(file, "Data/Surface/{S}")
        else:
            raw = _coded(heights, 0.5 * WAVELENGTH if unit == "Fringes" else 1e-9, largest, "<f8")
            file.create_dataset("Data/Surface/{S}", data=raw, **storage)
        if isinstance(file.get("Data/Surface/{S}", getlink=True), h5py.HardLink):
            attributes = file["Data/Surface/{S}"].attrs
            attributes["Unit"], attributes["No Data"] = [unit], [largest]
            lateral = ("LateralCat", "Pixels", np.array([0, pitch, 0, 0]))
            vertical = ("HeightCat", unit, np.array([0, WAVELENGTH, 0.5, 1]))
            for axis, record in zip("XYZ", (lateral, lateral, vertical), strict=True):
                attributes[f"{axis} Converter"] = np.array([record], converter)
    return packed.getvalue()


def wyko_opd(heights, pitch=PITCH, *, whole=False, scales_last=False):
    """`whole` stores 16-bit integers with a multiplier."""
    rows, columns = heights.shape
    raw = _coded(heights, 80e-9 / 1000, 32767, "<i2") if whole else _coded(heights, 80e-9, 1.7014e38, "<f4")
    array = [("RAW_DATA", 3, struct.pack("<3H", columns, rows, raw.itemsize) + raw[::-1].T.tobytes())]
    scales = [
        ("Date", 5, b"01/02/2027"),
        ("Time", 5, b"08:00:00"),
        ("Mult", 6, struct.pack("<h", 1000 if whole else 1)),
        ("Pixel_size", 7, struct.pack("<f", pitch * 1e3)),
        ("Aspect", 7, struct.pack("<f", 1)),
        ("Wavelength", 7, struct.pack("<f", 80)),
    ]
    blocks = array + scales if scales_last else scales + array
    entries = [("Directory", 1, 600), *((name, kind, len(content)) for name, kind, content in blocks)]
    directory = b"".join(
        struct.pack("<16shiH", name.encode(), kind, size, 0xFFFF) for name, kind, size in entries
    )
    return b"\x01\x00" + directory.ljust(600, b"\0") + b"".join(content for _, _, content in blocks)


def wyko_asc(heights, pitch=PITCH, *, layout=0, waves=True, separator="\t", void="Bad", intensity=False):
    rows, columns = heights.shape
    table = heights[::-1].T / (80e-9 if waves else 1e-9)
    if layout:
        x, y = np.indices(table.shape) * (1 if layout == 1 else pitch * 1e3)
        table = np.column_stack([x.ravel(), y.ravel(), table.ravel()])
    text = (
        f"Wyko ASCII Data File Format {layout}\t{int(not waves)}\t1\nX Size\t{columns}\nY Size\t{rows}\n"
        f"Block Name\tType\tLength\tValue\nWavelength\t7\t4\t80.0\nPixel_size\t7\t4\t{pitch * 1e3!r}\n"
        f"Date\t5\t10\t01/02/2027\nTime\t5\t8\t08:00:00\nRAW_DATA\t3\t{4 * heights.size}\t\n"
    ) + _lines(table, "%.8g", "\t", void)
    if intensity:
        text += f"Intensity\t3\t{4 * heights.size}\t\n" + _lines(np.ones_like(table), "%g", "\t")
    return text.replace("\t", separator).encode()


def sur(heights, pitch=PITCH, *, compressed=False, unit=b"\xb5m", inversion=0):
    rows, columns = heights.shape
    lowest, highest = (round(extreme(heights) / 1e-11) for extreme in (np.nanmin, np.nanmax))
    raw = _coded(heights, 1e-11, lowest - 2, "<i4").tobytes()
    if compressed:
        parts = [raw[:100], raw[100:]]
        packed = [zlib.compress(part) for part in parts]
        sizes = [struct.pack("<2I", len(a), len(b)) for a, b in zip(parts, packed, strict=True)]
        raw = b"".join([struct.pack("<I", 2), *sizes, *packed])
    header = bytearray(512)
    struct.pack_into("<12s4H", header, 0, b"DSCOMPRESSED" if compressed else b"DIGITAL SURF", 0, 1, 1, 2)
    steps = pitch * 1e3, pitch * 1e3, 1e-5
    struct.pack_into("<H10xH5i3f", header, 86, 1, 32, lowest, highest, columns, rows, heights.size, *steps)
    units = (name.ljust(16) for name in (b"mm", b"mm", unit) * 2)
    struct.pack_into("<" + "16s" * 6 + "3f2xH", header, 180, *units, 1, 1, 1, inversion)
    struct.pack_into("<6H6xI", header, 306, 0, 0, 8, 2, 1, 2027, len(raw) * compressed)
    return bytes(header) + raw


def sensofar_plu(heights, pitch=PITCH):
    header = bytearray(508)
    struct.pack_into("128s", header, 0, b"Sat Jan 02 08:00:00 2027")
    struct.pack_into("<2I8x2f16xI8xI", header, 388, *heights.shape, pitch * 1e6, pitch * 1e6, 3, 15)
    struct.pack_into("<4B7x2I", header, 489, 1, 0xFB, 9, 1, *heights.shape)
    layer = _coded(heights, 1e-6, 1000001, "<f4").tobytes() + struct.pack("<2f", -1000001, 1000001)
    return bytes(header) + layer + b"\x80" * (3 * heights.size)


def sensofar_plux(heights, pitch=PITCH):
    rows, columns = heights.shape
    facts = {"Device": "S neox", "Objective": "20X Mirau", "Sample ID text": "S-0041"}
    items = (
        f"<ITEM_{n}><NAME>{k}</NAME><VALUE>{v}</VALUE></ITEM_{n}>" for n, (k, v) in enumerate(facts.items())
    )
    index = (
        "<xml><GENERAL><AUTHOR>a</AUTHOR><DATE>2027-01-02 08:00:00</DATE>"
        f"<FOV_X>{pitch * 1e6!r}</FOV_X><FOV_Y>{pitch * 1e6!r}</FOV_Y>"
        f"<IMAGE_SIZE_X>{columns}</IMAGE_SIZE_X><IMAGE_SIZE_Y>{rows}</IMAGE_SIZE_Y></GENERAL>"
        f"<INFO><SIZE>3</SIZE>{''.join(items)}</INFO><LAYER_0><FILENAME_Z>LAYER_0.raw</FILENAME_Z></LAYER_0></xml>"
    )
    layer = _coded(heights, 1e-6, np.nan, "<f4").tobytes()
    return zipped({"index.xml": index, "LAYER_0.raw": layer, "recipe.txt": "<xml/>"}, zipfile.ZIP_DEFLATED)


def gsf(heights, pitch=PITCH, *, units="XYUnits = m\nZUnits = m\n"):
    rows, columns = heights.shape
    header = (
        f"Gwyddion Simple Field 1.0\nXRes = {columns}\nYRes = {rows}\n"
        f"XReal = {columns * pitch!r}\nYReal = {rows * pitch!r}\n{units}"
    ).encode()
    return header + bytes(4 - len(header) % 4) + heights.astype("<f4").tobytes()


def sdf_binary(heights, pitch=PITCH, *, revision="ISO-1.0"):
    rows, columns = heights.shape
    layout = f"<8s10s12s12s2{'I' if revision == 'ISO-2.0' else 'H'}4d3B"
    texts = f"b{revision}".encode(), b"maker     ", b"020120270800", b"020120270800"
    void = 2**31 - 1 if revision.startswith("BCR") else -(2**31)
    header = struct.pack(layout, *texts, columns, rows, pitch, pitch, 1e-12, -1, 0, 6, 0)
    return header + _coded(heights, 1e-12, void, "<i4").tobytes()


def sdf_text(heights, pitch=PITCH):
    rows, columns = heights.shape
    return (
        "aISO-1.0\nManufacID = maker\nCreateDate = 020120270800\nModDate = 020120270800\n"
        f"NumPoints = {columns}\nNumProfiles = {rows}\n"
        f"Xscale = {pitch!r}\nYscale = {pitch!r}\nZscale = 1.0E-6\nZresolution = -1\n"
        f"Compression = 0\nDataType = 7\nCheckType = 0\n*\n{_lines(heights * 1e6, '%.7f', void='BAD')}*\n"
    ).encode()


def x3p(heights, pitch=PITCH, *, kind="D", inline=False, compression=zipfile.ZIP_STORED, folder=""):
    """Integers (`kind` L) come with a step, an offset and a validity mask."""
    rows, columns = heights.shape
    step, offset = (1e-12, 1e-6) if kind == "L" else (1, 0)
    raw = _coded(
        heights - offset, step, 0 if kind == "L" else np.nan, {"D": "<f8", "F": "<f4", "L": "<i4"}[kind]
    )
    members = {}
    if inline:
        listed = _lines(raw.reshape(-1, 1), "<Datum>%.15e</Datum>").replace("<Datum>nan</Datum>", "<Datum/>")
        points = f"<DataList><!-- <Datum>1</Datum> -->\n{listed}</DataList>"
    else:
        members["bindata/data.bin"] = raw.tobytes()
        points = "<DataLink><PointDataLink>bindata/data.bin</PointDataLink><MD5ChecksumPointData>"
        points += f"{hashlib.md5(raw.tobytes()).hexdigest()}</MD5ChecksumPointData>"
        if kind == "L":
            members["bindata/valid.bin"] = np.packbits(np.isfinite(heights), bitorder="little").tobytes()
            points += "<ValidPointsLink>bindata/valid.bin</ValidPointsLink>"
        points += "</DataLink>"
    lateral = (
        f"<AxisType>I</AxisType><DataType>D</DataType><Increment>{pitch!r}</Increment><Offset>0</Offset>"
    )
    members["main.xml"] = (
        '<?xml version="1.0" encoding="UTF-8"?><p:ISO5436_2 xmlns:p="http://www.opengps.eu/2008/ISO5436_2">'
        f"<Record1><Revision>ISO5436 - 2000</Revision><FeatureType>SUR</FeatureType><Axes><CX>{lateral}</CX>"
        f"<CY>{lateral}</CY><CZ><AxisType>A</AxisType><DataType>{kind}</DataType><Increment>{step}</Increment>"
        f"<Offset>{offset}</Offset></CZ></Axes></Record1><Record3><MatrixDimension><SizeX>{columns}</SizeX>"
        f"<SizeY>{rows}</SizeY><SizeZ>1</SizeZ></MatrixDimension>{points}</Record3>"
        "<Record4><ChecksumFile>md5checksum.hex</ChecksumFile></Record4></p:ISO5436_2>"
    ).encode()
    members["md5checksum.hex"] = hashlib.md5(members["main.xml"]).hexdigest() + " *main.xml\n"
    return zipped({folder + name: content for name, content in members.items()}, compression)


def bare_matrix(heights, *, separator=",", void="nan"):
    """In nanometres, with no header."""
    return _lines(heights * 1e9, "%.3f", separator, void).encode()


def matrix(heights, pitch=PITCH, *, separator=" "):
    rows, columns = heights.shape
    header = f"# x-pixels = {columns}\n# y-pixels = {rows}\n"
    header += (
        f"# Width: {columns * pitch * 1e6:.9g} µm\n# Height: {rows * pitch * 1e6:.9g} µm\n# Value units: nm\n"
    )
    return header.encode() + bare_matrix(heights, separator=separator)


def xyz_list(heights, pitch=PITCH, *, titles="x (µm),y (µm),z (µm)\n", separator=","):
    y, x = np.indices(heights.shape) * pitch
    table = np.column_stack([x.ravel(), y.ravel(), heights.ravel()]) * 1e6
    return (titles + _lines(table, "%.6f", separator)).encode()


def tmd(heights, pitch=PITCH):
    """TrueMap, which is read through the `formats` extra. It has no voids."""
    rows, columns = heights.shape
    sizes = struct.pack("<2I4f", columns, rows, columns * pitch * 1e3, rows * pitch * 1e3, 0, 0)
    return (
        b"Binary TrueMap Data File v2.0\r\n\0"
        + b"a note".ljust(24, b"\0")
        + sizes
        + (heights * 1e3).astype("<f4").tobytes()
    )
