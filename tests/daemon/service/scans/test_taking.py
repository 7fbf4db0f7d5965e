"""Each save is taken once it is whole, or an alarm says that it was missed."""

import os
import signal
import threading
import time
from contextlib import nullcontext
from pathlib import Path

import pytest

from daemon.intake import spool, spooler
from daemon.intake.spool import Spool
from daemon.model.files import Stamp
from daemon.watching import watcher
from daemon.watching.arrivals import Arrivals
from daemon.watching.events import Changes
from tests.daemon.service.scans.helpers import (
    NAMED,
    NUMBERS,
    ONE_NAME,
    changing_nothing,
    heights,
    on_linux,
    save,
    text,
    x3p,
)
from tests.pipeline.formats.builders import wyko_opd, zygo_dat
from tests.stations import export


def test_files_that_were_left_alone_show_as_an_alarm(station):
    assert station.raised("station.existing").message.startswith("8 files were in the folder already")


@pytest.mark.parametrize("saved", [x3p, zygo_dat])
def test_a_new_file_that_proves_itself_whole_does_not_wait(station, unsettled, saved):
    with station.expecting() as found:
        (station.inbox / f"CU_{(number := next(NUMBERS))}.bin").write_bytes(saved(heights(number)))
    assert found[0].verdict == "pass"


def test_it_waits_all_the_same_if_the_config_sets_a_time(station):
    recipes, name = (NAMED, ONE_NAME), f"CU_{(number := next(NUMBERS))}.x3p"
    edited = time.monotonic()
    station.reconfigure(*recipes, settle="1 h")
    try:
        watched = station.service._watcher
        station.until(lambda: watched._whole_listed_at > edited)  # by its new watch
        save(station, name, x3p(heights(number)))
        station.until(lambda: name in station.service._spooler._drafts)
    finally:
        station.reconfigure(*recipes, settle=None)
    assert not station.query("SELECT 1 FROM ledger WHERE name = ?", name.encode())
    assert station.take(name, x3p(heights(number))).verdict == "pass"


@pytest.mark.parametrize("saved", [x3p, zygo_dat, text])
def test_each_save_under_one_name_is_judged(station, unsettled, monkeypatch, saved):
    name = f"ONE_{saved.__name__}.bin"
    with station.expecting(4) as found:
        for sq in (8e-9, 20e-9, 8e-9):
            save(station, name, saved(heights(next(NUMBERS), sq)))
        monkeypatch.setattr(watcher, "_SETTLE_LOCAL", 0.1)
        save(station, name, saved(heights(next(NUMBERS), 20e-9)))
    assert [result.verdict for result in found] == ["pass", "fail", "pass", "fail"]
    assert found == station.current[-4:]
    assert not station.alarm("station.missed")


@pytest.mark.skipif(os.name == "nt", reason="uses POSIX signals")
def test_files_are_taken_while_the_worker_is_stopped_and_it_is_replaced(station):
    stopped = station.status.worker_pid
    os.kill(stopped, signal.SIGSTOP)
    with station.expecting(2) as found:
        for count in (1, 2):
            path = station.write("ONE_stopped.x3p", x3p(heights(next(NUMBERS))))
            station.until(
                lambda count=count: (
                    len(station.query("SELECT 1 FROM spool")) == count == station.status.backlog
                )
            )
        path.unlink()
        assert "suspended" in station.raised("station.worker").message
    assert [result.verdict for result in found] == ["pass", "pass"]
    assert station.status.worker_pid != stopped
    station.until(lambda: not list((station.state / "spool").iterdir()))


@pytest.mark.parametrize("written", [834, 3000])
def test_a_pause_while_a_file_is_overwritten_in_place_gives_no_pass(station, written):
    name, old, new = f"ONE_paused_{written}.dat", next(NUMBERS), next(NUMBERS)
    station.take(name, export(old))
    data = export(new, sq=20e-9 if written < 1000 else 9e-9)
    with station.expecting() as found, (station.inbox / name).open("r+b", buffering=0) as file:
        with station.expecting() as paused:
            file.write(data[:written])
        file.write(data[written:])
        station.until(lambda: station.results[-1].verdict != "invalid")
    assert (paused[0].verdict, paused[0].part["serial"]) == ("invalid", f"S{new}")
    assert paused[0].findings[0].cause == ("old_scan" if written < 1000 else "unfinished")
    assert (found[-1].verdict, found[-1].supersedes) == ("fail" if written < 1000 else "pass", paused[0].id)


