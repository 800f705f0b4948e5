"""Your own sequences: a folder for each, with a video or frames and `groundtruth.txt`."""

from collections.abc import Generator
from dataclasses import dataclass
from pathlib import Path

from followspot.errors import FollowspotError
from followspot.evaluation import metrics
from followspot.evaluation.annotations import Numbers
from followspot.evaluation.datasets.base import Clip, Dataset, Start
from followspot.evaluation.datasets.footage import visible_entries
from followspot.pictures import Picture

_FRAME_FOLDERS = ("img", "frames", "images", "color")
_VIDEO_SUFFIXES = frozenset({
    ".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".mpg", ".mpeg", ".mts", ".ts", ".wmv",
    ".flv", ".ogv", ".gif", ".tif", ".tiff",
})  # fmt: skip


@dataclass(frozen=True)
class SourceFootage:
    """Frames read as `followspot track` reads them."""

    path: Path
    count: int
    digest: str
    stems: tuple[str, ...]  # of the frames' files, where they have them
    fps: float

    @classmethod
    def at(cls, path: Path) -> "SourceFootage":
        from followspot.media.sources import open_source

        with open_source(path) as source:
            stems = [image.stem for image in getattr(source, "paths", ()) if path.is_dir()]
            return cls(
                path, source.exact_count(), source.fingerprint(), tuple(stems), float(source.fps)
            )

    def fingerprint(self) -> str:
        return self.digest

    def frames(self) -> Generator[Picture, None, None]:
        from followspot.media.sources import open_source

        with open_source(self.path) as source:
            known = len(source.notes)
            yield from source.frames()
            # A source repeats a frame for a damaged one, which its annotation would not match.
            if mended := source.notes[known:]:
                raise FollowspotError(mended[0])


class FolderClip(Clip):
    marks_hidden = True

    def footage(self) -> SourceFootage:
        videos = _videos(self.folder)
        videos = [path for path in videos if path.stem.lower() == "video"] or videos
        if len(videos) == 1:
            return SourceFootage.at(videos[0])
        if frames := _frame_folders(self.folder):
            return SourceFootage.at(frames[0])
        if any(not path.suffix.lower().startswith(".tif") for path in videos):
            raise FollowspotError(f"{self.folder} holds several videos: name the right one `video`")
        return SourceFootage.at(self.folder)

    def measure(self, predicted_n4: Numbers, truth_n4: Numbers) -> metrics.Measures:
        absent_n = ~metrics.has_area(truth_n4)
        measures = metrics.one_pass(predicted_n4, truth_n4, absent_n)
        return measures | metrics.absence(metrics.fit_rows(predicted_n4, len(truth_n4)), truth_n4)

    def masks(self) -> list[Path]:
        return visible_entries(self.folder / "masks", "*.[pP][nN][gG]")

    def start(self) -> Start:
        start = super().start()
        assert isinstance(start.footage, SourceFootage)
        return start._replace(masks=self._masks_by_frame(start.footage))

    def _masks_by_frame(self, footage: SourceFootage) -> dict[int, str]:
        masks = self.masks()
        if len(masks) == footage.count:
            return {frame: mask.name for frame, mask in enumerate(masks)}
        named = {stem: frame for frame, stem in enumerate(footage.stems)}
        by_frame = {}
        for mask in masks:
            numbered = int(mask.stem) if mask.stem.isdecimal() and not named else None
            frame = named.get(mask.stem, numbered)
            if frame is None or frame >= footage.count:
                raise FollowspotError(f"the mask {mask.name} is of none of {footage.count} frames")
            by_frame[frame] = mask.name
        return by_frame


def find(root: Path) -> Dataset:
    """`root` holds the sequences' folders, or is one of them."""
    folders = [root] if (root / "groundtruth.txt").exists() else visible_entries(root, "*/")
    clips = [
        FolderClip(folder.name, folder, folder / "groundtruth.txt")
        for folder in folders
        if (folder / "groundtruth.txt").exists() or _videos(folder) or _frame_folders(folder)
    ]
    return Dataset("folder", root.name, clips, len(clips))


def _videos(folder: Path) -> list[Path]:
    return [path for path in folder.glob("[!.]*") if path.suffix.lower() in _VIDEO_SUFFIXES]


def _frame_folders(folder: Path) -> list[Path]:
    return [folder / name for name in _FRAME_FOLDERS if (folder / name).is_dir()]
