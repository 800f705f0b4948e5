"""`followspot correct`."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from followspot.cli.marks import add_marking_options, frame_range, marking_from
from followspot.directions import DIRECTIONS, direction_word
from followspot.errors import FollowspotError

if TYPE_CHECKING:
    from followspot.runs.job import Job
    from followspot.runs.planning.plan import Plan


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run_folder", type=Path, metavar="DIR", help="the run to change")
    parser.add_argument(
        "--direction",
        type=direction_word,
        choices=DIRECTIONS,
        help="which way the marks carry (default: forward)",
    )
    parser.add_argument("--add", action="store_true", help="let the marks start new objects")
    parser.add_argument("--no-overlay", action="store_true", help="do not draw overlay.mp4 again")
    parser.add_argument("--source", metavar="PATH", help="where the source is, if it has moved")
    parser.add_argument(
        "--method", metavar="MODULE:NAME", help="your own method again, if the run used one"
    )
    add_marking_options(parser, "the frame that is marked or ended")
    group = parser.add_argument_group("edits")
    for option, names, text in (
        ("--swap", ("A", "B"), "exchange two identities, over --frames or from --frame on"),
        ("--end", ("NAME",), "stop tracking it, from --frame on"),
        ("--unmark", ("NAME",), "remove its prompt or its end on --frame"),
        ("--rename", ("OLD", "NEW"), "give it another name"),
        ("--delete", ("NAME",), "remove it and its results"),
    ):
        group.add_argument(
            option, action="append", default=[], nargs=len(names), metavar=names, help=text
        )
    group.add_argument("--frames", type=frame_range, metavar="A:B", help="the range of a swap")


def run(arguments: argparse.Namespace) -> int:
    from followspot.cli.progress import follow
    from followspot.runs.job import Job

    with Job.open(arguments.run_folder, arguments.source, method=arguments.method) as job:
        plan = _edited(job, arguments)
        if plan == job.plan and job.run.complete:
            raise FollowspotError("this changes nothing: see `followspot correct --help`")
        if not (arguments.no_overlay or job.run.record.source.live):
            job.source.exact_count()  # the overlay needs the source: fail now, before saving
        job.edit(plan, prepare=True)
        return follow(job, overlay=not arguments.no_overlay)


def _edited(job: "Job", arguments: argparse.Namespace) -> "Plan":
    """Options name objects as the run does now, so renaming is applied last."""
    from followspot.runs.planning.edits import End
    from followspot.runs.schedule import check_within

    plan, frames = job.plan, job.run.record.frames
    if arguments.frame is not None:
        check_within(frames, arguments.frame, "--frame")
    if arguments.frames and not arguments.swap:
        raise FollowspotError("--frames goes with --swap; a correction takes --frame N")
    for first, second in arguments.swap:
        plan = plan.with_swap(first, second, *(arguments.frames or (_frame(arguments), None)))
    for (name,) in arguments.unmark:
        frame = _frame(arguments)
        is_end = End(name, frame) in plan.ends
        plan = plan.without_end(name, frame) if is_end else plan.without_prompt(name, frame)
    plan = _marked(job, plan, arguments)
    plan = plan.with_ends(End(name, _frame(arguments)) for (name,) in arguments.end)
    for (name,) in arguments.delete:
        plan = plan.without_object(name)
    for name, new_name in arguments.rename:
        plan = plan.with_name(name, new_name)
    return plan


def _marked(job: "Job", plan: "Plan", arguments: argparse.Namespace) -> "Plan":
    from followspot.prompts import DEFAULT_OBJECT, Prompt

    only = len(plan.objects) == 1 and not arguments.add
    marking = marking_from(arguments, plan.objects[0].name if only else DEFAULT_OBJECT)
    if marking.saved:
        raise FollowspotError("a run's record is a whole plan: give it to `followspot track`")
    prompts = []
    for (name, frame), shapes in marking.shapes.items():
        frame = _frame(arguments) if frame is None else frame
        if name not in plan.tracks and not arguments.add:
            raise FollowspotError(
                f"there is no object {name!r}: name one of {', '.join(plan.tracks)} before the "
                "mark, as in NAME=X,Y,W,H, or start a new one with --add"
            )
        if name in plan.tracks and arguments.add and not arguments.prompts:
            raise FollowspotError(f"there is already an object {name!r}: add one as NAME=X,Y,W,H")
        clicks = not {"box", "mask"} & set(shapes)
        prompts.append(
            job.clicked(name, frame, **shapes) if clicks else Prompt(name, frame, **shapes)
        )
    if marking.annotation_files and not arguments.add:
        raise FollowspotError(
            "annotations start new objects: give --add, or `followspot track` them"
        )
    plan = plan.with_prompts(prompts, arguments.direction).with_ends(marking.ends)
    frames = job.run.record.start, job.run.record.stop
    return marking.annotated(plan, job.run.open_source, frames, arguments.direction or "forward")


def _frame(arguments: argparse.Namespace) -> int:
    if arguments.frame is None:
        raise FollowspotError("say on which frame, with --frame N")
    return int(arguments.frame)
