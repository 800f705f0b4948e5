"""The HTTP interface. The handlers are plain functions, so each runs on a thread of its own."""

import itertools
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Body, Depends, Query, Request, Response
from fastapi.responses import FileResponse, JSONResponse

from followspot.directions import Direction
from followspot.errors import FollowspotError
from followspot.geometry import Box
from followspot.ui import downloads
from followspot.ui.edits import AnyEdit, FrameNumber
from followspot.ui.finds import Search
from followspot.ui.pictures import encode
from followspot.ui.session import Session
from followspot.ui.tasks import Halt
from followspot.ui.workspace import Workspace

router = APIRouter(prefix="/api")
_BINARY = "application/octet-stream"
_stamps = itertools.count()


async def _workspace(request: Request) -> Workspace:
    return request.app.state.workspace


TheWorkspace = Annotated[Workspace, Depends(_workspace)]


async def _session(workspace: TheWorkspace, key: str) -> Session:
    return workspace.require(key)


TheSession = Annotated[Session, Depends(_session)]


@router.get("/state")
def state(workspace: TheWorkspace, known: str | None = None) -> Response:
    """The stamp lets the page drop an answer that a later one has overtaken."""
    values: dict[str, Any] = {"stamp": next(_stamps), "root": str(workspace.library.root)}
    session = workspace.session
    return JSONResponse(values | (session.status(known) if session else {"run": None}))


@router.get("/files")
def list_files(workspace: TheWorkspace, path: str = "") -> Response:
    return JSONResponse(workspace.library.listing(path))


@router.post("/open")
def open_path(
    workspace: TheWorkspace,
    path: Annotated[str, Body()],
    source: Annotated[str | None, Body()] = None,
) -> None:
    workspace.open(path, source)


@router.get("/runs/{key}/times")
def times(session: TheSession) -> Response:
    return Response(session.times.tobytes(), media_type=_BINARY)


@router.get("/runs/{key}/frames/{frame}")
def picture(
    session: TheSession,
    frame: FrameNumber,
    shrink: Annotated[int, Query(ge=1, le=256)] = 1,
    region: Annotated[str | None, Query(pattern=r"^\d{1,5}(,\d{1,5}){3}$")] = None,
) -> Response:
    """The whole frame as a JPEG, or the exact pixels of the region X,Y,W,H as a PNG."""
    decoded = session.job.source.frame(frame)
    if region is None:
        return Response(encode(decoded.rgb(), shrink, lossless=False), media_type="image/jpeg")
    if (part := Box.checked(region.split(",")).intersection(Box(0, 0, *decoded.size))) is None:
        raise FollowspotError(f"the region {region} is outside the picture")
    pixels = decoded.crop(*map(int, part))
    return Response(encode(pixels, shrink, lossless=True), media_type="image/png")


@router.get("/runs/{key}/results/{frame}")
def results(session: TheSession, frame: FrameNumber, wait: bool = False) -> Response:
    return JSONResponse(session.results(frame, wait=wait))


@router.get("/runs/{key}/lanes")
def lanes(
    session: TheSession,
    start: FrameNumber,
    stop: FrameNumber,
    columns: Annotated[int, Query(ge=1, le=16_384)],
    first: FrameNumber = 0,
    rows: FrameNumber = 256,
) -> Response:
    """`columns` bytes for each of `rows` objects from the `first`."""
    if not (frames := range(len(session.times))[start:stop]):
        raise FollowspotError(f"the frames {start}:{stop} are none of this source's")
    chosen = list(session.job.run.record.timeline.pieces.values())[first : first + rows]
    levels = (session.lanes.levels(pieces, frames, columns) for pieces in chosen)
    return Response(b"".join(levels), media_type=_BINARY)


@router.post("/runs/{key}/edit")
def edit(session: TheSession, change: Annotated[AnyEdit, Body()]) -> dict[str, str | None]:
    return {"added": session.edit(change)}


@router.post("/runs/{key}/reading")
def reading(
    session: TheSession,
    object: Annotated[str, Body()],
    frame: Annotated[FrameNumber, Body()],
    step: Annotated[Literal[-1, 1], Body()],
) -> None:
    session.step_reading(object, frame, step)


@router.post("/runs/{key}/expect/{frame}")
def expect(session: TheSession, frame: FrameNumber) -> None:
    session.expect_click(frame)


@router.post("/runs/{key}/search")
def search(session: TheSession, asked: Search) -> None:
    session.search(asked)


@router.post("/runs/{key}/finds")
def settle(
    session: TheSession, id: Annotated[str, Body()], chosen: Annotated[set[int], Body()]
) -> None:
    session.settle(id, chosen)


@router.post("/runs/{key}/tick")
def tick(
    session: TheSession,
    kind: Annotated[str, Body()],
    start: Annotated[FrameNumber, Body()],
    objects: Annotated[list[str], Body()],
    checked: Annotated[bool, Body()],
) -> None:
    session.tick(kind, start, objects, checked)


@router.post("/runs/{key}/history/{step}")
def history(session: TheSession, step: Literal["undo", "redo"]) -> None:
    (session.undo if step == "undo" else session.redo)()


@router.post("/runs/{key}/track")
def track(
    session: TheSession,
    direction: Annotated[Direction | None, Body()] = None,
    frame: Annotated[FrameNumber, Body()] = 0,
) -> None:
    session.track(direction, frame)


@router.post("/runs/{key}/halt")
def halt(session: TheSession, how: Annotated[Halt, Body(embed=True)]) -> None:
    session.halt(how)


@router.post("/runs/{key}/model")
def load_model(session: TheSession) -> None:
    session.model.load()


@router.post("/runs/{key}/export")
def export(
    session: TheSession,
    format: Annotated[str, Body()],
    images: Annotated[bool, Body()] = False,
    object: Annotated[str, Body()] = "",
) -> None:
    if format not in downloads.KINDS:
        raise FollowspotError(f"the downloads are {', '.join(downloads.KINDS)}, not {format!r}")
    session.export(format, images, object)


@router.get("/runs/{key}/download")
def download(session: TheSession) -> Response:
    if (made := session.download) is None:
        raise FollowspotError("no download is ready")
    return FileResponse(made.path, filename=made.name)
