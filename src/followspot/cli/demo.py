"""`followspot demo`."""

import argparse
import shutil
from contextlib import suppress
from pathlib import Path

from followspot.cli.options import add_tracking_options, settings_from


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--out", type=Path, default=Path("followspot-demo"), help="default: ./followspot-demo"
    )
    parser.add_argument("--overwrite", action="store_true", help="replace an earlier run")
    add_tracking_options(parser)


def run(arguments: argparse.Namespace) -> int:
    from followspot import Job, Plan, Prompt, Request
    from followspot.cli.progress import follow
    from followspot.media.demo_clip import DEMO_BOX

    settings, clip = settings_from(arguments), arguments.out / "demo.mp4"
    if not clip.exists():
        arguments.out.mkdir(parents=True, exist_ok=True)
        _put_clip(clip)
    request = Request(clip, Plan.of([Prompt("fish", 0, DEMO_BOX)]), settings)
    if arguments.overwrite:
        job = Job.create(arguments.out, request, overwrite=True)
    else:
        job = Job.resume(arguments.out, request)
    with job:
        job.publish()
        return follow(job, overlay=True)


def _put_clip(path: Path) -> None:
    """Drawing the clip takes longer than all the rest of a start, so the cache keeps a copy."""
    from followspot.media import demo_clip
    from followspot.network.graph_cache import cache_folder
    from followspot.network.weights import file_sha256
    from followspot.runs.storage.files import replace_atomically

    kept = cache_folder() / f"demo-{file_sha256(Path(demo_clip.__file__))[:16]}.mp4"
    if kept.exists():
        shutil.copyfile(kept, path)
        return
    demo_clip.write_demo_clip(path)
    with suppress(OSError):  # a cache may be read-only
        kept.parent.mkdir(parents=True, exist_ok=True)
        with replace_atomically(kept) as partial:
            shutil.copyfile(path, partial)
