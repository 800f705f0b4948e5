import dataclasses
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from followspot import FollowspotError, Prompt, Settings
from followspot.cli.main import COMMANDS

NAMES = [field.name for field in dataclasses.fields(Settings)]


def test_assignments_are_typed_and_forgiving_of_case_and_spaces():
    settings = Settings().with_assignments(["Alpha = 0.5", "bank-size=20", "cycle_check=OFF"])
    assert (settings.alpha, settings.bank_size, settings.cycle_check) == (0.5, 20, False)


@pytest.mark.parametrize(
    ("assignment", "message"),
    [
        ("alpha=2", "alpha must be a number from 0 to 1, not 2.0"),
        ("alpha=nan", "alpha must be a number"),
        ("bank_size=2.5", "whole number"),
        ("side=230", "multiple of 32"),
        ("cycle_check=maybe", "true or false"),
        ("alhpa=1", "did you mean alpha"),
        ("alpha", "NAME=VALUE"),
        ("method=sam3", "one of followspot, sam2"),
        ("model=huge", "unknown model 'huge'"),
        ("model=", "unknown model"),
        ("device=tpu", "unknown device"),
    ],
)
def test_a_bad_setting_is_named(assignment, message):
    with pytest.raises(FollowspotError, match=message):
        Settings().with_assignments([assignment])


@given(st.sampled_from(NAMES), st.text(max_size=6) | st.floats().map(str) | st.integers().map(str))
def test_any_assignment_is_refused_or_survives_json(name, text):
    try:
        settings = Settings().with_assignments([f"{name}={text}"])
    except FollowspotError as error:
        assert "\n" not in str(error)
    else:
        assert Settings.from_dict(json.loads(json.dumps(settings.to_dict()))) == settings


def test_methods_and_models_bring_their_published_constants():
    assert Settings(method="sam2").resolved().presence_threshold == 0
    assert Settings(method="samite").resolved().presence_threshold == -1
    assert Settings().resolved("base-plus").motion_weight == 0.25
    assert Settings().resolved("large").motion_weight == 0.15
    assert Settings(motion_weight=0.0).resolved("large").motion_weight == 0


def test_every_setting_is_documented():
    page = (Path(__file__).parents[2] / "docs/settings.md").read_text(encoding="utf-8")
    assert [name for name in NAMES if f"`{name}`" not in page] == []


@pytest.mark.parametrize(
    ("marks", "message"),
    [
        ({}, "needs a box"),
        ({"negative_points": [(1, 1)]}, "needs a box"),
        ({"box": (1, 1, 0, 5)}, "empty"),
        ({"box": (100, 0, 5, 5)}, "outside the 100 x 50 picture"),
        ({"points": [(5, 51)]}, "outside"),
        ({"points": (5, 5)}, "pairs of numbers"),
        ({"mask": np.zeros((50, 100))}, "empty"),
        ({"mask": np.ones((100, 50))}, "does not fit"),
        ({"object": "a\nb", "points": [(1, 1)]}, "one line"),
    ],
)
def test_a_bad_prompt_is_named(marks, message):
    with pytest.raises(FollowspotError, match=message):
        Prompt(**marks).check_inside((100, 50))


def test_help_imports_nothing_heavy():
    script = f"""
import contextlib, sys
from followspot.cli.main import main
for words in [[], *([name] for name in {list(COMMANDS)})]:
    with contextlib.suppress(SystemExit):
        main([*words, "--help"])
heavy = set("torch onnxruntime matplotlib av fastapi pandas ray".split()) & set(sys.modules)
sys.exit(", ".join(heavy) or 0)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.count("usage: followspot") == len(COMMANDS) + 1
