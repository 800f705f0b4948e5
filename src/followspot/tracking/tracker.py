"""The tracker: prompts and frames in, a result per object out."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import product, starmap

import numpy as np

from followspot.errors import FollowspotError
from followspot.geometry import Box, Pixels, close_pairs
from followspot.masks import Mask
from followspot.methods.catalogue import MakeMaskPolicy, MakeMemoryPolicy, method_for
from followspot.network.base import Network
from followspot.network.loading import load_network
from followspot.pictures import Picture, as_picture
from followspot.prompts import DEFAULT_OBJECT, Prompt, check_object_count
from followspot.results import FrameResult, ObjectResult
from followspot.settings import Settings
from followspot.tracking import snapshots
from followspot.tracking.assignment import assign
from followspot.tracking.batching import Step, run, run_together, side_by_side
from followspot.tracking.focus import FocusTracklet
from followspot.tracking.frames import EncodedFrame
from followspot.tracking.hypotheses import Award, Bid, Hypothesis
from followspot.tracking.marks.clicks import overview
from followspot.tracking.marks.reader import MAX_READINGS, mark, read_prompt
from followspot.tracking.matte import matte
from followspot.tracking.risk import risk_of_mark
from followspot.tracking.segmenter import Segmenter
from followspot.tracking.tracklet import Proposal, Tracklet
from followspot.tracking.workings import workings_of

MAX_PROMPTED_MEMORIES = 3  # the first prompt and the newest corrections


class Tracker:
    """Follows named objects through frames that are given one at a time.

    Pass another tracker's `network` to share its weights; its model, device and precision then
    hold, whatever the settings say. `mask_policy` and `memory_policy` replace the method's.
    `fps` is the video's frame rate, by which the settings' seconds are counted.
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
        if not 0 < fps < math.inf:
            raise FollowspotError(f"fps is a number of frames a second above 0, not {fps}")
        self.settings, self.fps = settings or Settings(), fps
        self.network = network or load_network(self.settings)
        resolved = self.settings.resolved(self.network.weights.size)
        method = method_for(resolved)
        if mask_policy or memory_policy:  # which expect to be shown every frame
            masks, memories = mask_policy or method.masks, memory_policy or method.memories
            method = replace(
                method, masks=masks, memories=memories, key_frames=False, keeps_size=False
            )
        self._segmenter, self._explain = Segmenter(self.network, resolved, method), explain
        self._tracked: dict[str, Tracklet] = {}
        self._ids: dict[str, int] = {}
        self._index = -1
        self._previewed: EncodedFrame | None = None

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
        index = self._index + 1 if index is None else index
        encoded = EncodedFrame(as_picture(frame), index, elapsed, self.fps)
        self._check(encoded, prompts)
        fixed = [other.mask for other in others if other.mask]
        proposals = self._propose(encoded, prompts, fixed)
        awards = self._assign(encoded, proposals, fixed)
        results = self._commit(encoded, proposals, awards, fixed)
        self._index = index
        return FrameResult(index, results)

    def preview(self, frame: Pixels | Picture, prompt: Prompt) -> ObjectResult:
        """The mask that this prompt would give, with no change to what is tracked."""
        return self._read(frame, prompt, 1)[0]

    def readings(self, frame: Pixels | Picture, prompt: Prompt) -> list[ObjectResult]:
        """The masks that this prompt may mean, smallest first. One of them is `preview`'s."""
        return sorted(self._read(frame, prompt, MAX_READINGS), key=lambda each: each.area or 0)

    def expect_click(self, frame: Picture) -> None:
        """Do now the part of a click's `preview` on this picture that is the same for any click."""
        encoded = self._for_marks(frame)
        run(self.network, encoded.encode(overview(encoded.size, self._segmenter.settings.sides)))

    def matte(self, frame: Pixels | Picture, mask: Mask) -> tuple[Box, Pixels]:
        """A known mask with a soft edge: a box around it, and the alpha there from 0 to 255."""
        return run(self.network, matte(self._segmenter, EncodedFrame(as_picture(frame), 0), mask))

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
        self._add(name, snapshots.from_bytes(data, self._segmenter.settings))

    def _add(self, name: str, tracked: Tracklet) -> None:
        self._tracked[name] = tracked
        self._ids.setdefault(name, len(self._ids) + 1)

    def _require(self, name: str) -> Tracklet:
        if name not in self._tracked:
            raise FollowspotError(f"no object named {name!r} is being tracked")
        return self._tracked[name]

    def _check(self, frame: EncodedFrame, prompts: Sequence[Prompt]) -> None:
        names = {prompt.object for prompt in prompts}
        if len(names) < len(prompts):
            raise FollowspotError("an object has two prompts on one frame; put its marks in one")
        if not 0 < frame.elapsed < math.inf:
            raise FollowspotError(f"elapsed is a number of frames above 0, not {frame.elapsed}")
        check_object_count(len(names | self._tracked.keys()))
        for prompt in prompts:
            prompt.check_inside(frame.size)

    def _propose(
        self, frame: EncodedFrame, prompts: Sequence[Prompt], fixed: Sequence[Mask]
    ) -> dict[str, Proposal]:
        """Each object offers hypotheses. A prompted one starts afresh, and offers its mark."""
        marked = [prompt.object for prompt in prompts]
        started = run_together(self.network, (self._start(frame, prompt) for prompt in prompts))
        followed = {name: each for name, each in self._tracked.items() if name not in marked}
        predicted = side_by_side(lambda name: followed[name].predict(frame, name), list(followed))
        proposals = dict(zip([*followed, *marked], predicted + started, strict=True))
        beside = self._places_beside(followed, fixed)
        steps = (
            each.propose(self._segmenter, frame, proposals[name], beside[name])
            for name, each in followed.items()
        )
        run_together(self.network, steps)
        for name, proposal in proposals.items():
            if proposal.prompted:
                self._add(name, proposal.prompted)
        return {name: proposals[name] for name in self._tracked}

    def _places_beside(
        self, followed: dict[str, Tracklet], fixed: Sequence[Mask]
    ) -> dict[str, list[Box]]:
        """For each object, the fixed masks' boxes and where those in contact are expected."""
        beside = {name: [mask.box for mask in fixed] for name in followed}
        placed = [(name, at) for name, each in followed.items() if (at := each.identity.place)]
        share = self.settings.contact_distance
        reaches = [share * followed[name].identity.motion.size for name, _ in placed]
        for i, j in close_pairs([at for _, at in placed], reaches):
            beside[placed[i][0]].append(placed[j][1])
            beside[placed[j][0]].append(placed[i][1])
        return beside

    def _assign(
        self, frame: EncodedFrame, proposals: dict[str, Proposal], fixed: Sequence[Mask]
    ) -> dict[Bid, Award]:
        """One decision over all objects. Those left in doubt search, and it is made again."""

        def decide() -> dict[Bid, Award]:
            bids = [bid for proposal in proposals.values() for bid in proposal.bids]
            return assign(bids, fixed, self.settings.max_overlap)

        awards = decide()
        searches = (
            self._tracked[name].search(self._segmenter, frame, proposal, awards, fixed)
            for name, proposal in proposals.items()
            if not proposal.prompted
        )
        has_searched = any(run_together(self.network, searches))
        has_exchanged = self._exchange(proposals)
        return decide() if has_searched or has_exchanged else awards

    def _exchange(self, proposals: dict[str, Proposal]) -> bool:
        """Let objects that have merged bid for each other's masks, so that their courses decide."""
        followed = {name: each for name, each in proposals.items() if not each.prompted}
        guests = [name for name, each in followed.items() if each.bid.is_covered]
        found = {
            name: [h for h in each.bid.hypotheses if h.score > 0] for name, each in followed.items()
        }
        for guest, host in product(guests, followed):
            under, over = (self._tracked[name].identity.place for name in (guest, host))
            if guest != host and under and over and under.intersection(over):
                self._tracked[guest].bid_for(followed[guest], found[host])
                self._tracked[host].bid_for(followed[host], found[guest])
        return bool(guests)

    def _commit(
        self,
        frame: EncodedFrame,
        proposals: dict[str, Proposal],
        awards: dict[Bid, Award],
        fixed: Sequence[Mask],
    ) -> tuple[ObjectResult, ...]:
        """Each object takes its award into its motion, its appearance and its memories."""

        def commit(name: str, proposal: Proposal) -> Step[ObjectResult]:
            tracklet, award = self._tracked[name], awards[proposal.bid]
            if proposal.prompted:
                confidence = proposal.bid.hypotheses[0].score * award.kept
                result = tracklet.result(name, award, confidence, risk_of_mark(confidence))
            else:
                result = yield from tracklet.commit(self._segmenter, frame, proposal, awards, fixed)
            workings = (
                workings_of(self._segmenter, proposal, award, result) if self._explain else None
            )
            return replace(result, id=self._ids[name], workings=workings)

        return tuple(run_together(self.network, starmap(commit, proposals.items())))

    def _start(self, frame: EncodedFrame, prompt: Prompt) -> Step[Proposal]:
        """Start an object, or correct one: of its past, only its prompted frames are kept."""
        segmenter, name = self._segmenter, prompt.object
        earlier = self._tracked.get(name)
        marked = yield from mark(segmenter, frame, prompt)
        seen = marked.segmentation
        memory = yield from segmenter.memorise(frame, seen, 0, binary=True, given=marked.given)
        prompted = [*(earlier.memories.prompted if earlier else ()), memory]
        del prompted[1 : 1 - MAX_PROMPTED_MEMORIES]
        kind = Tracklet if segmenter.settings.view == "full" else FocusTracklet
        tracklet = kind(segmenter, frame, marked, prompted)
        hypothesis = Hypothesis(marked.mask, max(marked.confidence, 1e-4), seen, prompted=True)
        return Proposal(Bid(name, [hypothesis], marked.mask.area), looks=[seen], prompted=tracklet)

    def _for_marks(self, frame: Pixels | Picture) -> EncodedFrame:
        """Further marks on a frame reuse its encodings. Not on an array, which may have changed."""
        if self._previewed is None or self._previewed.picture is not frame:
            self._previewed = EncodedFrame(as_picture(frame), 0)
        return self._previewed

    def _read(self, frame: Pixels | Picture, prompt: Prompt, count: int) -> list[ObjectResult]:
        encoded, name = self._for_marks(frame), prompt.object
        prompt.check_inside(encoded.size)
        number = self._ids.get(name, len(self._ids) + 1)
        results = []
        for answer in run(self.network, read_prompt(self._segmenter, encoded, prompt, count)):
            level, reason, _ = risk_of_mark(answer.confidence)
            results.append(
                ObjectResult(
                    name,
                    answer.mask,
                    answer.confidence,
                    number,
                    answer.window,
                    risk=level,
                    reason=reason,
                )
            )
        return results
