"""Every choice and constant of the tracker, typed and validated."""

import dataclasses
import difflib
import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, get_args

from followspot.errors import FollowspotError

METHODS = ("followspot", "sam2", "samurai", "samite", "dam4sam")
VIEWS = ("focus", "full")
FULL_SIDE = 1024
# A time-lapse is shot so that things move little between frames, whatever its clock says.
SLOWEST_FPS, FASTEST_FPS = 10.0, 1000.0
_PRESETS: dict[str, dict[str, Any]] = {
    "fast": {"model": "tiny", "side": 224, "fine_side": 224, "prompt_side": 448}
    | {"key_seconds": 0.9, "contact_seconds": 0.4, "max_drift": 0.7, "max_residual": 0.52},
    "balanced": {"model": "tiny", "side": 224, "fine_side": 448, "prompt_side": 672}
    | {"key_seconds": 0.6, "contact_seconds": 0.15, "max_drift": 0.5, "max_residual": 0.4},
    "best": {"model": "tiny", "side": 224, "fine_side": 672, "prompt_side": 896}
    | {"key_seconds": 0.0, "contact_seconds": 0.1, "max_drift": 0.2, "max_residual": 0.4},
}
PRESETS = tuple(_PRESETS)
MODELS = ("tiny", "small", "base-plus", "large")
OPTIONS = ("preset", "view", "method", "model", "device")  # the command has a --NAME for each


class Sides(NamedTuple):
    usual: int
    fine: int  # for large objects
    prompt: int  # for their prompted frames


class StoredMethod(str):
    """A method's name that came from a file and not from the user, and so is never imported."""


def _choice(default: str, choices: tuple[str, ...]) -> Any:
    return dataclasses.field(default=default, metadata={"choices": choices})


def _number(default: float | None, low: float, high: float, step: int | None = None) -> Any:
    limits = {"ge": low, "le": high, "multiple_of": step}
    return dataclasses.field(default=default, metadata={"limits": limits})


