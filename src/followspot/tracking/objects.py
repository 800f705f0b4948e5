"""One object's bounded state, and its part in each frame."""

import math
from dataclasses import dataclass, field

from followspot.geometry import Box, Window
from followspot.masks import Mask
from followspot.methods.base import MaskPolicy, Memory, MemoryPolicy, Recall, State
from followspot.prompts import Prompt
from followspot.settings import Settings
from followspot.tracking.batching import Step
from followspot.tracking.focus import FocusView
from followspot.tracking.looks import Eye, Look
from followspot.tracking.scene import Scene
from followspot.tracking.views import FullView, View

MAX_PROMPTED_MEMORIES = 3  # the first prompt and the newest corrections


@dataclass
class Sighting:
    """An object's answer for one frame, before and after it is settled against the others'."""

    look: Look
    mask: Mask | None
    prompted: bool = False
    recall: Recall | None = None
    expected: Box | None = None
    looks: list[Look] = field(default_factory=list)

    @property
    def confidence(self) -> float:
        if self.mask is None:
            return 0.0
        quality = self.look.chosen.quality
        return quality if self.prompted else quality * (1 + math.tanh(self.look.evidence / 2)) / 2


@dataclass(eq=False)
class TrackedObject(State):
    view: View
    masks: MaskPolicy
    memories: MemoryPolicy
    age: int = 0

    def find(self, eye: Eye, scene: Scene) -> Step[Sighting]:
        self.age += 1
        recall, expected = self.memories.recall(self.age), self.masks.advance(scene.elapsed)
        looks: list[Look] = []

        def look_at(window: Window) -> Step[Look]:
            looks.append((yield from eye.look(scene, window, recall, self.masks)))
            return looks[-1]

        look = yield from self.view.find(eye, scene, look_at)
        return Sighting(look, look.chosen.mask, recall=recall, expected=expected, looks=looks)

    def remember(self, eye: Eye, scene: Scene, sighting: Sighting) -> Step[None]:
        look = sighting.look
        rejected = [candidate for candidate in look.candidates if candidate is not look.chosen]
        binary = self.memories.pins(self.age, look.chosen, rejected)
        memory = yield from eye.memorise(scene, look, self.age, binary)
        self.memories.add(memory)
        self.masks.observe(look.chosen)
        self.view.observe(scene, look)


def new_view(settings: Settings) -> View:
    return FullView(settings) if settings.view == "full" else FocusView(settings)


def prompt_object(
    eye: Eye, scene: Scene, prompt: Prompt, earlier: TrackedObject | None
) -> Step[tuple[TrackedObject, Sighting]]:
    """Start an object, or correct one: of its past, only its prompted frames are kept."""
    settings = eye.settings
    view = new_view(settings)
    look, mask, given = yield from view.mark(eye, scene, prompt)
    memory = yield from eye.memorise(scene, look, 0, binary=True, given=given)
    prompted: list[Memory] = [*(earlier.memories.prompted if earlier else ()), memory]
    del prompted[1 : 1 - MAX_PROMPTED_MEMORIES]
    masks = eye.method.masks(settings)
    masks.observe(look.chosen)
    tracked = TrackedObject(view, masks, eye.method.memories(settings, prompted))
    return tracked, Sighting(look, mask, prompted=True, looks=[look])
