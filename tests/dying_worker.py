"""Work for other processes, who import it from here."""

import os
import signal
import sys
from pathlib import Path
from unittest import mock

from followspot.evaluation import benchmark
from followspot.tracking.tracker import Tracker

_track_sequence = benchmark.track_sequence


def track_and_die_once(job, network):
    """Log each attempt beside its sequence. Beside a file `doomed`, die on the third frame."""
    doomed, update = job.clip.folder / "doomed", Tracker.update
    with (job.clip.folder / "attempts").open("a") as log:
        ray = sys.modules.get("ray")
        print(ray and ray.get_runtime_context().get_node_id(), os.getpid(), id(network), file=log)

    def update_or_die(tracker, frame, prompts, *, index, **options):
        if index == 2 and doomed.exists():
            doomed.unlink()
            os.kill(os.getpid(), signal.SIGKILL)
        return update(tracker, frame, prompts, index=index, **options)

    with mock.patch.object(Tracker, "update", update_or_die):
        return _track_sequence(job, network)


def attempts(folder: Path):
    """The node, process and network of each attempt at a sequence."""
    return [tuple(line.split()) for line in (folder / "attempts").read_text().splitlines()]