@pytest.mark.parametrize("first", ["opd", "x3p"])
def test_nor_does_a_pause_in_a_format_that_is_stored_by_columns_or_is_only_a_twin(station, first):
    name, old = f"ONE_after_{first}.opd", heights(next(NUMBERS))
    seq = station.take(f"ONE_after_{first}.{first}", {"opd": wyko_opd, "x3p": x3p}[first](old)).seq
    if first != "opd":
        with changing_nothing(station, name, seq):
            station.write(name, wyko_opd(old))
    data = wyko_opd(heights(next(NUMBERS), 14e-9))
    with (station.inbox / name).open("r+b", buffering=0) as file:
        with station.expecting() as paused:
            file.write(data[:2000])
        with station.expecting() as whole:
            file.write(data[2000:])
    assert (paused[0].verdict, whole[0].verdict, whole[0].supersedes) == ("invalid", "fail", paused[0].id)


def test_a_whole_file_under_a_passing_name_raises_no_alarm(station, unsettled):
    with station.expecting() as found:
        save(station, "tmp8x3k", export(number := next(NUMBERS)))
        (station.inbox / "tmp8x3k").rename(station.inbox / f"CU_{number}.dat")
    assert [(each.file, each.verdict) for each in found] == [(f"CU_{number}.dat", "pass")]


@pytest.mark.parametrize("remove", [Path.unlink, lambda path: path.rename(path.with_suffix(".bak"))])
def test_a_file_that_is_read_and_then_removed_before_it_settles_is_judged(station, monkeypatch, remove):
    monkeypatch.setattr(watcher, "_SETTLE_LOCAL", 0.5)
    with station.expecting() as found:
        save(station, name := f"CU_{(number := next(NUMBERS))}.txt", text(heights(number, 20e-9)))
        remove(station.inbox / name)
    assert (found[0].file, found[0].verdict) == (name, "fail")
    station.until(lambda: station.status.last_arrival.seq == found[0].seq)


def test_a_file_that_is_removed_before_it_is_whole_is_gone(station, monkeypatch):
    monkeypatch.setattr(watcher, "_SETTLE_LOCAL", 1)
    before = station.results
    save(station, "CU_brief.dat", export(next(NUMBERS))[:2000])
    (station.inbox / "CU_brief.dat").unlink()
    station.until(lambda: station.status.last_arrival.outcome == "gone" and not station.status.backlog)
    assert station.results == before


@pytest.mark.parametrize("reported", [True, False])
def test_a_file_that_is_renamed_before_it_settles_is_judged_once_and_leaves_no_draft(
    station, monkeypatch, reported
):
    monkeypatch.setattr(watcher, "_SETTLE_LOCAL", 1)
    if not reported:
        monkeypatch.setattr(Arrivals, "replacing", lambda *_: nullcontext())
    with station.expecting() as found:
        save(station, old := f"CU_{next(NUMBERS)}.txt", text(heights(number := next(NUMBERS))))
        (station.inbox / old).rename(station.inbox / f"CU_{number}.txt")
    assert [(each.file, each.verdict, each.supersedes) for each in found] == [
        (f"CU_{number}.txt", "pass", None)
    ]
    station.until(lambda: not station.service._spooler._drafts and not station.status.backlog)


def test_the_rest_of_a_save_does_not_bring_its_part_back_to_the_panel(station, monkeypatch):
    """A copy gets its time last. By then the next file may have come, and neither may be judged yet."""
    good, bad = (f"CU_{next(NUMBERS)}.x3p" for _ in range(2))
    monkeypatch.setattr(station.service._spooler, "_just_taken", {})  # as if all this took under 2 s
    with station.expecting(2) as found, monkeypatch.context() as busy:
        busy.setattr(Spool, "first", lambda _: None)
        for name, sq in ((good, 8e-9), (bad, 20e-9)):
            save(station, name, x3p(heights(next(NUMBERS), sq)))
        os.utime(station.inbox / good, (1e9, 1e9))
        query = "SELECT 1 FROM ledger WHERE name = ? AND modified = 1e18"
        station.until(lambda: station.query(query, good.encode()))
    station.until(lambda: not station.status.backlog)
    assert [(each.file, each.verdict) for each in station.results[-2:]] == [(good, "pass"), (bad, "fail")]
    assert station.status.last_arrival.seq == found[1].seq


@on_linux
def test_a_save_that_keeps_every_stamp_is_judged_if_it_is_reported(station, monkeypatch):
    """As on Windows, or on a disk whose times go in steps of 2 s."""
    monkeypatch.setattr(Stamp, "of", lambda found: Stamp(found.st_size, 10**18, 0))
    monkeypatch.setattr(watcher._Sweep, "finds_anything", lambda *_: False)
    monkeypatch.setattr(watcher._Glance, "when_due", lambda _: [])
    bad, good = export(next(NUMBERS), sq=20e-9), export(next(NUMBERS))
    assert [station.take("ONE_frozen.dat", data).verdict for data in (bad, good)] == ["fail", "pass"]
    (station.inbox / "ONE_frozen.dat").unlink()


