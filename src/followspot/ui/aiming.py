"""What a press of Track forwards, Backwards or Both ways does to the plan."""

from collections.abc import Collection

from followspot.directions import Direction
from followspot.prompts import Prompt
from followspot.runs.job import Job
from followspot.runs.planning.edits import STEPS
from followspot.runs.planning.plan import Plan

Place = tuple[str, int]  # a prompt's object and frame
_WAYS: dict[int, Direction] = {1: "forward", -1: "backward"}


def aimed(job: Job, direction: Direction, frame: int, settled: Collection[Place]) -> Plan:
    """The button is meant for the prompts that are not tracked yet, or else for the corrections
    under the playhead on `frame`, or else for every object.

    A prompt that is not among the `settled` goes only that way. The others keep their own too.
    """
    plan = job.plan
    chosen = untracked_prompts(job) or [
        prompt
        for prompt in plan.prompts
        if prompt.frame == frame and _corrects(plan, prompt, direction)
    ]
    if chosen:
        both = [
            prompt
            for prompt in chosen
            if (prompt.object, prompt.frame) in settled
            and plan.direction_of(prompt.object, prompt.frame) != direction
        ]
        return plan.with_prompts(both, "both").with_prompts(
            [prompt for prompt in chosen if prompt not in both], direction
        )
    unfinished = {pending.direction for pending in job.pending()}
    for way in (_WAYS[step] for step in STEPS[direction]):
        plan = plan if way in unfinished else plan.extended(way)
    return plan


def untracked_prompts(job: Job) -> list[Prompt]:
    """Those from which nothing has been tracked, either way."""
    plan, tracked = job.plan, job.run.store.progress()
    return [
        prompt
        for prompt in plan.prompts
        if (keyframe := plan.tracks[prompt.object].keyframe_at(prompt.frame))
        and tracked.keys().isdisjoint((keyframe.forward.key, keyframe.backward.key))
    ]


def _corrects(plan: Plan, prompt: Prompt, direction: Direction) -> bool:
    """Whether the frame beside it, that way, is tracked from another prompt."""
    track = plan.tracks[prompt.object]
    frames = (prompt.frame + step for step in STEPS[direction] if prompt.frame + step >= 0)
    beside = (track.tracklet_at(frame) for frame in frames if not track.keyframe_at(frame))
    return any(tracklet and tracklet.prompt.frame != prompt.frame for tracklet in beside)
