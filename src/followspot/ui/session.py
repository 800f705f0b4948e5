"""An open run: its edits in order, its background work, and what the page is told of both."""

import secrets
import threading
import time
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from followspot.directions import Direction
from followspot.errors import FORESEEN, FollowspotError
from followspot.prompts import Prompt
from followspot.runs.job import Job
from followspot.runs.measuring.arena import Arena
from followspot.runs.storage import files
from followspot.ui import downloads, views
from followspot.ui.aiming import aimed, untracked_prompts
from followspot.ui.edits import Edit, prompt_at, prompts_on
from followspot.ui.finds import Finds, Search
from followspot.ui.history import History
from followspot.ui.lanes import Lanes
from followspot.ui.model import Model
from followspot.ui.previews import Previews
from followspot.ui.tasks import Halt, Task, Worker

# The tables and the review are written again after a pause in the editing. That slows the
# previews meanwhile, so the more results there are to write, the longer a pause it waits for.
_QUIET_SECONDS, _RESULTS_A_QUIET_SECOND = 0.7, 10_000
_RETRY_SECONDS = 3.0  # between tries to write tables that another program has open


class Download(NamedTuple):
    path: Path
    name: str  # to save it under


class Session:
    def __init__(self, job: Job, is_new: bool, notes: Sequence[str] = ()) -> None:
        """`is_new` says that the job's folder was made for this session."""
        self.job, self._is_new, self._notes = job, is_new, notes
        self.key = secrets.token_hex(4)  # by which a tab shows which run it means
        self.times = np.array(job.source.times(), "<f8")
        self.lanes = Lanes(job.run.store, len(self.times))
        self.download: Download | None = None
        self._finds: Finds | None = None
        self.model = Model(job.engine)
        self._revision = 0
        self._history, self._worker = History(job), Worker(self._changed)
        self._editing, self._previews = threading.RLock(), Previews(job)
        # The prompts whose direction was chosen, and is no longer just the default.
        self._settled = _places(job.plan.prompts) - _places(untracked_prompts(job))
        self._source_path = next(iter(job.run.record.source.places(job.run.path)), None)
        self._is_closed = False
        self._reader = threading.Thread(target=self._read_lanes, name="read lanes")
        self._reader.start()
        self._worker.later(0, job.publish)  # a kill may have left the tables behind the results

    @property
    def lost(self) -> str | None:
        """What has been moved or deleted since the run was opened."""
        if not self.job.run.store.path.exists():
            return f"the run folder {self.job.run.path} has been moved or deleted"
        if self._source_path and not self._source_path.exists():
            return f"{self._source_path} has been moved or deleted"
        return None

    def status(self, known: str | None) -> dict[str, Any]:
        """How the work stands; and the run itself, unless the page has this revision of it."""
        task, paused, lost = self._worker.task, self._worker.paused, self.lost
        blocked = self.job.blocked
        status = {
            "task": task and task.status(),
            "paused": paused and paused.status(),
            "model": self.model.status(),
            "reading": self._reader.is_alive(),
            "trouble": self._worker.trouble or (blocked and f"{blocked}. Your work is saved."),
            "lost": lost,
        }
        with self._editing:
            if blocked and not self._worker.is_waiting:
                self._worker.later(_RETRY_SECONDS, self.job.publish)
            if lost:
                return status if known else status | {"run": None}
            if (revision := f"{self.key}-{self._revision}") != known:
                identity = {"key": self.key, "revision": revision}
                view = views.run_view(self.job, self._notes)
                view["finds"] = self._finds and self._finds.view()
                status["run"] = view | self._history.labels() | identity
        return status

    def edit(self, edit: Edit) -> str | None:
        """Make and save a change. Gives the name of an object that it brought in."""
        with self._editing:
            before = self.job.plan.tracks
            self._act(edit.label, lambda: self.job.edit(edit.applied(self.job)))
            return next((name for name in self.job.plan.tracks if name not in before), None)

    def expect_click(self, frame: int) -> None:
        if self.model.is_ready:
            self._previews.expect_click(frame)

    def step_reading(self, name: str, frame: int, step: int) -> None:
        """Take the next smaller or larger mask that the object's marks on this frame may mean."""
        if (prompt := prompt_at(self.job.plan, name, frame)) is None:
            raise FollowspotError(f"{name!r} has no prompt on frame {frame}")
        if not self.model.is_ready:
            raise FollowspotError("wait for the model to load")
        chosen = self._previews.other_reading(prompt, step)
        label = f"{'larger' if step > 0 else 'smaller'} reading on frame {frame}"
        self._act(label, lambda: self.job.edit(self.job.plan.with_prompt(chosen)))

    def tick(self, kind: str, start: int, objects: Sequence[str], checked: bool) -> None:
        with self._editing:
            run = self.job.run
            listed = (s for s in run.review if (s.kind, s.start) == (kind, start))
            span = next((s for s in listed if s.objects == tuple(objects)), None)
            if span is None or not set(objects) <= set(run.objects):
                raise FollowspotError("the list is being brought up to date: try again")
            self._act(f"tick on frame {start}", lambda: self.job.tick(span, checked))

    def undo(self) -> None:
        self._change(self._history.undo)

    def redo(self) -> None:
        self._change(self._history.redo)

    def results(self, frame: int, *, wait: bool) -> dict[str, Any]:
        """What to draw on a frame. With `wait`, missing previews are made first."""
        run = self.job.run
        tracked = {row.object for row in run.rows(frame, frame + 1)}
        find = self._previews.make if wait and self.model.is_ready else self._previews.known
        prompts = (each for each in prompts_on(run.plan, frame) if each.object not in tracked)
        return views.frame_view(run, frame, {prompt.object: find(prompt) for prompt in prompts})

    def track(self, direction: Direction | None, frame: int) -> None:
        """With no direction, do what is left to do; after a pause, what was being done."""
        with self._editing:
            self._worker.check_idle()
            job = self.job
            if not job.plan.prompts:
                raise FollowspotError("mark an object first: drag a box around it, or click it")
            task = Task("tracking", direction=direction or "both", frame=None)
            if direction:
                with self._history.action("direction", bool(untracked_prompts(job))):
                    job.edit(aimed(job, direction, frame, self._settled))
                self._changed()
            elif paused := self._worker.paused:
                task.details["direction"], task.done = paused.details["direction"], paused.done
            self._settled = _places(job.plan.prompts)
            task.total = task.done + (job.frames_left(task.details["direction"]) or 0)
            self.model.load()
            self._worker.start(task, self._track)

    def search(self, search: Search) -> None:
        """Look for objects on one frame. What is found waits for `settle`."""

        def work(task: Task) -> None:
            self._wait_for_model(task)
            finds = search.run(self.job, self._previews, task)
            self._finds = finds if finds.detections else None

        with self._editing:
            search.check(self.job)
            self.model.load()
            self._worker.start(Task("search", stage="Waiting for the model"), work)

    def settle(self, finds: str, chosen: Collection[int]) -> None:
        """Make an object of each chosen find, and drop the others."""
        with self._editing:
            if (found := self._finds) is None or found.id != finds:
                raise FollowspotError("these finds have been added or dropped already")
            if chosen:
                plan = found.added_to(self.job.plan, chosen)
                self._act(f"finds on frame {found.frame}", lambda: self.job.edit(plan))
            self._finds = None
            self._changed()

    def export(self, kind: str, images: bool, followed: str = "") -> None:
        def work(task: Task) -> None:
            self.download = None
            self.job.publish()
            if self.job.blocked and kind in ("tracks", "masks"):
                raise FollowspotError(f"{self.job.blocked}: close it first")
            with downloads.noting(task):
                path = downloads.prepare(self.job, kind, images, task, followed)
            name = f"{Path(self.job.run.name).stem}-{path.name}"
            self.download = Download(path, name)
            task.details |= {"name": name, "bytes": path.stat().st_size}

        with self._editing:
            self._worker.start(Task("export", format=kind), work)

    def save_arena(self, arena: Arena) -> None:
        with self._editing:
            if self._is_closed:
                raise FollowspotError("this run has been closed")
            arena.save(self.job.run.path)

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
        with suppress(*FORESEEN if self.lost else ()):
            self.job.close()
        if self._is_new and not run.plan.cast and not (run.path / files.ARENA).exists():
            files.remove_run(run.path)
            with suppress(OSError):  # it holds something of the user's
                (run.path / files.LOCK).unlink(missing_ok=True)
                run.path.rmdir()

    def _changed(self) -> None:
        with self._editing:
            self._revision += 1

    def _act(self, label: str, action: Callable[[], None]) -> None:
        with self._editing, self._history.action(label):
            self._change(action)

    def _change(self, action: Callable[[], None]) -> None:
        with self._editing:
            if self._is_closed:
                raise FollowspotError("this run has been closed")
            if (task := self._worker.task) and task.kind == "export":
                self._worker.check_idle()
            before = list(self.job.run.record.timeline.pieces.values())
            action()
            after = self.job.run.record.timeline.pieces.values()
            if list(filter(None, before)) != list(filter(None, after)):
                self._worker.paused = None  # what is left is no longer the pass that was paused
            self._changed()
            quiet = _QUIET_SECONDS + self.lanes.result_count / _RESULTS_A_QUIET_SECOND
            self._worker.later(quiet, self.job.publish)

    def _read_lanes(self) -> None:
        for stored in self.job.run.store.frames(0, len(self.times)):
            if self._is_closed:
                return
            self.lanes.add([stored])

    def _wait_for_model(self, task: Task) -> None:
        while self.model.is_loading:
            task.check_halt()
            time.sleep(0.05)
        if error := self.model.status()["error"]:
            raise FollowspotError(error)

    def _track(self, task: Task) -> None:
        job, direction = self.job, task.details["direction"]
        self._wait_for_model(task)
        counted = None

        def note(frame: int, number: int) -> None:
            nonlocal counted
            self.lanes.note(frame)
            if number != counted:  # only as a pass begins does the store say just what is left
                counted, task.total = number, task.done + (job.frames_left(direction) or 0)
                self._changed()
            if task.halt:
                job.pause()

        for result in job.track(direction, on_stored=note):
            task.details["frame"] = result.frame
            task.advance()
        if job.frames_left(direction):
            task.check_halt()


def _places(prompts: Sequence[Prompt]) -> set[tuple[str, int]]:
    return {(prompt.object, prompt.frame) for prompt in prompts}
