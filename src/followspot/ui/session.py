"""An open run: its edits in order, its background work, and what the page is told of both."""

import secrets
import threading
import time
from collections import OrderedDict
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from followspot.directions import Direction
from followspot.errors import FollowspotError
from followspot.prompts import Prompt
from followspot.results import ObjectResult
from followspot.runs.job import Job
from followspot.runs.planning.edits import Mark
from followspot.runs.storage import files
from followspot.ui import downloads, views
from followspot.ui.edits import Edit, aimed, untracked_prompts
from followspot.ui.history import History
from followspot.ui.lanes import Lanes
from followspot.ui.model import Model
from followspot.ui.tasks import Halt, Task, Worker

_KEPT_PREVIEWS = 512
# The tables and the review are written again after a pause in the editing. That slows the
# previews meanwhile, so the more results there are to write, the longer a pause it waits for.
_QUIET_SECONDS, _RESULTS_A_QUIET_SECOND = 0.7, 10_000


class Download(NamedTuple):
    path: Path
    name: str  # to save it under


class Session:
    def __init__(self, job: Job, is_new: bool) -> None:
        """`is_new` says that the job's folder was made for this session."""
        self.job, self._is_new = job, is_new
        self.key = secrets.token_hex(4)  # by which a tab shows which run it means
        self.times = np.array(job.source.times(), "<f8")
        self.lanes = Lanes(job.run.store, len(self.times))
        self.download: Download | None = None
        self.model = Model(job.engine)
        self._revision = 0
        self._history, self._worker = History(job), Worker(self._changed)
        self._editing, self._previewing = threading.RLock(), threading.Lock()
        self._previews: OrderedDict[str, ObjectResult] = OrderedDict()
        self._is_closed = False
        self._reader = threading.Thread(target=self._read_lanes, name="read lanes")
        self._reader.start()
        self._worker.later(0, job.publish)  # a kill may have left the tables behind the results

    def status(self, known: str | None) -> dict[str, Any]:
        """How the work stands; and the run itself, unless the page has this revision of it."""
        task = self._worker.task
        status = {
            "task": task and task.status(),
            "model": self.model.status(),
            "reading": self._reader.is_alive(),
            "trouble": self._worker.trouble,
        }
        with self._editing:
            if (revision := f"{self.key}-{self._revision}") != known:
                identity = {"key": self.key, "revision": revision}
                status["run"] = views.run_view(self.job) | self._history.labels() | identity
        return status

    def edit(self, edit: Edit) -> str | None:
        """Make and save a change. Gives the name of an object that it brought in."""
        with self._editing:
            before = self.job.plan.tracks
            self._change(lambda: self._history.apply(edit.label, edit.applied))
            return next((name for name in self.job.plan.tracks if name not in before), None)

    def undo(self) -> None:
        self._change(self._history.undo)

    def redo(self) -> None:
        self._change(self._history.redo)

    def results(self, frame: int, *, wait: bool) -> dict[str, Any]:
        """What to draw on a frame. With `wait`, missing previews are made first."""
        untracked = untracked_prompts(self.job, frame)
        previews = {prompt.object: self._preview(prompt, wait) for prompt in untracked}
        return views.frame_view(self.job.run, frame, previews)

    def track(self, direction: Direction | None, frame: int) -> None:
        """With no direction, do what is left to do; after a pause, what was being done."""
        with self._editing:
            self._worker.check_idle()
            if not self.job.plan.prompts:
                raise FollowspotError("mark an object first: drag a box around it, or click it")
            task = Task("tracking", direction=direction or "both", frame=None)
            earlier = self._worker.task
            if direction:
                self._history.apply("direction", lambda job: aimed(job, direction, frame))
                self._changed()
            elif earlier and earlier.state == "paused":
                task.details["direction"], task.done = earlier.details["direction"], earlier.done
            self.model.load()
            self._worker.start(task, self._track)

    def export(self, kind: str, images: bool) -> None:
        def work(task: Task) -> None:
            self.download = None
            path = downloads.prepare(self.job, kind, images, task)
            name = f"{Path(self.job.run.name).stem}-{path.name}"
            self.download = Download(path, name)
            task.details |= {"name": name, "bytes": path.stat().st_size}

        with self._editing:
            self._worker.start(Task("export", format=kind), work)

    def halt(self, how: Halt) -> None:
        with self._editing:
            self._worker.halt(how)

    def close(self) -> None:
        """A run that was only looked at leaves no folder behind."""
        with self._editing:
            self._is_closed = True
        self._worker.close()
        self._reader.join()
        run = self.job.run
        downloads.discard(run)
        self.job.close()
        if self._is_new and not run.plan.cast:
            files.remove_run(run.path)
            with suppress(OSError):  # it holds something of the user's
                (run.path / files.LOCK).unlink(missing_ok=True)
                run.path.rmdir()

    def _changed(self) -> None:
        with self._editing:
            self._revision += 1

    def _change(self, action: Callable[[], None]) -> None:
        with self._editing:
            if self._is_closed:
                raise FollowspotError("this run has been closed")
            if (task := self._worker.task) and task.kind == "export":
                self._worker.check_idle()
            action()
            self._changed()
            quiet = _QUIET_SECONDS + self.lanes.result_count / _RESULTS_A_QUIET_SECOND
            self._worker.later(quiet, self.job.publish)

    def _preview(self, prompt: Prompt, wait: bool) -> ObjectResult | None:
        key = Mark(prompt).key
        if wait and self.model.is_ready:
            with self._previewing:
                if key not in self._previews:
                    self._previews[key] = self.job.preview(prompt)
                if len(self._previews) > _KEPT_PREVIEWS:
                    self._previews.popitem(last=False)
        return self._previews.get(key)

    def _read_lanes(self) -> None:
        for stored in self.job.run.store.frames(0, len(self.times)):
            if self._is_closed:
                return
            self.lanes.add([stored])

    def _track(self, task: Task) -> None:
        job, direction = self.job, task.details["direction"]
        while self.model.is_loading:
            task.check_halt()
            time.sleep(0.05)
        if error := self.model.status()["error"]:
            raise FollowspotError(error)
        counted = job.plan.timeline
        task.total = task.done + (job.frames_left(direction) or 0)
        for result in job.track(direction):
            self.lanes.note(result.frame)
            task.details["frame"] = result.frame
            task.advance()
            if task.halt:
                job.pause()
            elif job.plan.timeline is not counted:
                counted = job.plan.timeline
                task.total = task.done + (job.frames_left(direction) or 0)
        if job.frames_left(direction):
            task.check_halt()
