"""The height map of a scan's page and its API, with the real process that works kept scans out again."""

import re
import sys
from contextlib import closing
from types import SimpleNamespace

import numpy as np
import psutil
import pytest
from playwright.sync_api import expect

from daemon.config.settings import ArchiveSettings
from daemon.intake.archive import place_of
from daemon.store import kept_scans, previews, sources
from daemon.store.database import reading
from pipeline.formats.reading import read_scan
from pipeline.pictures import height_map
from pipeline.pictures.preview import SPIKE as SPIKE_CODE
from pipeline.pictures.preview import VOID as VOID_CODE
from pipeline.recipe.recipe import Recipe
from tests.daemon.web.mapping import CONFIG, SPIKE, VOID, drawn, judged, nanometres, on_screen, plate, ticks
from tests.daemon.web.rig import Rig
from tests.daemon.web.screens import check_screen

COLOUR = """([x, y]) => {
  const canvas = document.querySelector(".stage canvas"), box = canvas.getBoundingClientRect();
  return [...canvas.getContext("2d").getImageData(x - box.x, y - box.y, 1, 1).data];
}"""
# A busy browser runs the timers that are due before it tells of a new address with `hashchange`.
CLICK_ON_A_BUSY_PAGE = """(link) => {
  const [real, due] = [{ setTimeout, clearTimeout }, new Set()];
  Object.assign(window, { setTimeout: (act) => due.add(act) && act, clearTimeout: (act) => due.delete(act) });
  document.querySelector("#explorer [data-zoom]").click();
  link.click();
  Object.assign(window, real);
  for (const act of due) act();
}"""


@pytest.fixture(scope="module")
def line(tmp_path_factory):
    with closing(Rig(tmp_path_factory.mktemp("line"), config=CONFIG)) as rig:
        rig.bad = judged(rig, "A1_top.x3p", plate())
        rig.good = judged(rig, "A1_side.x3p", plate(depth=0, seed=1))
        assert (rig.bad.verdict, rig.good.verdict) == ("fail", "pass")
        yield rig


def kept(line, result):
    return kept_scans.path_of(line.config.state_dir, result.seq, result.files[0])


def sheet(line, result, **query):
    answer = line.http.get(f"/api/results/{result.seq}/map/heights", params=query)
    rows, columns, block = (int(answer.headers[f"Map-{name}"]) for name in ("Rows", "Columns", "Block"))
    heights = np.frombuffer(answer.content, "<f4", rows * columns).reshape(rows, columns)
    repairs = np.frombuffer(answer.content, np.uint8, offset=heights.nbytes).reshape(rows, columns)
    return SimpleNamespace(heights=heights, repairs=repairs, block=block)


def loaded(page):
    expect(page.get_by_role("link", name="as measured")).to_be_visible(timeout=120_000)
    expect(page.locator("#explorer")).to_have_attribute("aria-busy", "false")
    drawn(page)


def opened(line, page, result, place=""):
    page.goto(f"{line.url}parts/{result.seq}{place}")
    loaded(page)


def choose(page, words):
    page.get_by_role("radio", name=words).check()
    expect(page.locator("#explorer")).to_have_attribute("aria-busy", "false")


def drag(page, start, end):
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*end, steps=2)
    page.mouse.up()


def test_the_views_give_the_values_that_were_judged_also_after_an_edit_of_the_recipe(line, monkeypatch):
    monkeypatch.setattr(line, "config", line.config.model_copy(update={"recipes": {"plate": Recipe()}}))
    land = sheet(line, line.bad, measurement="land", stage="filtered").heights
    assert np.nanmean(land) - np.nanmin(land) == pytest.approx(line.bad.parameters["land.Sv"].value, rel=1e-5)
    assert np.count_nonzero(~np.isnan(land)) == 280 * 200 and not np.isnan(land[20:220, 10:290]).any()
    pad = sheet(line, line.bad, measurement="pad").heights[:, 300:]
    assert np.nanmean(pad) == pytest.approx(line.bad.parameters["pad.height"].value, rel=1e-4)
    before, after = (sheet(line, line.bad, stage=stage) for stage in ("before", "after"))
    assert before.heights[SPIKE] - after.heights[SPIKE] == pytest.approx(0.9, abs=0.005)
    assert np.isnan(before.heights[VOID]) and abs(after.heights[VOID]) < 0.01
    assert (after.repairs[SPIKE], after.repairs[VOID]) == (SPIKE_CODE, VOID_CODE)
    window = sheet(line, line.bad, top=230, left=5, rows=99, columns=7)
    assert np.array_equal(window.heights, after.heights[230:, 5:12])


