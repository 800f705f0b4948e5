"""Finding SAM 2.1's weights: by name on the Hugging Face hub, or in a folder."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from safetensors import SafetensorError, safe_open

from followspot.errors import FollowspotError
from followspot.geometry import Floats
from followspot.settings import MODELS

FILES = ("config.json", "model.safetensors")
_SIZE_BY_DEPTH = {12: "tiny", 16: "small", 24: "base-plus", 48: "large"}  # Hiera's blocks


@dataclass(frozen=True)
class Weights:
    name: str  # the hub's name, or the folder
    folder: Path
    revision: str  # the hub's commit, or a digest of the folder's files
    size: str  # one of MODELS

    @property
    def file(self) -> Path:
        return self.folder / "model.safetensors"

    def tensor(self, name: str) -> Floats:
        with safe_open(self.file, framework="np") as tensors:
            return np.asarray(tensors.get_tensor(name), np.float32)


def find_weights(model: str) -> Weights:
    """Named weights are downloaded once; after that nothing asks the network."""
    if model in MODELS:
        name = f"facebook/sam2.1-hiera-{model}"
        folder = _fetch(name)
        return Weights(name, folder, folder.name, model)
    folder = Path(model).resolve()
    try:
        config = json.loads((folder / "config.json").read_bytes())
        depth = sum(config["vision_config"]["backbone_config"]["blocks_per_stage"])
        with (folder / "model.safetensors").open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
        weights = Weights(str(folder), folder, digest, _SIZE_BY_DEPTH[depth])
        weights.tensor("occlusion_spatial_embedding_parameter")  # only SAM 2.1 for video has it
    except (OSError, ValueError, KeyError, TypeError, SafetensorError) as error:
        raise FollowspotError(
            f"{model} is not a SAM 2.1 video model with {' and '.join(FILES)} ({error})"
        ) from error
    return weights


def _fetch(name: str) -> Path:
    from huggingface_hub import snapshot_download, try_to_load_from_cache

    cached = [try_to_load_from_cache(name, file) for file in FILES]
    if all(isinstance(path, str) for path in cached):
        return Path(str(cached[0])).parent
    try:
        folder = Path(snapshot_download(name, allow_patterns=list(FILES)))
        (folder / "model.safetensors").stat()  # offline, the hub answers with a partial folder
    except Exception as error:  # the hub's HTTP client and its errors differ between versions
        reason = str(error).strip().partition("\n")[0][:160]
        raise FollowspotError(
            f"could not download {name}; check the connection, or give --model FOLDER ({reason})"
        ) from error
    return folder
