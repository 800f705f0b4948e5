"""Times a warm tracker in both views against transformers, which is how a GPU is best compared.

    python benchmarks/warm.py [--device DEVICE] [--set NAME=VALUE ...] [--frames N]

On a GPU, both pay once for each new shape of their inputs, which swamps a short clip. So each
tracks a loop of the demo clip twice, and the second pass counts, once its memory is full.
"""

import argparse
import time
from dataclasses import replace

from generated import discs, fish, fish_prompts, looped
from reference import peer_on

from followspot import Tracker
from followspot.cli.options import add_tracking_options, settings_from

FILLING = 20  # frames, after which the numbers of memories and pointers are steady


def warm_ms(start, frames):
    """`start` gives a tracker that has been prompted on the first frame."""
    for _ in range(2):
        tracker = start()
        for frame in frames[1:FILLING]:
            tracker.update(frame)
        began = time.perf_counter()
        for frame in frames[FILLING:]:
            tracker.update(frame)
    return 1000 * (time.perf_counter() - began) / len(frames[FILLING:])


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--frames", type=int, default=50, help=f"more than {FILLING}")
    add_tracking_options(parser)
    options = parser.parse_args()
    settings, count = settings_from(options), options.frames
    network = Tracker(settings).network
    frames, prompts = looped(fish(360), count), fish_prompts(360)

    def row(name, frames, prompts, **changes):
        def start():
            tracker = Tracker(replace(settings, **changes), network=network)
            tracker.update(frames[0], prompts)
            return tracker

        print(f"| {name} | {warm_ms(start, frames):.1f} |", flush=True)

    def start_peer():
        peer = peer_on(network.device)
        peer.start(frames[0], prompts[0].box)
        return peer

    print(f"| {network.device}, {network.precision} | ms a frame |\n|---|---|")
    row("Focus view", looped(fish(360), 10 * count), prompts)
    row("Focus view, a look at every frame", frames, prompts, key_seconds=0)
    for objects in (3, 30):
        row(f"Focus view, {objects} objects in 1080p", *discs(objects, 2 * count))
    for method in ("sam2", "samite"):
        row(f"Full view, `{method}`", frames, prompts, view="full", method=method)
    print(f"| transformers | {warm_ms(start_peer, frames):.1f} |")


if __name__ == "__main__":
    main()