def test_maps_are_drawn_in_a_process_that_gives_way_and_is_replaced_if_it_dies(line):
    first, own = sheet(line, line.bad).heights, psutil.Process()
    viewer = psutil.Process(line.server._station.viewer._worker.pid)
    lowest = psutil.IDLE_PRIORITY_CLASS if sys.platform == "win32" else min(19, own.nice() + 10)
    assert viewer.ppid() == own.pid and viewer.nice() == lowest
    line.server._station.viewer._end()  # as after a while without requests
    assert not viewer.is_running() and np.array_equal(sheet(line, line.bad).heights, first)


@pytest.mark.parametrize(
    ("path", "status", "words"),
    [
        ("1/map/heights?measurement=pad&stage=filtered", 404, "it has before, after, land before"),
        ("1/scan.x3p?measurement=land", 404, "no such view"),
        ("1/map/heights?top=240", 422, "outside the field of 240 rows"),
        ("1/map/heights?rows=0", 422, "rows"),
        ("99/map", 404, "no stored result"),
    ],
)
def test_a_wrong_request_is_told_why(line, path, status, words):
    answer = line.http.get(f"/api/results/{path}")
    assert answer.status_code == status and words in answer.json()["detail"]


def test_one_spike_is_one_pixel(line):
    assert "(1 pixel)" in line.http.get(f"/parts/{line.bad.seq}").text


def test_x3p_has_the_heights_as_measured_or_those_of_the_view(line, page):
    opened(line, page, line.bad, "#measurement=land&stage=filtered")
    filtered = sheet(line, line.bad, measurement="land", stage="filtered").heights * 1e-6
    for link, name, heights in (
        ("as measured", "", plate().heights),
        ("this view", ".land.filtered", filtered),
    ):
        with page.expect_download() as download:
            page.get_by_role("link", name=link).click()
        scan = read_scan(download.value.path().read_bytes(), Recipe().input, max_pixels=10**6)
        assert (download.value.suggested_filename, scan.dx) == (f"A1_top{name}.x3p", 0.5e-6)
        np.testing.assert_allclose(scan.heights, heights, rtol=1e-6 if name else 0)
    assert line.http.get("/api/results/1/scan.x3p", headers={"Authorization": "Bearer x"}).status_code == 401


def test_the_pointer_reads_heights_and_a_drag_reads_the_depth_of_a_scratch(line, page):
    opened(line, page, line.bad)
    page.mouse.move(*on_screen(page, 180, 60))
    assert nanometres(page, "reading") == pytest.approx(500, abs=8)
    choose(page, "Profile")
    drag(page, on_screen(page, 70, 70), on_screen(page, 90, 50))
    assert nanometres(page, "valley") == pytest.approx(200, abs=5)
    expect(page.locator("[data-part=valley]")).to_contain_text(re.compile(r"(2\.[7-9]|3\.[0-6])\d* µm wide"))
    drag(page, on_screen(page, 90, 50), on_screen(page, 180, 60))  # the line's end, up onto the pad
    page.get_by_label("Cursor A").press("Home")
    page.get_by_label("Cursor B").press("End")
    assert nanometres(page, "step") == pytest.approx(500, abs=10)
    assert page.complaints == page.warnings == []


