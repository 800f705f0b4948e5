"""Seconds for some work, through each of the three interfaces."""

import itertools
import json
import math
import os
import re
import select
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from statistics import median
from urllib.request import ProxyHandler, Request, build_opener

from generated import fresh

from followspot import Tracker, load_network

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from page_driver import launched

TURN_SECONDS = 0.4
network = cache(load_network)


def clock(work, *arguments, **options):
    began = time.perf_counter()
    work(*arguments, **options)
    return time.perf_counter() - began


def in_memory(frames, prompts):
    """Through `Tracker` after the prompted frame, and the part of that spent in the network."""
    tracker, run, inside = Tracker(network=network()), network().run, []

    def counted(calls):
        began, outputs = time.perf_counter(), run(calls)
        inside.append(time.perf_counter() - began)
        return outputs

    tracker.update(frames[0], prompts)
    network().run = counted
    seconds = clock(list, map(tracker.update, frames[1:]))
    del network().run
    return seconds, sum(inside)


class Rival:
    """`Tracker` on frames in memory. It takes short turns with another process, so that a drift
    in the machine's speed meets both alike."""

    def __init__(self, frames, prompts):
        self._tracker, self._waiting = Tracker(network=network()), iter(frames[1:])
        self._tracker.update(frames[0], prompts)
        self.seconds = 0

    def take_turn(self, process):
        process.send_signal(signal.SIGSTOP)
        self.track(until=self.seconds + TURN_SECONDS)
        process.send_signal(signal.SIGCONT)

    def track(self, until=math.inf):
        for frame in self._waiting:
            self.seconds += clock(self._tracker.update, frame)
            if self.seconds > until:
                break
        return self.seconds


def command(*words, rival=None, **environment):
    """Seconds and peak megabytes."""
    seconds = peak = 0
    with (log := fresh()).open("w") as output:
        process = subprocess.Popen(
            [sys.executable, "-m", "followspot", *map(str, words)],
            stdout=output,
            stderr=output,
            env=os.environ | environment,
        )
    with os.fdopen(os.pidfd_open(process.pid)) as ending:
        while process.poll() is None:
            # Its own count of its peak would start from that of this process.
            status = Path(f"/proc/{process.pid}/status").read_text()
            peak = max([peak, *map(int, re.findall(r"VmHWM:\s*(\d+)", status))])
            seconds += clock(select.select, [ending], [], [], TURN_SECONDS)
            if rival:
                rival.take_turn(process)
    assert process.returncode == 0, (words, process.returncode, log.read_text())
    return seconds, peak / 1024


def track_command(source, prompts, count, *words, out=None, **options):
    boxes = [word for each in prompts for word in ("--box", f"{each.object}={each.box}")]
    place = ("--frames", f"0:{count}", "--out", out or fresh())
    return command("track", source, *boxes, *place, *words, **options)


def command_and_tracker(source, frames, prompts, *words):
    """Seconds for the frames after the prompted one, by the command and by `Tracker`."""
    start = median(track_command(source, prompts, 1, *words)[0] for _ in range(3))
    rival = Rival(frames, prompts)
    whole, _ = track_command(source, prompts, len(frames), *words, rival=rival)
    return whole - start, rival.track()


class Page:
    """Asks the page's server as the page does. page.py times what needs a browser."""

    def __init__(self, process, address):
        self._process, self._address = process, f"{address}api/"
        self._open, self._run = build_opener(ProxyHandler({})).open, {"revision": ""}
        self.wait(lambda state: state["model"]["state"] == "ready")

    def tell(self, path, **body):
        address, kind = f"{self._address}runs/{self._run['key']}/{path}", "application/json"
        self._open(Request(address, json.dumps(body).encode(), {"Content-Type": kind})).close()

    def finish(self, path, rival=None, **body):
        """Seconds for a task."""
        seconds = clock(self.tell, path, **body)
        seconds += self.wait(lambda state: state["task"]["state"] != "running", rival)
        assert self._state()["task"]["state"] == "done"
        return seconds

    def wait(self, is_reached, rival=None):
        began, away = time.perf_counter(), 0
        for asked in itertools.count(1):
            if is_reached(self._state()):
                return time.perf_counter() - began - away
            time.sleep(TURN_SECONDS / 4)
            if rival and asked % 4 == 0:
                away += clock(rival.take_turn, self._process)

    def _state(self):
        state = json.load(self._open(f"{self._address}state?known={self._run['revision']}"))
        self._run = state.get("run", self._run)
        return state


@contextmanager
def page_on(*words):
    with launched(*words) as served:
        yield Page(*served)
