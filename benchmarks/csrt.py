"""OpenCV's CSRT on one video, for speed.py. It needs opencv-contrib-python-headless, whose `cv2`
would replace Followspot's, so it runs in an environment of its own.

    python benchmarks/csrt.py VIDEO FRAMES X,Y,W,H...
"""

import json
import sys
import time

import cv2


def main(video, count, *marks):
    began, cpu_began = time.perf_counter(), time.process_time()
    capture = cv2.VideoCapture(video)
    _, picture = capture.read()
    first = [[round(float(number)) for number in mark.split(",")] for mark in marks]
    trackers, boxes = [cv2.TrackerCSRT_create() for _ in first], [first]
    for tracker, box in zip(trackers, first, strict=True):
        tracker.init(picture, box)
    while len(boxes) < int(count) and (picture := capture.read()[1]) is not None:
        answers = (tracker.update(picture) for tracker in trackers)
        boxes.append([box if found else (0, 0, 0, 0) for found, box in answers])
    seconds, cpu_seconds = time.perf_counter() - began, time.process_time() - cpu_began
    json.dump({"boxes": boxes, "seconds": seconds, "cpu_seconds": cpu_seconds}, sys.stdout)


if __name__ == "__main__":
    main(*sys.argv[1:])
