"""Seconds for some work, through each of the three interfaces."""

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


def command(*words, meanwhile=None, **environment):
    """Seconds and peak megabytes. `meanwhile` is called now and then, with the command stopped."""
    seconds = peak = 0
    process = subprocess.Popen(
        [sys.executable, "-m", "followspot", *map(str, words)],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        env=os.environ | environment,
    )
    with os.fdopen(os.pidfd_open(process.pid)) as ending:
        while process.poll() is None:
            # Its own count of its peak would start from that of this process.
            status = Path(f"/proc/{process.pid}/status").read_text()
            peak = max([peak, *map(int, re.findall(r"VmHWM:\s*(\d+)", status))])
            seconds += clock(select.select, [ending], [], [], TURN_SECONDS)
            if meanwhile:
                process.send_signal(signal.SIGSTOP)
                meanwhile()
                process.send_signal(signal.SIGCONT)
    assert process.returncode == 0, words
    return seconds, peak / 1024


def track_command(source, prompts, count, *words, out=None, **options):
    boxes = [word for each in prompts for word in ("--box", f"{each.object}={each.box}")]
    place = ("--frames", f"0:{count}", "--out", out or fresh())
    return command("track", source, *boxes, *place, *words, **options)


def command_and_tracker(source, frames, prompts, *words):
    """Seconds for the frames after the prompted one, by the command and by `Tracker` on `frames`.

    They take short turns, so that a drift in the machine's speed meets both alike.
    """
    tracker, waiting, taken = Tracker(network=network()), iter(frames[1:]), []
    tracker.update(frames[0], prompts)

    def take_turn(seconds=TURN_SECONDS):
        end = time.perf_counter() + seconds
        for frame in waiting:
            taken.append(clock(tracker.update, frame))
            if time.perf_counter() > end:
                break

    start = median(track_command(source, prompts, 1, *words)[0] for _ in range(3))
    whole, _ = track_command(source, prompts, len(frames), *words, meanwhile=take_turn)
    take_turn(math.inf)
    return whole - start, sum(taken)


class Page:
    """Asks the page's server as the page does. page.py times what needs a browser."""

    def __init__(self, address):
        self._address, self._open = f"{address}api/", build_opener(ProxyHandler({})).open
        self._key = self.wait(lambda state: state["model"]["state"] == "ready")["run"]["key"]

    def tell(self, path, **body):
        address, kind = f"{self._address}runs/{self._key}/{path}", "application/json"
        self._open(Request(address, json.dumps(body).encode(), {"Content-Type": kind})).close()

    def finish(self, path, **body):
        self.tell(path, **body)
        task = self.wait(lambda state: state["task"]["state"] != "running")["task"]
        assert task["state"] == "done", task

    def wait(self, is_reached):
        known = ""
        while not is_reached(state := json.load(self._open(f"{self._address}state?known={known}"))):
            if "run" in state and state["task"]:
                known = state["run"]["revision"]
            time.sleep(0.1)
        return state


@contextmanager
def page_on(*words):
    with launched(*words) as (_, address):
        yield Page(address)
