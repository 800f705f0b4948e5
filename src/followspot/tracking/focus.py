"""The focus view: a small window that follows the object."""

import math

from followspot.geometry import Box, Window
from followspot.methods.base import Memory
from followspot.prompts import Prompt
from followspot.settings import Settings
from followspot.tracking.batching import Step
from followspot.tracking.looks import Eye, Look
from followspot.tracking.prompting import Marked, decode_prompt
from followspot.tracking.scene import Scene
from followspot.tracking.views import LookAt, View


def size_of(box: Box) -> float:
    return max(math.sqrt(box.area), max(box.w, box.h) / 1.7)


class FocusView(View):
    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.box, self.size, self.lost = Box(0, 0, 1, 1), 0.0, 0

    def mark(self, eye: Eye, scene: Scene, prompt: Prompt) -> Step[Marked]:
        box = prompt.box or (prompt.mask and prompt.mask.box)
        if box is None:
            whole = Window(0, 0, *scene.size, self.settings.sides[-1])
            mask = (yield from decode_prompt(eye, scene, whole, prompt)).mask
            box = mask.box if mask else whole.box
        self.box, self.size = box, size_of(box)
        return (yield from decode_prompt(eye, scene, self._window(scene), prompt))

    def find(self, eye: Eye, scene: Scene, look_at: LookAt) -> Step[Look]:
        return look_at(self._window(scene))

    def observe(self, scene: Scene, look: Look, memory: Memory) -> None:
        self.lost = 0 if memory.box else min(self.lost + 1, 50)
        if memory.box:
            self.box, self.size = memory.box, 0.7 * self.size + 0.3 * size_of(memory.box)

    def _window(self, scene: Scene) -> Window:
        span = max(self.settings.context * self.size, 48) * 1.15**self.lost
        region = Box.around(*self.box.centre, span, span)
        return Window.covering(region, scene.size, self.settings.sides[0])
