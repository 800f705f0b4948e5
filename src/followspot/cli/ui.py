"""`followspot ui`."""

import argparse
from pathlib import Path

from followspot.cli.options import (
    add_plane_options,
    add_tracking_options,
    planes_from,
    settings_from,
)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "path",
        nargs="?",
        metavar="SOURCE or RUN FOLDER",
        help="a video, a folder of frames, an earlier run, or a folder to choose from (default: .)",
    )
    parser.add_argument(
        "--out", type=Path, metavar="DIR", help="the run folder (default: NAME.run by the source)"
    )
    parser.add_argument("--port", type=int, default=0, metavar="N", help="default: any free one")
    parser.add_argument("--no-browser", action="store_true", help="only print the address")
    parser.add_argument("--fps", type=float, help="the frame rate of images (default: 30)")
    add_plane_options(parser)
    add_tracking_options(parser)


def run(arguments: argparse.Namespace) -> int:
    from followspot.ui.library import is_run
    from followspot.ui.server import Server, listen
    from followspot.ui.workspace import Workspace

    settings, planes = settings_from(arguments), planes_from(arguments)
    with listen(arguments.port) as listener:
        if arguments.path or arguments.out or is_run(Path()):
            workspace = Workspace.on(
                arguments.path or ".", settings, arguments.fps, arguments.out, planes
            )
        else:
            workspace = Workspace(Path(), settings, arguments.fps, planes)
        server = Server(workspace, listener)
        print(f"Followspot is at {server.address}")
        if workspace.session:
            print(f"Every change is saved in {workspace.session.job.run.path}")
        print("Ctrl-C stops it.", flush=True)
        if not arguments.no_browser:
            server.open_browser()
        server.run()
    return 0
