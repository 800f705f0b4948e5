"""The page's measurements: the arena that is drawn, and the table and figures that follow."""

import io
import math
import shlex
from itertools import islice
from typing import Annotated, Any, Literal

import shapely
from fastapi import APIRouter, Body, Response

from followspot.runs.measuring.arena import Arena
from followspot.runs.measuring.tables import Options, Table
from followspot.runs.rendering.plot import PRINT_DPI, figure, write_figure
from followspot.ui.routes import TheSession

router = APIRouter(prefix="/api/runs/{key}")
_SHOWN_OBJECTS = 20
_TYPES = {"png": "image/png", "pdf": "application/pdf", "svg": "image/svg+xml"}


@router.get("/arena")
def arena(session: TheSession) -> dict[str, Any]:
    """`outlines` are the zones in pixels, whatever they were given in."""
    run = session.job.run
    saved = Arena.of_run(run.path)
    outlines = {
        name: saved.to_pixels(shapely.get_coordinates(shape)[:-1]).round(2).tolist()
        for name, shape in saved.shapes().items()
    }
    return {
        "arena": saved.to_dict(),
        "outlines": outlines,
        "timed": run.record.source.is_timed,
        "command": shlex.join(["followspot", "measure", str(run.path)]),
    }


@router.post("/arena")
def save_arena(session: TheSession, values: Annotated[dict[str, Any], Body()]) -> None:
    session.save_arena(Arena.from_dict(values | {"size": session.job.run.frame_size}))


@router.get("/arena.json")
def arena_file(session: TheSession) -> dict[str, Any]:
    return Arena.of_run(session.job.run.path).to_dict()


@router.get("/measurements")
def measurements(session: TheSession, fps: float | None = None) -> dict[str, Any]:
    table = Table(session.job.run, Options(fps=fps))
    rows = [
        [None if isinstance(cell, float) and math.isnan(cell) else cell for cell in row]
        for row in islice(table.rows(), _SHOWN_OBJECTS)
    ]
    return {"columns": table.columns, "rows": rows}


@router.get("/measurements.csv")
def measurements_file(
    session: TheSession, fps: float | None = None, bin: float | None = None
) -> Response:
    text = io.StringIO()
    Table(session.job.run, Options(fps=fps, bin=bin)).write(text)
    return Response(text.getvalue().encode(errors="replace"), media_type="text/csv")


@router.get("/figures/{kind}.{ending}")
def figure_file(
    session: TheSession,
    kind: str,
    ending: Literal["png", "pdf", "svg"],
    fps: float | None = None,
    small: bool = False,
) -> Response:
    data = io.BytesIO()
    drawing = figure(session.job.run, kind=kind, fps=fps)
    write_figure(drawing, data, ending, 110 if small else PRINT_DPI)
    return Response(data.getvalue(), media_type=_TYPES[ending])