def test_each_stage_has_its_repairs_and_colours_reach_the_extremes_on_request(line, page):
    opened(line, page, line.bad, "#measurement=land&x=25&y=30&zoom=12")
    spike = on_screen(page, 25.25, 30.25)
    assert page.evaluate(COLOUR, spike) == [255, 45, 32, 255]
    page.mouse.move(*spike)
    expect(page.locator(".reading")).to_have_text(
        re.compile(r"x 25.25 µm, y 30.25 µm: .* \(repaired: a spike\)")
    )
    assert abs(nanometres(page, "reading")) < 10
    choose(page, "Before cleaning")
    assert nanometres(page, "reading") == pytest.approx(900, abs=10) and nanometres(page, "high") < 20
    choose(page, "Extremes")
    page.get_by_label("Repairs").uncheck()
    assert [nanometres(page, end) for end in ("low", "high")] == pytest.approx([-200, 900], abs=10)
    assert page.evaluate(COLOUR, spike) == [253, 231, 37, 255]
    page.get_by_label("Measurement").select_option("pad")
    expect(page.get_by_role("radio", name="Filtered")).to_be_disabled()
    expect(page.locator("[data-part=processing]")).to_have_text(
        "plane of the reference removed, not filtered"
    )
    page.get_by_role("button", name="All").click()
    corner = on_screen(page, 168, 48)
    outline = page.locator(".outline.region").evaluate("(drawn) => drawn.getBoundingClientRect().toJSON()")
    assert [outline["x"], outline["y"]] == pytest.approx(corner, abs=2)
    assert page.evaluate(COLOUR, on_screen(page, 155, 10))[3] == 0  # in neither region nor reference


def test_a_finding_leads_to_its_place_and_the_zoom_outlasts_new_parts_and_back(line, page):
    page.goto(f"{line.url}part/1")
    check_screen(page, "part")
    page.locator(".places li", has_text="land:").get_by_role("link").click()
    loaded(page)
    expect(page.locator("#part-now")).to_have_text("Part A1 is now HOLD")  # the reasons stand just below
    expect(page.get_by_role("radio", name="Filtered")).to_be_checked()
    assert nanometres(page, "reading") == pytest.approx(-1000 * line.bad.parameters["land.Sv"].value, abs=1)
    page.locator("#defects").get_by_role("link", name="Scratch in flaws").click()
    expect(page.get_by_role("radio", name="Before cleaning")).to_be_checked()
    page.wait_for_url(re.compile("measurement=flaws.*line="))
    assert nanometres(page, "valley") == pytest.approx(200, abs=5)
    x0, y0, x1, y1 = map(float, page.url.rpartition("line=")[2].split("%2C"))
    assert (y1 - y0) / (x1 - x0) == pytest.approx(-1, abs=0.2)  # square to the scratch
    check_screen(page, "scan", settle=lambda: drawn(page))

    page.mouse.move(*on_screen(page, 80, 60))
    page.mouse.wheel(0, -240)
    page.wait_for_url(lambda url, was=page.url: url != was)
    shown = ticks(page, "x")
    page.evaluate("document.addEventListener('redrawn', () => (document.title = 'redrawn'))")
    line.add(invalid="dark")
    expect(page).to_have_title("redrawn")
    np.testing.assert_allclose(ticks(page, "x"), shown)
    page.get_by_role("link", name="A1", exact=True).first.click()
    page.go_back()
    loaded(page)
    np.testing.assert_allclose(ticks(page, "x"), shown, atol=1)
    assert nanometres(page, "valley") == pytest.approx(200, abs=5)


def test_a_link_is_followed_though_the_last_view_is_due_to_be_noted_in_the_address(line, page):
    opened(line, page, line.bad, "#measurement=land&stage=filtered")
    page.locator("#defects").get_by_role("link", name="Scratch in flaws").evaluate(CLICK_ON_A_BUSY_PAGE)
    expect(page.get_by_role("radio", name="Before cleaning")).to_be_checked()
    page.wait_for_url(re.compile("measurement=flaws.*line="))
    page.go_back()
    expect(page.get_by_role("radio", name="Filtered")).to_be_checked()


