import cv2
import numpy as np

from followspot import Mask, Tracker


def whole(tracker, frame, mask):
    (x, y, w, h), part = tracker.matte(frame, mask)
    alpha = np.zeros(frame.shape[:2], np.uint8)
    alpha[int(y) : int(y + h), int(x) : int(x + w)] = part
    return alpha


def test_the_edge_is_soft_and_follows_the_picture_but_the_rest_is_the_mask(network):
    frame = np.random.default_rng(0).integers(150, 170, (240, 320, 3), np.uint8)
    disc = cv2.circle(np.zeros((240, 320), np.uint8), (150, 120), 50, 1, -1)
    frame[disc > 0] = (200, 30, 30)
    blocky = Mask.from_array(disc[2::5, 2::5].repeat(5, 0).repeat(5, 1))
    alpha, true = whole(Tracker(network=network), frame, blocky), Mask.from_array(disc)
    assert len(np.unique(alpha)) > 50
    assert true.iou(Mask.from_array(alpha > 127)) > true.iou(blocky)
    assert alpha[cv2.erode(disc, None, iterations=10) > 0].min() == 255
    assert alpha[cv2.dilate(disc, None, iterations=10) == 0].max() == 0


def test_a_mask_on_nothing_in_a_corner_is_kept(network):
    frame = np.random.default_rng(0).integers(0, 255, (90, 120, 3), np.uint8)
    mask = Mask.from_array(np.ones((30, 40)), 0, 60, (120, 90))
    assert mask.iou(Mask.from_array(whole(Tracker(network=network), frame, mask) > 127)) > 0.8
