"""Each method as a choice of policies."""

import pkgutil
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from followspot.errors import FollowspotError, one_line
from followspot.methods.base import MaskPolicy, Memory, MemoryPolicy
from followspot.methods.dam4sam import DistractorAwareMemories
from followspot.methods.sam2 import BestQuality, NewestMemories
from followspot.methods.samite import PrototypicalBank
from followspot.methods.samurai import GoodMemories, MotionAwareChoice
from followspot.methods.steady import SteadyShape, TrustedMemories
from followspot.settings import METHODS, Settings, StoredMethod

MakeMaskPolicy = Callable[[Settings], MaskPolicy]
MakeMemoryPolicy = Callable[[Settings, Sequence[Memory]], MemoryPolicy]


@dataclass(frozen=True)
class Method:
    masks: MakeMaskPolicy
    memories: MakeMemoryPolicy
    positional_prompt: bool = False  # SAMITE's second decoding
    prompt_as_mask: bool = False  # DAM4SAM decodes a prompt and gives the result as a mask prompt
    loose_boxes: bool = False  # a box is read as people draw it, and not as exactly the object's
    key_frames: bool = False  # in the focus view, optical flow carries the mask where it can
    distractors: bool = False  # in the focus view, unmarked neighbours are followed too
    aligned_memories: bool = False  # in the focus view, they are moved to where it looks
    keeps_size: bool = False  # in the focus view, a swollen mask is decoded again


def method_for(settings: Settings) -> Method:
    if settings.method not in METHODS:
        return _imported(settings.method)
    by_motion = MotionAwareChoice if settings.motion_choice else BestQuality
    good_frames = GoodMemories if settings.memory_choice else NewestMemories
    return {
        "sam2": Method(BestQuality, NewestMemories),
        "samurai": Method(by_motion, good_frames),
        "samite": Method(by_motion, PrototypicalBank, settings.positional_prompt),
        "dam4sam": Method(BestQuality, DistractorAwareMemories, prompt_as_mask=True),
        "followspot": Method(
            SteadyShape,
            TrustedMemories,
            loose_boxes=True,
            key_frames=True,
            distractors=True,
            keeps_size=True,
            aligned_memories=settings.align_memories,
        ),
    }[settings.method]


def _imported(name: str) -> Method:
    """A user's own method, from an installed module or one in the working directory."""
    if isinstance(name, StoredMethod):
        raise FollowspotError(
            f"this run used the method {name}, and a run's files never run code: "
            f"if you trust it, name it again with --method {name}"
        )
    if "" not in sys.path:
        sys.path.append("")
    try:
        method = pkgutil.resolve_name(name)
    except Exception as error:
        raise FollowspotError(f"cannot load the method {name}: {one_line(error)}") from error
    if not isinstance(method, Method):
        raise FollowspotError(f"{name} is not a followspot.methods.catalogue.Method")
    return method