def test_by_keyboard(line, page):
    opened(line, page, line.bad, "#x=74&y=66&zoom=4")
    page.get_by_role("application").focus()
    page.keyboard.press("Shift+ArrowRight")
    expect(page.locator(".reading")).to_contain_text("x 74.75 µm, y 66.25 µm")
    for key in ["Enter", *["ArrowRight", "ArrowUp"] * 12, "Enter"]:
        page.keyboard.press(key)
    assert nanometres(page, "valley") == pytest.approx(200, abs=5)
    apart = np.subtract(on_screen(page, 1, 1), on_screen(page, 0, 0))
    page.keyboard.press("+")
    assert np.subtract(on_screen(page, 1, 1), on_screen(page, 0, 0)) == pytest.approx(2 * apart, rel=1e-3)
    page.keyboard.press("Escape")
    page.keyboard.press("0")
    assert ticks(page, "x")[0, [0, -1]].tolist() == [0, 200]
    expect(page.locator("[data-part=valley]")).to_be_hidden()


def test_the_reading_stays_in_sight_when_the_map_reaches_below_the_window(line, page):
    page.set_viewport_size({"width": 1366, "height": 600})
    opened(line, page, line.bad)
    box = page.locator(".stage").bounding_box()
    assert box["y"] + box["height"] > 600
    page.mouse.move(*on_screen(page, 100, 5))
    expect(page.locator(".reading")).to_contain_text("µm:")
    expect(page.locator(".reading")).to_be_in_viewport(ratio=0.99)


def test_a_window_too_narrow_for_the_axes_loses_nothing(line, page):
    opened(line, page, line.bad, "#x=80&y=60&zoom=4&line=74,66,86,54")
    shown, size = ticks(page, "x"), page.viewport_size
    page.set_viewport_size({"width": 40, "height": 40})
    page.wait_for_function("() => document.querySelector('.stage canvas').width === 1")
    page.set_viewport_size(size)
    np.testing.assert_allclose(ticks(page, "x"), shown)
    assert nanometres(page, "valley") == pytest.approx(200, abs=5) and page.complaints == []


def test_by_touch(line, browser):
    with browser.new_context(viewport={"width": 390, "height": 900}, has_touch=True) as context:
        page = context.new_page()
        opened(line, page, line.bad)
        page.get_by_role("application").scroll_into_view_if_needed()
        screen = context.new_cdp_session(page)

        def swipe(*fingers):
            for kind, share in (("touchStart", 0), ("touchMove", 0.5), ("touchMove", 1), ("touchEnd", None)):
                places = [] if share is None else [np.add(at, np.multiply(share, by)) for at, by in fingers]
                points = [{"x": x, "y": y, "id": id} for id, (x, y) in enumerate(places)]
                screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})

        page.touchscreen.tap(*on_screen(page, 180, 60))
        assert nanometres(page, "reading") == pytest.approx(500, abs=8)
        (x, y), before = on_screen(page, 80, 60), on_screen(page, 90, 60)[0]
        swipe(((x - 30, y), (-60, 0)), ((x + 30, y), (60, 0)))
        assert on_screen(page, 90, 60) == pytest.approx([x + 3 * (before - x), y], abs=2)
        swipe(((x, y), (30, 20)))
        assert on_screen(page, 80, 60) == pytest.approx([x + 30, y + 20], abs=2)
        choose(page, "Profile")
        page.get_by_role("application").scroll_into_view_if_needed()
        swipe((on_screen(page, 72, 68), (70, -70)))
        assert nanometres(page, "valley") == pytest.approx(200, abs=5)