@dataclass(frozen=True, kw_only=True)
class Settings:
    """How to track. None means the value that the preset, method or model brings."""

    method: str = "followspot"  # one of METHODS, or your own as MODULE:NAME
    view: str = _choice("focus", VIEWS)
    preset: str = _choice("balanced", PRESETS)
    model: str | None = None
    device: str = "auto"
    precision: str = _choice("auto", ("auto", "int8", "float32", "bfloat16", "float16"))

    # The focus view
    side: int | None = _number(None, 128, 1024, step=32)
    fine_side: int | None = _number(None, 128, 1024, step=32)
    prompt_side: int | None = _number(None, 128, 1024, step=32)
    context: float = _number(3.0, 1.5, 10)
    least_context: float = _number(1.7, 1, 10)
    fine_context: float = _number(0.75, 0.1, 10)
    large_size: float = _number(90.0, 1, 20_000)
    snug: float = _number(1.35, 1, 10)
    stretch: float = _number(0.6, 0, 1)
    least_magnification: float = _number(0.7, 0.01, 10)
    evidence: float = _number(3.5, -20, 20)
    learn_evidence: float = _number(6.0, -20, 40)
    learn_margin: float = _number(2.0, 0, 40)
    max_swelling: float = _number(1.5, 1, 100)
    passable_quality: float = _number(0.3, 0, 1)
    align_memories: bool = True
    sure_evidence: float = _number(7.0, -20, 40)
    confirm_seconds: float = _number(0.6, 0, 60)
    gallery_size: int = _number(16, 2, 256)
    eager_seconds: float = _number(0.5, 0, 3600)
    search_seconds: float = _number(0.13, 0, 60)
    lead_evidence: float = _number(0.0, -20, 20)
    lead_seconds: float = _number(0.6, 0, 60)
    lead_nearness: float = _number(0.6, 0, 1)
    glance_evidence: float = _number(-2.5, -20, 20)
    jump_nearness: float = _number(0.2, 0, 1)
    jump_seconds: float = _number(0.11, 0, 3600)
    cut_threshold: float = _number(0.2, 0, 2)

    # Motion
    shape_seconds: float = _number(0.45, 0.01, 60)
    momentum: float = _number(0.9, 0, 1)
    coasting_seconds: float = _number(0.2, 0, 60)
    growth_seconds: float = _number(0.065, 0.001, 60)
    shrink_seconds: float = _number(0.2, 0.001, 60)
    max_leap: float = _number(2.5, 0.1, 1000)
    max_speed: float = _number(7.5, 0, 10_000)

    # Several objects, and distractors
    max_overlap: float = _number(0.4, 0, 1)
    erase_rivals: bool = True
    contact_gain: float = _number(0.3, 0, 1)
    contact_shape_seconds: float = _number(2.7, 0.01, 3600)
    covered_seconds: float = _number(1.5, 0, 3600)
    max_distractors: int = _number(3, 0, 16)
    distractor_likeness: float = _number(0.8, 0, 1)
    distractor_seconds: float = _number(1.0, 0, 3600)
    distractor_range: float = _number(1.5, 0, 100)
    distractor_size_ratio: float = _number(2.2, 1, 100)
    neighbourhood: float = _number(0.9, 0, 10)
    twin_evidence: float = _number(-1.0, -20, 40)
    mark_advantage: float = _number(1.5, 0, 20)

    # Key frames
    key_seconds: float | None = _number(None, 0, 60)
    contact_seconds: float | None = _number(None, 0, 60)
    key_evidence: float = _number(9.0, -20, 40)
    key_shrinkage: float = _number(0.2, 0, 1)
    key_memories: int = _number(5, 2, 7)
    key_swelling: float = _number(1.25, 1, 100)
    tiny_size: float = _number(16.0, 1, 20_000)
    steady_size: float = _number(50.0, 1, 20_000)
    rest_seconds: float = _number(1.0, 0, 3600)
    rest_distance: float = _number(0.06, 0, 1)
    contact_distance: float = _number(0.1, 0, 10)
    crossing_overlap: float = _number(0.3, 0, 1)
    max_drift: float | None = _number(None, 0, 1)
    max_residual: float | None = _number(None, 0, 10)
    hindsight: bool = True

    # SAM 2.1
    presence_threshold: float | None = _number(None, -20, 20)
    memory_slots: int = _number(7, 2, 7)
    recent_pointers: int = _number(15, 1, 64)
    stability_delta: float = _number(0.05, 0, 10)
    stability_threshold: float = _number(0.98, 0, 1)
    keep_specks: bool = False

    # SAMURAI
    motion_choice: bool = True
    memory_choice: bool = True
    motion_weight: float | None = _number(None, 0, 1)
    stable_frames: int = _number(15, 1, 1000)
    stable_quality: float = _number(0.3, 0, 1)
    good_quality: float = _number(0.5, 0, 1)
    good_presence: float = _number(0.0, -20, 20)
    good_motion: float = _number(0.0, 0, 1)
    position_noise: float = _number(1 / 20, 1e-4, 10)
    velocity_noise: float = _number(1 / 160, 1e-6, 10)

    # SAMITE
    feature_anchor: bool = True
    position_anchor: bool = True
    positional_prompt: bool = True
    cycle_check: bool = True
    alpha: float = _number(0.3, 0, 1)
    bank_size: int = _number(30, 1, 1000)
    beta: float = _number(0.7, 0, 1)

    # DAM4SAM
    pin_quality: float = _number(0.8, 0, 1)
    pin_area_tolerance: float = _number(0.2, 0, 10)
    pin_area_count: int = _number(10, 1, 1000)
    pin_area_frames: int = _number(300, 2, 10_000)
    pin_gap: int = _number(5, 0, 10_000)
    pin_overlap: float = _number(0.7, 0, 1)
    pin_slots: int = _number(3, 0, 5)
    memory_stride: int = _number(5, 1, 100)

    def __post_init__(self) -> None:
        if isinstance(self.model, Path):
            vars(self)["model"] = str(self.model)
        for field in dataclasses.fields(self):
            vars(self)[field.name] = _checked(field, getattr(self, field.name))
        if self.method not in METHODS and not re.fullmatch(r"\w+(\.\w+)*:\w+", self.method):
            raise FollowspotError(
                f"method must be one of {', '.join(METHODS)} or MODULE:NAME, not {self.method!r}"
            )
        if not re.fullmatch(r"auto|cpu|mps|cuda(:\d+)?", self.device):
            raise FollowspotError(f"unknown device {self.device!r}: use cpu, cuda, cuda:N or mps")
        if self.model is not None and self.model not in MODELS and not os.path.isdir(self.model):  # noqa: PTH112 (Path("") is a folder)
            raise FollowspotError(
                f"unknown model {self.model!r}: use {', '.join(MODELS)} or a folder of weights"
            )

    def resolved(self, model_size: str | None = None) -> "Settings":
        """A copy with the values of the preset, the method and the loaded model filled in."""
        brought: dict[str, Any] = _PRESETS[self.preset] | {
            "presence_threshold": 0.0 if self.method in ("sam2", "dam4sam") else -1.0
        }
        if model_size:
            brought["motion_weight"] = 0.15 if model_size == "large" else 0.25
        return dataclasses.replace(
            self, **{name: value for name, value in brought.items() if getattr(self, name) is None}
        )

    def portable(self) -> "Settings":
        """A copy that means the same in any working directory."""
        if self.model is None or self.model in MODELS:
            return self
        return dataclasses.replace(self, model=str(Path(self.model).resolve()))

    @property
    def sides(self) -> Sides:
        """The sizes that the network is run at."""
        if self.view == "full":
            return Sides(FULL_SIDE, FULL_SIDE, FULL_SIDE)
        preset = _PRESETS[self.preset]
        usual = self.side or preset["side"]
        fine = max(self.fine_side or preset["fine_side"], usual)
        return Sides(usual, fine, max(self.prompt_side or preset["prompt_side"], fine))

    @property
    def uses_hindsight(self) -> bool:
        """Other methods are left as their authors made them."""
        return self.hindsight and self.method == "followspot" and self.view == "focus"

    def with_assignments(self, assignments: Iterable[str]) -> "Settings":
        """A copy with each `NAME=VALUE` applied."""
        changes = {}
        for assignment in assignments:
            name, equals, text = (part.strip() for part in assignment.partition("="))
            if not equals:
                raise FollowspotError(f"a setting is NAME=VALUE, not {assignment!r}")
            field = _field(name.lower().replace("-", "_"))
            changes[field.name] = _parse(field, text)
        return dataclasses.replace(self, **changes)

    def to_dict(self) -> dict[str, Any]:
        return dataclasses.asdict(self)

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> "Settings":
        settings = cls(**{_field(name).name: value for name, value in values.items()})
        if settings.method in METHODS:
            return settings
        return dataclasses.replace(settings, method=StoredMethod(settings.method))


