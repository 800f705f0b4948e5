"""How a mask's place and outline count for its object, with no weights."""

from types import SimpleNamespace

import numpy as np
import pytest
from made_up import candidate

from followspot import Settings
from followspot.tracking.appearance import Signature
from followspot.tracking.evidence import Identity


def looks(likeness):
    """A signature that is this like `looks(1)` in every respect."""
    vector = np.array([likeness, np.sqrt(1 - likeness**2)])
    return Signature(vector, vector, vector, 0.0)


def weighed(identity, x, likeness=0.82, quality=0.85):
    chosen = candidate((x, 48, 24, 24), quality=quality, presence=2.5)
    return identity.weigh(SimpleNamespace(chosen=chosen, signature=looks(likeness)), None)


def identity_after(hidden_frames):
    identity = Identity(candidate((8, 48, 24, 24)).mask, looks(1.0), Settings())
    for _ in range(hidden_frames):
        identity.motion.predict(1 / 30)
        identity.miss(None, [])
    identity.motion.predict(1 / 30)
    return identity


@pytest.mark.parametrize(
    ("x", "quality", "is_taken"), [(20, 0.85, True), (20, 0.2, False), (80, 0.85, False)]
)
def test_a_changed_object_is_taken_once_it_is_found_again_clearly_and_nearby(x, quality, is_taken):
    identity = identity_after(10)
    first = weighed(identity, x, quality=quality)
    assert first.score < 0
    identity.refuse(first)
    assert (weighed(identity, x, quality=quality).score > 0) == is_taken


def test_a_lead_lapses_and_a_cut_ends_it():
    for seconds, is_cut in ((1.0, False), (0.01, True)):
        identity = identity_after(10)
        identity.refuse(weighed(identity, 20))
        assert identity.lead
        identity.motion.predict(seconds)
        identity.cut = is_cut
        identity.miss(None, [])
        assert identity.lead is None


def test_a_jump_needs_a_clear_outline_and_staying_does_not():
    identity = identity_after(0)
    places = [(8, 0.1), (36, 0.9), (36, 0.1)]
    assert [weighed(identity, x, 0.88, q).score > 0 for x, q in places] == [True, True, False]


@pytest.mark.parametrize(("marked_at", "is_taken"), [(0, True), (8, False)])
def test_an_object_marked_at_the_edge_may_match_by_one_half(marked_at, is_taken):
    coat, trousers = np.eye(2)
    marked = Signature(coat, coat, np.tile(coat, 2) / np.sqrt(2), 0.0)
    whole = Signature(
        looks(0.87).features, np.sqrt([0.5, 0.5]), np.r_[coat, trousers] / np.sqrt(2), 0.0
    )
    identity = Identity(candidate((marked_at, 48, 24, 24)).mask, marked, Settings())
    identity.motion.predict(0.5)
    identity.miss(None, [])
    seen = SimpleNamespace(chosen=candidate((80, 40, 24, 48), presence=4.0), signature=whole)
    assert (identity.weigh(seen, None).score > 0) == is_taken