def test_a_scan_too_large_for_one_sheet_gives_no_depth_until_it_is_zoomed(line, page, monkeypatch):
    monkeypatch.setattr(height_map, "MOST_CELLS", 12_000)
    coarse = sheet(line, line.bad, stage="before")
    assert coarse.block == 3 and np.nanmax(coarse.heights) == pytest.approx(0.9, abs=0.01)
    opened(line, page, line.bad, "#x=80&y=60&line=74,66,86,54")
    expect(page.get_by_text("No depth is given, because a scan this large")).to_be_visible()
    page.mouse.move(*on_screen(page, 80, 60))
    expect(page.locator(".reading")).to_contain_text("about")
    page.mouse.wheel(0, -600)
    expect(page.locator("[data-part=valley]")).to_be_visible()
    assert nanometres(page, "valley") == pytest.approx(200, abs=5)


def test_without_its_scan_a_map_says_that_it_is_reduced_and_gives_no_depth(line, page):
    result = judged(line, "B1_top.x3p", plate(seed=2))
    kept(line, result).unlink()
    page.goto(f"{line.url}parts/{result.seq}")
    expect(page.locator(".notes")).to_contain_text("Reduced map: the scan is not kept (retention.scans)")
    page.locator("#defects").get_by_role("link").click()
    expect(page.get_by_text("No depth is given, because this map is reduced")).to_be_visible()
    expect(page.locator(".reading")).to_contain_text(re.compile("nm (or lower|on this reduced map)"))
    expect(page.locator(".section .tick.y")).to_have_count(0)
    expect(page.locator("[data-part=valley]")).to_be_hidden()
    expect(page.get_by_role("link", name="as measured")).to_be_hidden()
    check_screen(page, "reduced", settle=lambda: drawn(page))
    assert line.http.get(f"/api/results/{result.seq}/scan.x3p").status_code == 404


def test_a_damaged_copy_is_never_drawn_and_the_archive_stands_in_for_a_missing_one(
    line, tmp_path, monkeypatch
):
    result = judged(line, "C1_top.x3p", plate(seed=3))
    data = kept(line, result).read_bytes()
    kept(line, result).write_bytes(kept(line, line.good).read_bytes())
    found = line.http.get(f"/api/results/{result.seq}/map").json()
    assert found["preview_block"] == 2 and "the kept copy of the export is damaged" in found["notes"][0]

    kept(line, result).unlink()
    archive = ArchiveSettings.model_construct(path=tmp_path)
    monkeypatch.setattr(line, "config", line.config.model_copy(update={"archive": archive}))
    assert "not kept" in line.http.get(f"/api/results/{result.seq}/map").json()["notes"][0]
    with reading(line.config.state_dir) as db:
        copy = tmp_path / place_of(*sources.files_of(db, result.seq))
    copy.parent.mkdir(parents=True)
    copy.write_bytes(data)
    assert line.http.get(f"/api/results/{result.seq}/map").json()["preview_block"] is None


def test_a_scan_that_was_refused_before_cleaning_is_shown_as_it_was_read(line, page):
    result = judged(line, "D1_top.x3p", plate(pitch=1e-6))
    assert (result.verdict, result.cleaning) == ("invalid", None)
    opened(line, page, result)
    expect(page.get_by_role("radio", name="After cleaning")).to_be_disabled()
    page.get_by_role("button", name="Highest point").click()
    expect(page.locator(".reading")).to_contain_text("x 50.5 µm, y 60.5 µm")


def test_what_an_earlier_release_stored_is_marked(line):
    result = judged(line, "E1_top.x3p", plate(seed=4))
    with line.store.writing() as tx:
        tx.db.execute(
            "UPDATE results SET body = json_set(body, '$.version', '0.0.9') WHERE seq = ?", (result.seq,)
        )
        scale = previews.scale(tx.db, result.seq).model_copy(update={"width_um": 140})  # of the region alone
        tx.db.execute("UPDATE previews SET scale = ? WHERE seq = ?", (scale.model_dump_json(), result.seq))
    path = f"/api/results/{result.seq}/map"
    assert "Release 0.0.9 judged this scan" in line.http.get(path).json()["notes"][0]
    kept(line, result).unlink()
    assert "only the recipe's region" in line.http.get(path).json()["notes"][1]
