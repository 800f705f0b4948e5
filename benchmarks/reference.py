"""Plain SAM 2.1 in transformers: the peer for speed, and the reference for the `sam2` method."""

import numpy as np
import torch
from PIL import Image
from transformers import Sam2VideoInferenceSession, Sam2VideoModel

from followspot.network.stages.encoder import IMAGENET_DEVIATION, IMAGENET_MEAN
from followspot.network.weights import find_weights

SIDE = 1024


def normalised(rgb, device="cpu"):
    resized = np.array(Image.fromarray(rgb).resize((SIDE, SIDE), Image.Resampling.BICUBIC))
    mean, deviation = torch.tensor([IMAGENET_MEAN, IMAGENET_DEVIATION], device=device)
    return ((torch.from_numpy(resized).to(device) / 255 - mean) / deviation).permute(2, 0, 1)


class ReferenceTracker:
    """Drives `Sam2VideoModel` a frame at a time. Its processor would need torchvision."""

    def __init__(self, model="tiny", device="cpu", dtype=torch.float32):
        folder = find_weights(model).folder
        self.model = Sam2VideoModel.from_pretrained(folder, dtype=dtype).to(device).eval()

    def start(self, rgb, box):
        height, width = rgb.shape[:2]
        x, y, w, h = box
        corners = torch.tensor([[x, y], [x + w, y + h]]) * SIDE / torch.tensor([width, height])
        device = self.model.device
        self.session = Sam2VideoInferenceSession(
            video_height=height,
            video_width=width,
            inference_device=device,
            inference_state_device=device,
            dtype=self.model.dtype,
        )
        prompt = {
            "point_coords": corners.float()[None, None],
            "point_labels": torch.tensor([[[2, 3]]]),
        }
        self.session.add_point_inputs(self.session.obj_id_to_idx(1), 0, prompt)
        self.session.obj_with_new_inputs = [1]
        return self.update(rgb)

    @torch.inference_mode()
    def update(self, rgb):
        """The mask, as a (height, width) array."""
        frame = normalised(rgb, self.model.device)
        logits = self.model(self.session, frame=frame).pred_masks.float()
        resized = torch.nn.functional.interpolate(logits, rgb.shape[:2], mode="bilinear")
        return (resized[0, 0] > 0).cpu().numpy()


def peer_on(device):
    """In the precision that SAM 2's authors use there."""
    return ReferenceTracker("tiny", device, torch.float32 if device == "cpu" else torch.bfloat16)
