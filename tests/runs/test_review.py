import numpy as np

from followspot.runs.storage.entries import Row
from followspot.runs.storage.review import MAX_SPANS, Reviewer, Span

SCENE = np.random.default_rng(0).integers(40, 160, 192).astype(np.uint8)


def row(frame, name="a", x=0, size=10, confidence=0.9):
    if x is None:
        return Row(frame, 0.0, name, False, 0.0, *[None] * 7)
    return Row(frame, 0.0, name, True, confidence, x, 0, size, size, x + size / 2, 5, size**2)


def review(rows_at, frames=60, picture_at=lambda _: SCENE):
    reviewer = Reviewer(fps=10)
    for frame in range(frames):
        reviewer.add(frame, picture_at(frame).tobytes(), rows_at(frame))
    return reviewer.spans()


def test_a_steady_track_needs_no_review_even_if_it_is_fast():
    assert review(lambda n: [row(n, x=min(n, 5) ** 2 + 30 * max(n - 5, 0) // 2)]) == []


def test_hidden_frames_close_together_are_one_span():
    spans = review(lambda n: [row(n, x=None if n in (10, 11, 14, 40) else 0)])
    assert spans == [Span("hidden", 10, 15, ("a",)), Span("hidden", 40, 41, ("a",))]


def test_low_confidence():
    spans = review(lambda n: [row(n, confidence=0.2 if 5 <= n < 9 else 0.9)])
    assert spans == [Span("low confidence", 5, 9, ("a",))]


def test_a_jump_in_place_or_size():
    spans = review(lambda n: [row(n, x=0 if n < 20 else 50, size=10 if n < 40 else 20)])
    assert spans == [Span("jump", 20, 21, ("a",)), Span("jump", 40, 41, ("a",))]


def test_contact_names_both():
    spans = review(lambda n: [row(n, "a", x=n), row(n, "b", x=30), row(n, "c", x=500)])
    assert spans == [Span("contact", 20, 41, ("a", "b"))]


def test_a_cut_is_found_and_a_flash_is_not():
    def picture_at(frame):
        return SCENE + 80 if frame == 10 else SCENE if frame < 30 else SCENE[::-1]

    assert review(lambda n: [row(n)], picture_at=picture_at) == [Span("scene cut", 30, 31)]


def test_the_list_is_bounded_and_keeps_the_longest():
    def rows_at(frame):
        return [row(frame, x=None if frame % 7 == 0 or 70 <= frame < 90 else 0)]

    spans = review(rows_at, 7 * 2 * MAX_SPANS + 99)
    assert len(spans) == MAX_SPANS
    assert Span("hidden", 70, 92, ("a",)) in spans