def test_each_save_under_one_name_is_judged_although_the_spool_is_full(station, monkeypatch):
    monkeypatch.setattr(spool, "_MOST_FILES", 1)
    with station.expecting(4) as found, monkeypatch.context() as busy:
        busy.setattr(Spool, "first", lambda _: None)
        for sq in (8e-9, 20e-9, 8e-9, 20e-9):
            save(station, "ONE_full.x3p", x3p(heights(next(NUMBERS), sq)))
            station.until(
                station.service._arrivals.first if len(station.service._spool) > 1 else lambda: True
            )
    assert [result.verdict for result in found] == ["pass", "fail", "pass", "fail"]
    assert not station.alarm("station.missed")


@on_linux
def test_a_close_that_is_reported_after_its_file_was_read_is_no_missed_version(
    station, unsettled, monkeypatch
):
    name, room, hints = "ONE_late.x3p", threading.Event(), station.service._watcher._hints
    monkeypatch.setattr(spooler, "_LATEST_REPORT", 3600)
    with station.expecting(2):
        with monkeypatch.context() as late:
            late.setattr(hints, "take", lambda: hints.arrived.clear() or Changes())
            with monkeypatch.context() as closed:  # else a listing during the save waits for the report
                closed.setattr(hints, "is_open", lambda _: False)
                save(station, name, x3p(heights(next(NUMBERS))))  # a listing finds it
            station.until(lambda: not station.service._arrivals)
            monkeypatch.setattr(Spool, "has_room", lambda *_: room.wait(60))
            (station.inbox / name).write_bytes(x3p(heights(next(NUMBERS))))
        station.until(lambda: (waiting := station.service._arrivals.get(name)) and waiting.saves == 2)
        room.set()
    assert not station.service._spool.missed.faults


@on_linux
def test_a_writer_that_closes_its_file_after_each_row_has_missed_nothing(station, unsettled, monkeypatch):
    name, data, room = "ONE_rows.dat", export(next(NUMBERS)), threading.Event()
    with station.expecting() as found:
        save(station, name, data[:1000])
        monkeypatch.setattr(Spool, "has_room", lambda *_: room.wait(60))
        for start in range(1000, len(data), 1000):
            with (station.inbox / name).open("ab") as file:
                file.write(data[start : start + 1000])
        arrivals = station.service._arrivals
        station.until(lambda: arrivals.stamp_of(name).size == len(data) and arrivals.get(name).saves > 2)
        room.set()
    assert (found[0].verdict, station.service._spool.missed.faults) == ("pass", ())


@on_linux
def test_a_report_for_a_version_that_was_taken_does_not_count_against_the_next(
    station, unsettled, monkeypatch
):
    """The next save comes while the daemon makes sure that the file has not changed."""
    name, arrivals, done = "ONE_reported.x3p", station.service._arrivals, Arrivals.done

    def overtaken(self, arrival):
        monkeypatch.setattr(Arrivals, "done", done)
        (station.inbox / name).write_bytes(x3p(heights(next(NUMBERS))))
        station.until(lambda: arrivals.get(name).saves == 2)
        done(self, arrival)

    with station.expecting():
        save(station, name, x3p(heights(next(NUMBERS))))
    station.until(lambda: not station.status.backlog)
    monkeypatch.setattr(Arrivals, "done", overtaken)
    with station.expecting():
        station.service._watcher.offer([(name, Stamp.of((station.inbox / name).stat()))], {name: 1})
    assert name not in str(station.service._spool.missed.faults)


@pytest.mark.skipif(os.name == "nt", reason="makes a link")
def test_a_linked_subfolder_shows_as_an_alarm(station, tmp_path):
    (station.inbox / "linked").symlink_to(tmp_path)
    assert "'linked' is a link" in station.raised("station.subfolder").message
    (station.inbox / "linked").unlink()
    station.cleared("station.subfolder")


@on_linux
@pytest.mark.parametrize("settle", [0.01, 3600])
def test_a_version_that_was_missed_raises_an_alarm(station, monkeypatch, settle):
    """The spool has no room, so nothing is read. Either the file has settled, or its two closes tell."""
    name, room, arrivals = f"ONE_missed_{settle}.x3p", threading.Event(), station.service._arrivals
    with station.expecting():
        save(station, name, x3p(heights(next(NUMBERS))))
    monkeypatch.setattr(watcher, "_SETTLE_LOCAL", settle)
    monkeypatch.setattr(Spool, "has_room", lambda *_: room.wait())
    for _ in range(3):
        (station.inbox / name).write_bytes(data := x3p(heights(next(NUMBERS))))
        stamp = len(data), (station.inbox / name).stat().st_mtime_ns
        station.until(lambda stamp=stamp: (arrivals.stamp_of(name) or ())[:2] == stamp)
    with station.expecting():
        room.set()
    station.until(lambda: (alarm := station.alarm("station.missed")) and name in alarm.message)
