"""The one run that the page has open, and how a path that a user names becomes one."""

import itertools
import threading
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from followspot.errors import FORESEEN, FollowspotError
from followspot.media.sources import Planes, is_live
from followspot.runs.job import Job
from followspot.runs.request import Request
from followspot.runs.storage import files
from followspot.runs.storage.folder import check_run
from followspot.runs.storage.record import DamagedRunError, Record
from followspot.settings import Settings
from followspot.ui.library import Library, is_frames, is_run
from followspot.ui.session import Session


class StaleError(FollowspotError):
    """The request is about a run that is no longer open."""


class Workspace:
    """`settings`, `fps` and `planes` are for new runs: an earlier run keeps its own."""

    def __init__(
        self, root: Path, settings: Settings, fps: float | None = None, planes: Planes | None = None
    ) -> None:
        self.library = Library(root)
        self.session: Session | None = None
        self._settings, self._fps, self._planes = settings, fps, planes or Planes()
        self._switching = threading.Lock()

    @classmethod
    def on(
        cls,
        name: str | Path,
        settings: Settings,
        fps: float | None = None,
        out: Path | None = None,
        planes: Planes | None = None,
    ) -> "Workspace":
        """Open what was named on the command line. A folder of videos is only listed."""
        if is_live(name):
            raise FollowspotError("the page needs a recording; `followspot track` takes live ones")
        path = Path(name).expanduser()
        if not path.exists():
            raise FollowspotError(f"there is no file or folder {str(path)!r}")
        workspace = cls(path if path.is_dir() else path.parent, settings, fps, planes)
        # A link to a video keeps its own place, where the run can go beside it.
        path = workspace.library.root if path.is_dir() else workspace.library.root / path.name
        if not is_run(path) and (not path.is_dir() or is_frames(path)):
            folder, notes = (out.resolve(), []) if out else workspace._folder_for(path)
            workspace._check_options(folder)
            workspace._open(folder, path, notes)
        elif out:
            raise FollowspotError("--out goes with a video or a folder of frames")
        elif is_run(path):
            workspace._check_options(path)
            workspace._open(path, None)
        return workspace

    def open(self, relative: str, source: str | None = None) -> None:
        """Open what was chosen on the page. If that fails, the present run stays open.

        For a run, `source` says where its source is now.
        """
        path = self._chosen(relative)
        with self._switching:
            if is_run(path):
                self._open(path, self._chosen(source) if source else self.library.source_of(path))
            else:
                folder, notes = self._folder_for(path)
                self._open(folder, path, notes)

    def require(self, key: str) -> Session:
        session = self.session
        if session is None or session.key != key:
            raise StaleError("another tab has opened something else")
        return session

    def close(self) -> None:
        with self._switching:
            if session := self.session:
                self.session = None
                session.close()

    def _chosen(self, relative: str) -> Path:
        path = self.library.locate(relative)
        self.library.check_openable(path)
        return path

    def _open(self, folder: Path, source: Path | None, notes: Sequence[str] = ()) -> None:
        if (previous := self.session) and previous.lost:  # it may hold this folder's lock
            previous.close()
            previous = self.session = None
        if previous and previous.job.run.path == folder:
            return
        is_new, is_own = not is_run(folder), not folder.exists()
        settings = self._settings if is_new else Settings.from_dict(Record.load(folder).settings)
        network = previous.model.network_for(settings) if previous else None
        if is_new:
            request = Request(str(source), settings=settings, fps=self._fps, planes=self._planes)
            try:
                job = Job.create(folder, request, network=network)
            except OSError as error:
                raise FollowspotError(
                    f"cannot write {folder}: {error.strerror}; "
                    "`followspot ui SOURCE --out DIR` keeps the run elsewhere"
                ) from None
        else:
            is_named = self._settings.method == settings.method
            method = self._settings.method if is_named else None
            job = Job.open(folder, source, network=network, method=method)
        try:
            self.session = Session(job, is_own, notes)
        except BaseException:
            job.close()
            raise
        if previous:
            previous.close()

    def _folder_for(self, source: Path) -> tuple[Path, list[str]]:
        """The run beside this source that it was last worked on in, or else a free name there.

        Also gives notes on any damaged run that was passed over.
        """
        notes: list[str] = []
        for folder in _names_beside(source):
            if folder.is_symlink() or folder.is_file():
                continue
            if not files.results_in(folder):
                break
            try:
                if is_run(folder) and self._is_run_of(folder, source):
                    return folder, notes
            except DamagedRunError:
                notes.append(f"{folder.name} is damaged and was left as it is; this is another run")
        # Either may have been renamed. A run whose own source is still there is not a copy's.
        for other in sorted(source.parent.iterdir()):
            with suppress(*FORESEEN):
                if is_run(other) and not other.is_symlink():
                    places = Record.load(other).source.places(other)
                    is_renamed = not places or source.resolve() in places
                    if is_renamed and self._is_run_of(other, source):
                        return other, []
        return folder, notes

    def _is_run_of(self, folder: Path, source: Path) -> bool:
        self.library.check_openable(folder)
        return self._suits(folder) and check_run(folder).source.is_at(source)

    def _suits(self, folder: Path) -> bool:
        """Whether a run was made with the options given. With none given, any run suits."""
        record = Record.load(folder)
        began = Settings.from_dict(record.settings)
        asked = self._settings.portable()
        return (
            asked in (Settings(), Settings(method=began.method), began)
            and self._fps in (None, record.source.fps_given)
            and self._planes.to_dict() in ({}, record.source.planes)
        )

    def _check_options(self, folder: Path) -> None:
        if is_run(folder) and not self._suits(folder):
            raise FollowspotError(
                f"the run in {folder} began with other options: leave them out to go on with it"
            )


def _names_beside(source: Path) -> Iterator[Path]:
    stem = source.name if source.is_dir() else source.stem
    for number in itertools.count(1):
        yield source.with_name(f"{stem}.run" if number == 1 else f"{stem}-{number}.run")
