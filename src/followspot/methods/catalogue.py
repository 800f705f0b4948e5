"""Each method as a choice of policies."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from followspot.methods.base import MaskPolicy, Memory, MemoryPolicy
from followspot.methods.dam4sam import DistractorAwareMemories
from followspot.methods.sam2 import BestQuality, NewestMemories
from followspot.methods.samite import PrototypicalBank
from followspot.methods.samurai import GoodMemories, MotionAwareChoice
from followspot.methods.steady import SteadyShape, TrustedMemories
from followspot.settings import Settings

MakeMaskPolicy = Callable[[Settings], MaskPolicy]
MakeMemoryPolicy = Callable[[Settings, Sequence[Memory]], MemoryPolicy]


@dataclass(frozen=True)
class Method:
    masks: MakeMaskPolicy
    memories: MakeMemoryPolicy
    positional_prompt: bool = False  # SAMITE's second decoding
    prompt_as_mask: bool = False  # DAM4SAM decodes a prompt and gives the result as a mask prompt
    fit_box: bool = False  # of a box prompt's masks, take the one that fills the box best


def method_for(settings: Settings) -> Method:
    by_motion = MotionAwareChoice if settings.motion_choice else BestQuality
    good_frames = GoodMemories if settings.memory_choice else NewestMemories
    return {
        "sam2": Method(BestQuality, NewestMemories),
        "samurai": Method(by_motion, good_frames),
        "samite": Method(by_motion, PrototypicalBank, settings.positional_prompt),
        "dam4sam": Method(BestQuality, DistractorAwareMemories, prompt_as_mask=True),
        "followspot": Method(SteadyShape, TrustedMemories, fit_box=True),
    }[settings.method]
