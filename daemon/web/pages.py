"""The pages. Each is drawn whole here, from escaped templates; static/live.js keeps it up to date."""

from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.responses import HTMLResponse
from jinja2 import Environment, PackageLoader, StrictUndefined

from daemon import previews
from daemon.alarms import queries as alarm_queries
from daemon.store import results
from daemon.web import wording
from daemon.web.api import Before, Seq, stored_result
from daemon.web.station import Station, ThisStation

_RECENT = 10
_ROWS = 50

router = APIRouter(include_in_schema=False)

_templates = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_templates.globals["say"] = wording


@router.get("/")
def operator(request: Request, station: ThisStation) -> Response:
    frame = _frame(request, station)
    with station.reading() as db:
        recent = results.recent(db, _RECENT)
        scale = previews.scale(db, recent[0].seq) if recent else None
    return _page("operator.html", frame, recent=recent, scale=scale)


@router.get("/pulse")
def pulse(request: Request, station: ThisStation) -> Response:
    """The frame alone, for pages that are too costly to draw at every beat."""
    return _page("base.html", _frame(request, station))


@router.get("/parts")
def parts(request: Request, station: ThisStation, q: str = "", before: Before = None) -> Response:
    frame, wanted = _frame(request, station), q.strip()
    searches: list[dict[str, Any]] = [{"serial": wanted}, {"lot": wanted}] if wanted else [{}]
    with station.reading() as db:
        found = {
            result.seq: result
            for search in searches
            for result in results.recent(db, _ROWS + 1, before=before, superseded=True, **search)
        }
        rows = [(found[seq], results.superseded_by(db, seq)) for seq in sorted(found, reverse=True)[:_ROWS]]
    return _page("parts.html", frame, rows=rows, wanted=wanted, before=before, more=len(found) > _ROWS)


@router.get("/parts/{seq}")
def part(request: Request, station: ThisStation, seq: Seq) -> Response:
    frame = _frame(request, station)
    with station.reading() as db:
        result, successor = stored_result(db, seq), results.superseded_by(db, seq)
        return _page("part.html", frame, result=result, successor=successor, scale=previews.scale(db, seq))


@router.get("/alarms")
def alarms(request: Request, station: ThisStation, alarm: str = "", before: Before = None) -> Response:
    frame = _frame(request, station)
    with station.reading() as db:
        trail = alarm_queries.history(db, alarm, _ROWS + 1, before)
    return _page(
        "alarms.html", frame, trail=trail[:_ROWS], only=alarm, before=before, more=len(trail) > _ROWS
    )


def problem(request: Request, status: int, detail: str) -> Response:
    """Needs nothing from the store, which may be the problem."""
    return HTMLResponse(_templates.get_template("problem.html").render(code=status, detail=detail), status)


def _frame(request: Request, station: Station) -> dict[str, Any]:
    """Read before the page's content, so that a change in between causes another drawing."""
    commits, status = station.commits, station.status()
    with station.reading() as db:
        standing = station.alarms(db)
    needs_token = station.access.needs_token(request.headers)
    return {
        "status": status,
        "stopped": status.stopped or (None if status.healthy else "surfwatch is stuck; restart it"),
        "revision": f"{status.started_at.timestamp()}/{commits}",
        "alarms": standing,
        "recipes": station.config().recipes,
        "now": station.clock(),
        "needs_token": needs_token,
        "read_only": needs_token and station.access.token is None,
    }


def _page(template: str, frame: dict[str, Any], **content: object) -> Response:
    page = _templates.get_template(template).render(**frame, **content)
    return HTMLResponse(page.encode(errors="backslashreplace"))
