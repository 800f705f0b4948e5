"""The four stages, built from a folder of weights."""

from collections.abc import Iterator
from contextlib import contextmanager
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

STAGES: dict[Stage, Any] = {
    "encode": Encoder,
    "attend": MemoryAttention,
    "decode": Decoder,
    "memorise": MemoryEncoder,
}


def load_stages(
    folder: Path, device: str = "cpu", dtype: torch.dtype = torch.float32
) -> dict[Stage, Any]:
    with _quietly():
        sam = Sam2VideoModel.from_pretrained(folder, dtype=torch.float32, use_safetensors=True)
    sam.requires_grad_(False)
    stages = {name: build(sam) for name, build in STAGES.items()}
    for stage in stages.values():
        stage.eval().requires_grad_(False).to(device)
        for name, tensor in (*stage.named_parameters(), *stage.named_buffers()):
            if not name.endswith("_code.positional_embedding"):  # angles need all 32 bits
                tensor.data = tensor.data.to(dtype)
    return stages


@contextmanager
def _quietly() -> Iterator[None]:
    """transformers draws a progress bar, and warns of old names in Meta's configuration."""
    bars_were_on, verbosity = logging.is_progress_bar_enabled(), logging.get_verbosity()
    logging.disable_progress_bar()
    logging.set_verbosity_error()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if bars_were_on:
            logging.enable_progress_bar()
