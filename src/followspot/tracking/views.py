"""Where to look: the protocol, and the papers' whole frame."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import replace

from followspot.geometry import Window
from followspot.methods.base import State
from followspot.prompts import Prompt
from followspot.settings import FULL_SIDE, Settings
from followspot.tracking.batching import Step
from followspot.tracking.looks import Eye, Look
from followspot.tracking.prompting import Marked, decode_prompt
from followspot.tracking.scene import Scene

LookAt = Callable[[Window], Step[Look]]


class View(State, ABC):
    """Each object has its own, made anew at each prompt."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings

    @abstractmethod
    def mark(self, eye: Eye, scene: Scene, prompt: Prompt) -> Step[Marked]:
        """Decode a prompt, and start from it."""

    def preview(self, eye: Eye, scene: Scene, prompt: Prompt) -> Step[Marked]:
        """The mask that `mark` would give."""
        return self.mark(eye, scene, prompt)

    @abstractmethod
    def find(self, eye: Eye, scene: Scene, look_at: LookAt) -> Step[Look]:
        """Look once or more, and give the look that stands for this frame."""

    def observe(self, scene: Scene, look: Look) -> None:
        """End a tracked frame with its final result."""


class FullView(View):
    def mark(self, eye: Eye, scene: Scene, prompt: Prompt) -> Step[Marked]:
        return decode_prompt(eye, scene, Window(0, 0, *scene.size, FULL_SIDE), prompt)

    def find(self, eye: Eye, scene: Scene, look_at: LookAt) -> Step[Look]:
        look = yield from look_at(Window(0, 0, *scene.size, FULL_SIDE))
        return replace(look, evidence=look.chosen.presence)
