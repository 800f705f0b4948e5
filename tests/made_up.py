"""Candidates and memories made by hand, for testing policies without weights."""

import cv2
import numpy as np

from followspot import Box, Mask, Settings
from followspot.geometry import Window
from followspot.methods.base import Candidate, Memory

SIDE = 128
WINDOW = Window(0, 0, SIDE, SIDE, SIDE)


def settings_for(method, **changes):
    return Settings(method=method, **changes).resolved("tiny")


def candidate(*boxes, quality=0.9, presence=5.0):
    """Its mask is the union of the boxes, whose edges are multiples of 4."""
    logits = np.full((SIDE // 4, SIDE // 4), -10, np.float32)
    for x, y, w, h in boxes:
        logits[y // 4 : (y + h) // 4, x // 4 : (x + w) // 4] = 10
    return Candidate(logits, quality, presence, np.zeros(256), WINDOW, (SIDE, SIDE), True)


def memory(age, **changes):
    """A good frame, whose pointer holds its age."""
    values = {
        "age": age,
        "frame": age,
        "tokens": np.zeros((64, 64), np.float32),
        "pointer": np.array([age]),
        "cells": np.ones((8, 8), bool),
        "features": None,
        "foreground": np.array([1.0, 0.0]),
        "background": np.array([0.0, 1.0]),
        "quality": 0.9,
        "presence": 5.0,
        "motion": None,
        "box": Box(0, 0, 8, 8),
        "window": WINDOW,
    }
    return Memory(**values | changes)


def recall_at(age, policy, settings, special=None):
    """Feed frames 1 to age - 1; `special` maps an age to how that frame differs."""
    special = special or {}
    bank = policy(settings, [memory(0, **special.get(0, {}))])
    for earlier in range(1, age):
        bank.add(memory(earlier, **special.get(earlier, {})))
    return bank.recall(age)


def rows(recall):
    return [(each.frame, row) for each, row in recall.memories]


def pointer_frames(recall):
    return sorted(int(pointer[0]) for pointer, _ in recall.pointers)


def block(x, y, w, h, size=(1280, 720)):
    return Mask(np.ones((h, w), bool), x, y, size)


def texture(seed, grain=(45, 80)):
    """A smooth random picture of 1280 x 720."""
    coarse = np.random.default_rng(seed).integers(0, 256, (*grain, 3), np.uint8)
    return cv2.resize(coarse, (1280, 720))