def _field(name: str) -> dataclasses.Field[Any]:
    fields = {field.name: field for field in dataclasses.fields(Settings)}
    if name not in fields:
        close = difflib.get_close_matches(name, fields, n=1)
        hint = f"did you mean {close[0]}?" if close else "docs/settings.md lists them"
        raise FollowspotError(f"unknown setting {name!r}: {hint}")
    return fields[name]


def _kind(field: dataclasses.Field[Any]) -> Any:
    return (get_args(field.type) or (field.type,))[0]


def _parse(field: dataclasses.Field[Any], text: str) -> Any:
    """Text that is not of the field's type stays text, for `_checked` to refuse."""
    from pydantic import TypeAdapter, ValidationError

    try:
        return TypeAdapter(_kind(field)).validate_python(text)
    except ValidationError:
        return text


def _checked(field: dataclasses.Field[Any], value: Any) -> Any:
    try:
        valid = _validator(field).validate_python(value, strict=True)
    except ValueError:
        raise FollowspotError(f"{field.name} must be {_wanted(field)}, not {value!r}") from None
    return value if isinstance(value, StoredMethod) else valid  # pydantic drops a subclass


@cache
def _validator(field: dataclasses.Field[Any]) -> Any:
    from pydantic import Field, TypeAdapter  # here, since `--help` need not wait for it

    kind = Literal[field.metadata["choices"]] if "choices" in field.metadata else field.type
    limited: Any = Annotated[kind, Field(**field.metadata.get("limits", {}))]
    return TypeAdapter(limited)


def _wanted(field: dataclasses.Field[Any]) -> str:
    if choices := field.metadata.get("choices"):
        return f"one of {', '.join(choices)}"
    nouns = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}
    if not (limits := field.metadata.get("limits")):
        return nouns[_kind(field)]
    noun = f"a multiple of {step}" if (step := limits["multiple_of"]) else nouns[_kind(field)]
    return f"{noun} from {limits['ge']:g} to {limits['le']:g}"
