"""What the tracker answers."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from PIL import Image

from followspot import notebook
from followspot.colours import default_colour
from followspot.errors import FollowspotError, import_extra
from followspot.geometry import Box, Pixels, Window
from followspot.masks import Mask, box_of

TrackState = Literal["tracked", "unsure", "hidden"]
_LISTED = 3  # objects in a frame's repr


@dataclass(frozen=True)
class Workings:
    """How one result came about. `record` is JSON-ready; `maps` are 2-D arrays over the window."""

    record: dict[str, Any]
    maps: dict[str, np.ndarray]


@dataclass(frozen=True)
class ObjectResult:
    """One object on one frame. Its geometry is None while it is hidden."""

    object: str
    mask: Mask | None
    confidence: float  # 0 to 1: how likely the box is right
    id: int = 1  # counts the objects from 1, in the order that they were first prompted
    window: Window | None = None  # what the network looked at
    memories: tuple[int, ...] = ()  # the frames that it remembered
    workings: Workings | None = field(default=None, compare=False, repr=False)
    unsure: bool = False  # shown, but not yet confirmed to be the object
    carried: bool = False  # moved here by optical flow, with no look by the network
    key_frame: int | None = field(default=None, compare=False)  # that it was carried from
    risk: float = 0.0  # 0 to 1: how likely it is that the track goes wrong on this frame
    reason: str = ""  # what the risk comes from, such as "contact" or "scene cut"
    rival: str | None = None  # the object that it may have been confused with
    class_name: str | None = None  # what kind of thing it is, if it was found or given one

    @property
    def visible(self) -> bool:
        return self.mask is not None

    @property
    def state(self) -> TrackState:
        return "hidden" if self.mask is None else "unsure" if self.unsure else "tracked"

    @property
    def box(self) -> Box | None:
        return box_of(self.mask)

    @property
    def centroid(self) -> tuple[float, float] | None:
        return self.mask.centroid if self.mask else None

    @property
    def area(self) -> int | None:
        return self.mask.area if self.mask else None

    def __repr__(self) -> str:
        found = f", box={self.box}, confidence={self.confidence:.2f}" if self.mask else ""
        return f"ObjectResult({self.object!r}, {self.state}{found})"

    def _repr_html_(self) -> str:
        return FrameResult(0, (self,))._html("")


@dataclass(frozen=True)
class FrameResult:
    """Every tracked object on one frame. Iterate over it, or index it by name or position."""

    frame: int
    objects: tuple[ObjectResult, ...]
    time: float | None = None  # seconds from the source's first frame, where there is a source

    def __iter__(self) -> Iterator[ObjectResult]:
        return iter(self.objects)

    def __len__(self) -> int:
        return len(self.objects)

    def __getitem__(self, key: str | int) -> ObjectResult:
        if isinstance(key, str):
            return {result.object: result for result in self.objects}[key]
        return self.objects[key]

    def __repr__(self) -> str:
        listed = [f"{each.object!r}: {each.box or 'hidden'}" for each in self.objects[:_LISTED]]
        listed += [f"and {len(self) - _LISTED} more"] * (len(self) > _LISTED)
        return f"FrameResult({'; '.join([f'frame {self.frame}', *listed])})"

    def _repr_html_(self) -> str:
        return self._html(f"Frame {self.frame}")

    def _html(self, caption: str) -> str:
        """A result holds no pixels of its frame, so its masks are shown on a plain ground."""
        rows = [
            (default_colour(one.id - 1), (one.object, one.state, one.confidence, one.box, one.area))
            for one in self
        ]
        table = notebook.table_html(caption, ("object", "state", "confidence", "box", "area"), rows)
        size = next((one.mask.frame_size for one in self if one.mask), None)
        return table + (
            notebook.picture_html(notebook.drawn(self._masks({}), size)) if size else ""
        )

    def draw(self, frame: Pixels, colours: Mapping[str, str] | None = None) -> Image.Image:
        """A copy of its RGB frame with the masks and boxes on it. A notebook shows it."""
        rgb, masks = np.asarray(frame), self._masks(colours or {})
        is_rgb = rgb.dtype == np.uint8 and rgb.shape[2:] == (3,)
        if not is_rgb or any(mask.frame_size != rgb.shape[1::-1] for mask, _ in masks):
            raise FollowspotError(f"draw needs the result's RGB frame, not {rgb.dtype} {rgb.shape}")
        return notebook.drawn(masks, (rgb.shape[1], rgb.shape[0]), rgb)

    def _masks(self, colours: Mapping[str, str]) -> list[tuple[Mask, str]]:
        return [(o.mask, colours.get(o.object, default_colour(o.id - 1))) for o in self if o.mask]

    def to_detections(self) -> Any:
        """The visible objects as `supervision.Detections`.

        `data["class_name"]` holds each one's class, or its name if it has none.
        """
        supervision = import_extra("supervision", "supervision")
        seen = [(result, result.mask) for result in self.objects if result.mask]
        if not seen:
            return supervision.Detections.empty()
        return supervision.Detections(
            xyxy=np.array([(m.x, m.y, m.box.right, m.box.bottom) for _, m in seen], np.float32),
            mask=np.stack([mask.to_array() for _, mask in seen]),
            confidence=np.array([result.confidence for result, _ in seen], np.float32),
            class_id=np.zeros(len(seen), int),
            tracker_id=np.array([result.id for result, _ in seen]),
            data={
                "class_name": np.array([result.class_name or result.object for result, _ in seen])
            },
        )
