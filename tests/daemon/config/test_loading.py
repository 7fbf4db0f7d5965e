import codecs
import json
from pathlib import Path

import jsonschema
import pytest
import yaml

from daemon.config.loading import ConfigError, load
from tests.in_process import surfwatch

EXAMPLE = Path(__file__).parents[3] / "config.example.yaml"
GOOD = """\
station: line1
watch: {path: inbox}
recipes:
  cu:
    match: "CU_*"
    filters:
      s: 2.5 µm
    limits:
      Sq: {max: 12 nm}
"""


@pytest.fixture
def loaded(tmp_path):
    def write_and_load(text):
        (tmp_path / "c.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
        return load(tmp_path / "c.yaml")

    return write_and_load


def test_the_example_loads_with_its_paths_beside_it():
    config = load(EXAMPLE)
    assert config.watch.path == EXAMPLE.parent / "inbox"
    assert config.recipes["lapped-copper"].limits["Sq"].max == 0.012


def test_the_examples_commented_out_lines_are_valid_too(loaded):
    _, body = EXAMPLE.read_text("utf-8").split("\nstation:")
    lines = [
        line.replace("# ", "", 1) if line.lstrip().startswith("# ") else line for line in body.splitlines()
    ]
    config = loaded("station:" + "\n".join(lines))
    assert (config.watch.existing, config.worker.cores, config.mqtt.protocol) == ("process", 2, "3.1.1")


@pytest.mark.parametrize(
    "saved",
    [
        GOOD.replace("\n", "\r\n").encode(),
        codecs.BOM_UTF8 + GOOD.encode(),
        GOOD.replace("\n", "\r\n").encode("utf-16"),
        codecs.BOM_UTF16_BE + GOOD.encode("utf-16-be"),
        "---\n# title\n\n" + GOOD.replace("\n", "  \n\n"),
        GOOD.rstrip(),
        GOOD.replace("µm", "um"),
        GOOD.replace("2.5 µm", "2,5 μm"),
        GOOD.replace("2.5 µm", "'2500nm'"),
    ],
)
def test_a_file_as_people_save_it_means_the_same(loaded, saved):
    assert loaded(saved) == loaded(GOOD)


def test_text_stays_text(loaded):
    config = loaded(GOOD.replace("line1", "0012").replace("cu:", "no:").replace('"CU_*"', "2024-13-45"))
    assert (config.station, config.recipes["no"].match) == ("0012", ("2024-13-45",))


@pytest.mark.parametrize(
    ("old", "new", "line", "remedy"),
    [
        ("limits", "limit", 8, "did you mean 'limits'"),
        ("{max:", "{maximum:", 9, "did you mean 'max'"),
        ("Sq:", "SQ:", 9, "Sq"),
        ("12 nm", "12", 9, "has no unit"),
        ("12 nm", ".nan", 9, "not a number"),
        ("12 nm", "-1 nm", 9, "never negative"),
        ("Sq: {max: 12 nm}", "Sv: {min: -50 nm}", 9, "no part can fail"),
        ("Sq: {max: 12 nm}", "Svc: {max: 2 /um}", 9, "never positive"),
        ("12 nm", "12,5 nm", 9, "write 2.5, not 2,5"),
        ("12 nm", "12 nm, min: 20 nm", 9, "no part can pass"),
        ("12 nm", "12 nm, min: 11 nm, guard_band: 1 nm", 9, "guard bands meet"),
        ("12 nm", "12 nm, min: ", 9, "'min' has no value"),
        ("12 nm", "12 nm, max: 13 nm", 9, "given twice"),
        ("{max: 12 nm}", "{}", 9, "needs `min`, `max` or both"),
        ("{max: 12 nm}", "12 nm", 9, "such as {max: 12 nm}"),
        ("{max: 12 nm}", "{max:12 nm}", 9, "space after its colon"),
        ("{max: 12 nm}", "{max: 12 nm", 9, "close each"),
        ("      Sq: {max: 12 nm}\n", "", 8, "'limits' has no value"),
        (
            "      Sq: {max: 12 nm}\n",
            "      Sq: {max: 12 nm}\n      Sq: {min: 1 nm}\n",
            10,
            "first on line 9",
        ),
        ("2.5 µm", "2.5", 7, "has no unit"),
        ("2.5 µm", "-2.5 um", 7, "greater than 0"),
        ('"CU_*"', "*.datx", 5, "in quotes"),
        ('"CU_*"', "[[a]]", 5, "text"),
        ('    match: "CU_*"\n', "", 4, "needs `match`"),
        ("watch: ", "watch:\xa0", 2, "no-break space"),
        ("    filters", "\xa0\xa0\xa0\xa0filters", 6, "no-break space"),
        ("station", "```yaml\nstation", 1, "remove the ```"),
        ("    filters", "\tfilters", 6, "not tabs"),
        ("inbox", r'"D:\new\table"', 2, "single quotes"),
        ("inbox", r'"C:\Users"', 2, "single quotes"),
        ("{path: inbox}", "inbox", 2, "key: value"),
        ("{path: inbox}", "{settle: 1 s}", 2, "`path` is missing"),
        ("line1", "a/#", 1, "topics"),
        ("line1", "line1\nmqtt: {port: 70000}", 2, "65535"),
        ("line1", "line1\nmqtt: {password: hunter2}", 2, "password_env"),
        ("line1", "&a line1\nstate_dir: *a", 2, "aliases"),
        ("line1", "[" * 5000, 1, "too deep"),
        (GOOD, "", 1, "empty"),
        (GOOD, "- a", 1, "key: value"),
    ],
)
def test_a_fault_is_named_with_file_line_and_remedy(loaded, old, new, line, remedy):
    with pytest.raises(ConfigError) as refusal:
        loaded(GOOD.replace(old, new))
    assert f"c.yaml:{line}: " in str(refusal.value)
    assert remedy in str(refusal.value)
    assert "hunter2" not in str(refusal.value)


def test_a_file_in_a_windows_code_page_is_refused_with_the_remedy(loaded):
    with pytest.raises(ConfigError, match=r"c.yaml:7: .*save the file as UTF-8"):
        loaded(GOOD.encode("cp1252"))


def test_the_json_schema_accepts_the_example_and_refuses_a_misspelling():
    schema = json.loads(surfwatch("schema")[1])
    jsonschema.validate(yaml.safe_load(EXAMPLE.read_bytes()), schema)
    with pytest.raises(jsonschema.ValidationError, match="limit"):
        jsonschema.validate(yaml.safe_load(GOOD.replace("limits", "limit")), schema)
