"""A run's chain record by record, its long diffs, and the files that can be downloaded."""

import json

from starlette.responses import Response

from agents.record.export import export_bundle, file_name
from bot.web.console import diffs
from bot.web.console.visit import Visit, missing, number
from storage import history, teams
from storage.evidence import Record
from storage.runs import Run

RECORDS_A_PAGE = 100
_LONGEST_PAYLOAD = 100_000


def chain(visit: Visit, id: str) -> Response:
    run, page = visit.run(id), visit.page
    found = history.records(visit.tx, run.id, (page - 1) * RECORDS_A_PAGE + 1, RECORDS_A_PAGE + 1)
    if not found:
        raise missing()
    return _show(visit, "chain.html", run, records=found[:RECORDS_A_PAGE], more=len(found) > RECORDS_A_PAGE)


def record(visit: Visit, id: str, place: str) -> Response:
    run = visit.run(id)
    found = _record(visit, run, place)
    payload = json.dumps(found.payload, indent=2, ensure_ascii=False)
    cut = max(len(payload) - _LONGEST_PAYLOAD, 0)
    return _show(visit, "record.html", run, record=found, payload=payload[:_LONGEST_PAYLOAD], cut=cut)


def diff(visit: Visit, id: str, place: str) -> Response:
    """By its record, so that every page is of the same commit, whatever the run does meanwhile."""
    run = visit.run(id)
    found = _record(visit, run, place, "patch")
    page = diffs.page_of(found.payload["diff"], visit.page)
    if page.number > page.pages:
        raise missing()
    return _show(visit, "diff.html", run, patch=found, diff=page)


def patch(visit: Visit, id: str, place: str) -> Response:
    run = visit.run(id)
    return _file(f"{run.card}.patch", "text/x-diff", _record(visit, run, place, "patch").payload["diff"])


def bundle(visit: Visit, id: str) -> Response:
    run = visit.run(id)
    signed = export_bundle(visit.tx, run, visit.installation.signer)
    return _file(file_name(run.card), "application/json", signed.text())


def _record(visit: Visit, run: Run, place: str, kind: str = "") -> Record:
    found = history.records(visit.tx, run.id, number(place), 1)
    if not found or kind not in ("", found[0].kind):
        raise missing()
    return found[0]


def _show(visit: Visit, template: str, run: Run, **values: object) -> Response:
    return visit.show(template, run=run, team=teams.get(visit.tx, run.team), **values)


def _file(name: str, mime: str, content: str) -> Response:
    return Response(
        content, media_type=mime, headers={"Content-Disposition": f'attachment; filename="{name}"'}
    )
