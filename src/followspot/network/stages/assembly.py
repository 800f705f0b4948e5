"""The four stages, built from a folder of weights."""

from pathlib import Path
from typing import Any

import torch
from transformers import Sam2VideoModel
from transformers.utils import logging

from followspot.network.base import Stage
from followspot.network.stages.attention import MemoryAttention
from followspot.network.stages.decoder import Decoder
from followspot.network.stages.encoder import Encoder
from followspot.network.stages.memory import MemoryEncoder


def load_stages(folder: Path) -> dict[Stage, Any]:
    bars_were_on = logging.is_progress_bar_enabled()
    logging.disable_progress_bar()
    try:
        sam = Sam2VideoModel.from_pretrained(folder, dtype=torch.float32, use_safetensors=True)
    finally:
        if bars_were_on:
            logging.enable_progress_bar()
    sam.requires_grad_(False)
    stages: dict[Stage, Any] = {
        "encode": Encoder(sam),
        "attend": MemoryAttention(sam),
        "decode": Decoder(sam),
        "memorise": MemoryEncoder(sam),
    }
    return {name: stage.eval().requires_grad_(False) for name, stage in stages.items()}
