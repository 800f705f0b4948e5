"""The tracker: prompts and frames in, a result per object out."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from followspot.errors import FollowspotError
from followspot.geometry import Pixels
from followspot.masks import Mask
from followspot.methods.catalogue import MakeMaskPolicy, MakeMemoryPolicy, method_for
from followspot.network.base import Network
from followspot.network.loading import load_network
from followspot.pictures import Picture, as_picture
from followspot.prompts import DEFAULT_OBJECT, Prompt, check_object_count
from followspot.results import FrameResult, ObjectResult
from followspot.settings import Settings
from followspot.tracking import snapshots
from followspot.tracking.batching import run_together
from followspot.tracking.looks import Eye
from followspot.tracking.objects import Sighting, TrackedObject, new_view, prompt_object
from followspot.tracking.ownership import settle
from followspot.tracking.scene import Scene
from followspot.tracking.workings import workings_of


class Tracker:
    """Follows named objects through frames that are given one at a time.

    Pass another tracker's `network` to share its weights; its model, device and precision then
    hold, whatever the settings say. `mask_policy` and `memory_policy` replace the method's.
    """

    def __init__(
        self,
        settings: Settings | None = None,
        *,
        network: Network | None = None,
        explain: bool = False,
        fps: float = 30.0,
        mask_policy: MakeMaskPolicy | None = None,
        memory_policy: MakeMemoryPolicy | None = None,
    ) -> None:
        self.settings, self.fps = settings or Settings(), fps
        self.network = network or load_network(self.settings)
        resolved = self.settings.resolved(self.network.weights.size)
        method = method_for(resolved)
        method = replace(
            method, masks=mask_policy or method.masks, memories=memory_policy or method.memories
        )
        self._eye, self._explain = Eye(self.network, resolved, method), explain
        self._tracked: dict[str, TrackedObject] = {}
        self._ids: dict[str, int] = {}
        self._index = -1

    @property
    def objects(self) -> tuple[str, ...]:
        """The names of the objects being tracked."""
        return tuple(self._tracked)

    def start(
        self,
        frame: Pixels | Picture,
        box: Sequence[float] | None = None,
        *,
        points: Iterable[Sequence[float]] = (),
        negative_points: Iterable[Sequence[float]] = (),
        mask: Mask | np.ndarray | None = None,
        object: str = DEFAULT_OBJECT,
    ) -> FrameResult:
        """Forget everything, and mark one object on this frame, which becomes frame 0."""
        prompt = Prompt(object, 0, box, points, negative_points, mask)
        prompt.check_inside(as_picture(frame).size)
        self._tracked, self._ids = {}, {}
        return self.update(frame, [prompt], index=0)

    def update(
        self,
        frame: Pixels | Picture,
        prompts: Sequence[Prompt] = (),
        *,
        index: int | None = None,
        elapsed: float = 1.0,
        others: Sequence[ObjectResult] = (),
    ) -> FrameResult:
        """Track into the next frame, an RGB array.

        `prompts` apply to this frame: a new name starts an object and a known one corrects it.
        `index` labels the frame, and `elapsed` is the frame periods since the last one.
        `others` are objects already settled on this frame, which no track may jump onto.
        """
        scene = Scene(as_picture(frame), self._index + 1 if index is None else index, elapsed)
        self._check(scene, prompts)
        eye, marked = self._eye, [prompt.object for prompt in prompts]
        followed = {name: each for name, each in self._tracked.items() if name not in marked}
        started = run_together(
            self.network,
            [prompt_object(eye, scene, p, self._tracked.get(p.object)) for p in prompts],
        )
        found = run_together(self.network, [each.find(eye, scene) for each in followed.values()])
        sightings = dict(zip(followed, found, strict=True))
        for name, (tracked, sighting) in zip(marked, started, strict=True):
            self._add(name, tracked)
            sightings[name] = sighting
        settle(eye, list(sightings.values()), [other.mask for other in others if other.mask])
        run_together(
            self.network,
            [each.remember(eye, scene, sightings[name]) for name, each in followed.items()],
        )
        self._index = scene.index
        results = (self._result(name, sightings[name]) for name in self._tracked)
        return FrameResult(scene.index, tuple(results))

    def preview(self, frame: Pixels | Picture, prompt: Prompt) -> ObjectResult:
        """The mask that this prompt would give, with no change to what is tracked."""
        scene = Scene(as_picture(frame), prompt.frame)
        prompt.check_inside(scene.size)
        marking = new_view(self._eye.settings).preview(self._eye, scene, prompt)
        ((look, mask, _),) = run_together(self.network, [marking])
        sighting = Sighting(look, mask, prompted=True, looks=[look])
        return self._result(prompt.object, sighting)

    def end(self, name: str) -> None:
        """Stop tracking an object and free its memories."""
        self._require(name)
        del self._tracked[name]

    def save_object(self, name: str) -> bytes:
        """An object's whole state, for `load_object` with the same settings and version."""
        return snapshots.to_bytes(self._require(name))

    def load_object(self, name: str, data: bytes) -> None:
        """Track on from a saved state, exactly as the tracker that saved it would have."""
        check_object_count(len({*self._tracked, name}))
        self._add(name, snapshots.from_bytes(data, self._eye.settings))

    def _add(self, name: str, tracked: TrackedObject) -> None:
        self._tracked[name] = tracked
        self._ids.setdefault(name, len(self._ids) + 1)

    def _require(self, name: str) -> TrackedObject:
        if name not in self._tracked:
            raise FollowspotError(f"no object named {name!r} is being tracked")
        return self._tracked[name]

    def _check(self, scene: Scene, prompts: Sequence[Prompt]) -> None:
        names = {prompt.object for prompt in prompts}
        if len(names) < len(prompts):
            raise FollowspotError("an object has two prompts on one frame; put its marks in one")
        if not 0 < scene.elapsed < math.inf:
            raise FollowspotError(f"elapsed is a number of frames above 0, not {scene.elapsed}")
        check_object_count(len(names | self._tracked.keys()))
        for prompt in prompts:
            prompt.check_inside(scene.size)

    def _result(self, name: str, sighting: Sighting) -> ObjectResult:
        memories = sighting.recall.memories if sighting.recall else []
        return ObjectResult(
            object=name,
            mask=sighting.mask,
            confidence=sighting.confidence,
            id=self._ids.get(name, len(self._ids) + 1),
            window=sighting.look.window,
            memories=tuple(memory.frame for memory, _ in memories),
            workings=workings_of(sighting) if self._explain else None,
            unsure=not sighting.look.trusted,
        )
