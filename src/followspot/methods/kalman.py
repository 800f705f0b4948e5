"""SAMURAI's constant-velocity Kalman filter on (centre x, centre y, aspect, height)."""

import numpy as np

from followspot.geometry import Box, Floats
from followspot.methods.base import State

ASPECT_NOISE = 1e-2
ASPECT_VELOCITY_NOISE = 1e-5
ASPECT_MEASUREMENT_NOISE = 1e-1


class BoxFilter(State):
    """Noises are standard deviations per frame, as fractions of the box's height."""

    def __init__(self, box: Box, position_noise: float, velocity_noise: float) -> None:
        self.position_noise, self.velocity_noise = position_noise, velocity_noise
        self.mean = np.concatenate([_measure(box), np.zeros(4)])
        self.covariance = self._noise(2 * position_noise, 10 * velocity_noise)

    @property
    def box(self) -> Box:
        cx, cy, aspect, height = self.mean[:4].tolist()
        return Box.around(cx, cy, aspect * height, height)

    def predict(self, elapsed: float = 1.0) -> None:
        noise = self._noise(self.position_noise, self.velocity_noise) * elapsed
        motion = np.eye(8) + elapsed * np.eye(8, k=4)
        self.mean = motion @ self.mean
        self.covariance = motion @ self.covariance @ motion.T + noise

    def update(self, box: Box) -> None:
        deviation = self.position_noise * self.mean[3]
        noise = np.diag(np.square([deviation, deviation, ASPECT_MEASUREMENT_NOISE, deviation]))
        spread = self.covariance[:4, :4] + noise
        gain = np.linalg.solve(spread, self.covariance[:4]).T
        self.mean = self.mean + gain @ (_measure(box) - self.mean[:4])
        self.covariance = self.covariance - gain @ spread @ gain.T

    def _noise(self, position: float, velocity: float) -> Floats:
        p, v = position * self.mean[3], velocity * self.mean[3]
        return np.diag(np.square([p, p, ASPECT_NOISE, p, v, v, ASPECT_VELOCITY_NOISE, v]))


def _measure(box: Box) -> Floats:
    return np.array([*box.centre, box.w / box.h, box.h])
