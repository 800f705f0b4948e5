import csv
from dataclasses import replace
from unittest import mock

import pytest
from run_checks import followspot, on, read_tracks
from stand_in import StandInTracker, make_run, true_box, write_clip

from followspot import Job, Plan, Run, track
from followspot.runs.planning.timeline import Shown
from followspot.runs.storage.entries import Entry
from followspot.runs.storage.review import MAX_SPANS, RISK_THRESHOLD, Reviewer, Span


def found(frame, name="a", area=100, **doubts):
    return Shown(name, 1, name), Entry(frame, name, 1, 0.9, "null", "[]", area=area, **doubts)


def review(entries_at, frames=60):
    reviewer = Reviewer(fps=10)
    for frame in range(frames):
        reviewer.add(entries_at(frame))
    return reviewer.spans()


def test_risky_frames_are_joined_over_short_gaps_and_ranked():
    risks = {5: RISK_THRESHOLD, 8: 0.6, 20: 0.49, 40: 0.9}
    assert review(lambda n: [found(n, risk=risks.get(n, 0), reason="jump")]) == [
        Span("jump", 40, 41, ("a",), 0.9, "jump"),
        Span("jump", 5, 9, ("a",), 0.6, "jump"),
    ]


def test_a_hidden_stretch_is_listed_with_its_highest_risk():
    def entries_at(n):
        doubts = {"risk": 0.3, "reason": "contact"} if n == 11 else {}
        return [found(n, area=None if n in (10, 11, 14, 40) else 9, **doubts)]

    assert review(entries_at) == [
        Span("hidden", 10, 15, ("a",), 0.3, "contact"),
        Span("hidden", 40, 41, ("a",), 0, "hidden"),
    ]


def test_two_rivals_share_one_span_and_all_objects_share_a_cut():
    def entries_at(n):
        doubts = {"risk": 0.7 * (n in (3, 30)), "reason": "contact" if n < 9 else "scene cut"}
        return [found(n, "a", rival="b", **doubts), found(n, "b", rival="a", **doubts)]

    assert [span[:4] for span in review(entries_at)] == [
        ("contact", 3, 4, ("a", "b")),
        ("scene cut", 30, 31, ()),
    ]


def test_the_list_is_bounded_and_keeps_the_riskiest():
    def entries_at(n):
        return [found(n, risk=0.9 if n == 70 else 0.6 * (n % 7 == 0))]

    spans = review(entries_at, 7 * 2 * MAX_SPANS + 99)
    assert (len(spans), spans[0].start) == (MAX_SPANS, 70)


@pytest.fixture
def doubting(stand_in):
    """The tracker doubts its first object on frames 10 to 14, and names its second as the rival."""
    update = StandInTracker.update

    def doubtful(tracker, frame, prompts=(), **options):
        answer = update(tracker, frame, prompts, **options)
        if len(answer) < 2 or not 10 <= answer.frame < 15:
            return answer
        doubts = {"unsure": True, "carried": True, "risk": 0.75, "reason": "contact"}
        first = replace(answer[0], rival=answer[1].object, **doubts)
        return replace(answer, objects=(first, answer[1]))

    with mock.patch.object(StandInTracker, "update", doubtful):
        yield


def test_doubts_are_stored_and_follow_a_renaming(tmp_path, squares, doubting):
    prompts = [on("red", 0), on("blue", 0)]
    assert next(r for r in track(squares, prompts=prompts) if r.frame == 12)["red"].rival == "blue"
    make_run(tmp_path, squares, prompts)
    assert followspot("correct", tmp_path, "--rename", "blue", "bleu", "--no-overlay") == 0
    run = Run.open(tmp_path)
    red = run.result(12)["red"]
    assert (red.state, red.carried, red.risk, red.rival) == ("unsure", True, 0.75, "bleu")
    assert run.review == [Span("contact", 10, 15, ("red", "bleu"), 0.75, "contact")]
    columns = [(row["state"], row["carried"]) for row in read_tracks(tmp_path)]
    assert columns[24:26] == [("unsure", "1"), ("tracked", "0")]
    assert run.to_dataframe()["carried"].sum() == 5


def test_a_batch_lists_each_runs_worst_risk(tmp_path, squares, doubting):
    rows = "".join(f"{squares},{name},{true_box(name, 0)}\n" for name in ("red", "blue"))
    (tmp_path / "list.csv").write_text(f"video,object,x,y,w,h\n{rows}")
    assert followspot("batch", tmp_path / "list.csv", "--out", tmp_path, "--no-overlay") == 0
    with (tmp_path / "batch.csv").open() as file:
        (row,) = csv.DictReader(file)
    assert list(row.items())[-2:] == [("worst_risk", "0.75"), ("worst_reason", "contact")]


def test_a_tick_stays_until_its_frames_are_tracked_again(tmp_path, stand_in):
    clip = write_clip(tmp_path / "clip.mp4", hidden=(5, 30))
    make_run(tmp_path / "run", clip, Plan.of([on("red", 0)]))
    with Job.open(tmp_path / "run") as job:
        for span in job.run.review:
            job.tick(span)
    with Job.open(tmp_path / "run") as job:
        job.edit(job.plan.with_name("red", "ball").with_prompt(on("ball", 20, "red")))
        list(job.track())
        assert [(span.start, span.checked) for span in job.run.review] == [(5, True), (30, False)]
        job.tick(job.run.review[0], checked=False)
    assert not any(span.checked for span in Run.open(tmp_path / "run").review)
