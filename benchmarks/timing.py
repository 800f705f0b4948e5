"""Seconds for some work, through each of the three interfaces."""

import json
import os
import select
import subprocess
import sys
import time
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from urllib.request import ProxyHandler, Request, build_opener

from generated import fresh

from followspot import Tracker, load_network

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from page_driver import launched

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


def command(*words, **environment):
    """Seconds and peak megabytes."""
    began = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, "-m", "followspot", *map(str, words)],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        env=os.environ | environment,
    )
    peak = 0
    # Not its own count of its peak, which starts from that of this process.
    while not _has_ended(process):
        lines = Path(f"/proc/{process.pid}/status").read_text().splitlines()
        peak = max([peak, *(int(line.split()[1]) for line in lines if line.startswith("VmHWM"))])
    assert process.returncode == 0, words
    return time.perf_counter() - began, peak / 1024


def _has_ended(process):
    watch = os.pidfd_open(process.pid)
    select.select([watch], [], [], 1)
    os.close(watch)
    return process.poll() is not None


def track_command(source, prompts, count, *words, out=None, **environment):
    boxes = [word for each in prompts for word in ("--box", f"{each.object}={each.box}")]
    place = ("--frames", f"0:{count}", "--out", out or fresh())
    return command("track", source, *boxes, *place, *words, **environment)


def command_after_start(source, prompts, count, *words):
    """The command's seconds, less those of a run that has only the prompted frame."""
    whole, start = (track_command(source, prompts, n, *words)[0] for n in (count, 1))
    return whole - start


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
