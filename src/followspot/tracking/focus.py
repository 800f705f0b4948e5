"""The focus view: one small look while tracking is sure, and more only when it is not."""

import math
from collections.abc import Iterator
from dataclasses import replace

from followspot.geometry import Box, Window
from followspot.prompts import Prompt
from followspot.settings import Settings
from followspot.tracking.appearance import Appearance
from followspot.tracking.batching import Step
from followspot.tracking.course import Course
from followspot.tracking.framing import close_window, is_cut_off, size_of
from followspot.tracking.looks import Eye, Look
from followspot.tracking.marking import read_prompt
from followspot.tracking.prompting import Marked, decode_prompt
from followspot.tracking.scene import Scene
from followspot.tracking.search import Search
from followspot.tracking.surroundings import Surroundings
from followspot.tracking.twins import Twins
from followspot.tracking.views import LookAt, View

# In logits of evidence.
PLAUSIBLE = 2.0  # above this, a sighting teaches the gallery
SURE = 6.0  # above this, there is no need to check for a cut
EASY, MOST_LENIENCE = 7.5, 1.5  # the bar falls for an object whose usual evidence is below this
CERTAIN = 8.0  # and above this, none for probation
CONTINUITY = 7.0  # credit for being exactly where the object was heading a frame ago

USUAL_RATE = 0.1
NEAR = 0.2  # a sighting with less nearness than this is on probation

# In frames.
PROBATION_FRAMES = 20
EAGER_FRAMES = 90  # of searching on every frame; then on every other, with one window

# Search windows, in spans of the close window.
SWEEP_SPAN, PROPOSAL_SPAN = 2.0, 1.2


class FocusView(View):
    course: Course
    appearance: Appearance
    surroundings: Surroundings

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.search, self.twins = Search(), Twins()
        self.usual_evidence = EASY
        self.doubts = 0  # frames in a row without a sighting that stands on its own
        self.probation = 0  # frames left before a rediscovered object is trusted
        self.was_hidden = False  # on the frame before this one
        self.cut = False  # whether the scene has changed since the last sighting

    def preview(self, eye: Eye, scene: Scene, prompt: Prompt) -> Step[Marked]:
        return (yield from read_prompt(eye, scene, prompt))[0]

    def mark(self, eye: Eye, scene: Scene, prompt: Prompt) -> Step[Marked]:
        marked, window = yield from read_prompt(eye, scene, prompt)
        if marked.mask and marked.look.window != window:
            marked = yield from decode_prompt(eye, scene, window, Prompt(mask=marked.mask))
        look, box = marked.look, marked.mask.box if marked.mask else marked.look.window.box
        self.course, self.appearance = Course(box), Appearance(look)
        self.surroundings = Surroundings(look.encoding)
        self.search.learn(look.encoding, box, size_of(box))
        return marked

    def find(self, eye: Eye, scene: Scene, look_at: LookAt) -> Step[Look]:
        course, self.was_hidden = self.course, self.course.unseen > 0
        course.unseen += scene.elapsed
        self.twins.advance(scene.elapsed)
        best = yield from self._look_closely(scene, look_at, course.expected, course.shape)
        if (self.was_hidden or best.evidence < SURE) and self.surroundings.are_gone(scene):
            self.cut, self.twins = True, Twins()
        self.surroundings = Surroundings(best.encoding)
        if self.was_hidden and self._is_twin(best):
            best = eye.hidden(best)
        if self.probation or min(best.evidence, self._merit(best)) < self._bar:
            best = yield from self._search(scene, look_at, best)
        if best.box is None or self._merit(best) < self._bar:
            return eye.hidden(best)
        if self.cut or course.nearness(best.box) < NEAR:
            self.probation = PROBATION_FRAMES
        if best.evidence >= CERTAIN:
            self.probation = 0
        return replace(best, trusted=not self.probation)

    def observe(self, scene: Scene, look: Look) -> None:
        box = look.box
        stands = box and look.trusted and look.evidence >= self._bar
        self.doubts = 0 if stands else self.doubts + 1
        if box is None:
            return
        self.course.arrive(box, jumped=self.cut)
        self.cut, self.probation = False, max(self.probation - 1, 0)
        if not look.trusted:
            return
        self.usual_evidence += USUAL_RATE * (look.evidence - self.usual_evidence)
        if look.chosen.quality > self.settings.good_quality and look.evidence >= PLAUSIBLE:
            self.appearance.learn(look)
            if look.evidence >= SURE and not self.course.faded:
                self.search.learn(look.encoding, box, size_of(self.course.shape))

    @property
    def _bar(self) -> float:
        """The evidence needed. A tiny or blurred object never gives much, so it needs less."""
        return self.settings.evidence - min(max(EASY - self.usual_evidence, 0), MOST_LENIENCE)

    def _is_twin(self, look: Look) -> bool:
        if self.cut or look.box is None or look.evidence < self._bar:
            return False
        return self.twins.claim(look.box, self.course, own_is_sure=not self.probation)

    def _merit(self, look: Look) -> float:
        """The evidence, with what the sighting's place adds to it."""
        if look.box is None or self.cut:
            return look.evidence
        nearness, unseen = self.course.nearness(look.box), self.course.unseen
        if self.was_hidden:  # a neighbour is then the likelier find, so the place must be exact
            nearness **= 3
        continuity = CONTINUITY * nearness / math.sqrt(max(unseen, 1))
        return look.evidence + (continuity / 2 if self.probation else continuity)

    def _look_closely(self, scene: Scene, look_at: LookAt, at: Box, shape: Box) -> Step[Look]:
        window = close_window(at.centre, shape, scene.size, self.settings)
        look = yield from look_at(window)
        if (box := look.box) and is_cut_off(box, window, scene.size):
            shape = Box(0, 0, max(box.w, shape.w), max(box.h, shape.h))
            look = yield from look_at(close_window(box.centre, shape, scene.size, self.settings))
        return replace(look, evidence=self.appearance.evidence(look) if look.box else -math.inf)

    def _search(self, scene: Scene, look_at: LookAt, best: Look) -> Step[Look]:
        """Glance elsewhere; whatever turns up gets a close look, so that all are judged alike."""
        usual, examined = self.course.shape, [best.box]
        held = best.box if self._merit(best) >= self._bar else None
        for region in self._search_regions(scene, held):
            window = Window.covering(region, scene.size, self.settings.sides.usual)
            box = (yield from look_at(window)).box
            if box and all(box.iou(other) <= 0.5 for other in examined):
                shape = Box(0, 0, math.sqrt(box.w * usual.w), math.sqrt(box.h * usual.h))
                rival = yield from self._look_closely(scene, look_at, box, shape)
                examined.append(rival.box)
                if not self._is_twin(rival):
                    best = max(best, rival, key=self._merit)
        return best

    def _search_regions(self, scene: Scene, held: Box | None) -> Iterator[Box]:
        span = self.settings.context * size_of(self.course.shape)
        wide, close = SWEEP_SPAN * span, PROPOSAL_SPAN * span
        eager = not held and self.doubts <= EAGER_FRAMES
        if eager and self.doubts < 2:
            yield Box.around(*self.course.expected.centre, wide, wide)
        elif eager or self.doubts % 4 == 2:
            yield self.search.sweep(scene, self.course.box, wide)
        if (eager or self.doubts % 4 == 0) and (centre := self.search.propose(scene, held)):
            yield Box.around(*centre, close, close)
