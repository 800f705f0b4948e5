"""Finding SAM 2.1's weights: by name on the Hugging Face hub, or in a folder."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from safetensors import SafetensorError, safe_open

from followspot.errors import FollowspotError
from followspot.geometry import Floats
from followspot.settings import MODELS

FILES = ("config.json", "model.safetensors")
# What tells the sizes apart in Hiera's configuration, and is fixed in their graph templates.
_LAYOUT = ("blocks_per_stage", "global_attention_blocks", "num_attention_heads_per_stage")
_SIZES: dict[tuple, str] = {
    ((1, 2, 7, 2), (5, 7, 9), (1, 2, 4, 8)): "tiny",
    ((1, 2, 11, 2), (7, 10, 13), (1, 2, 4, 8)): "small",
    ((2, 3, 16, 3), (12, 16, 20), (2, 4, 8, 16)): "base-plus",
    ((2, 6, 36, 4), (23, 33, 43), (2, 4, 8, 16)): "large",
}


class _Pin(NamedTuple):
    commit: str
    sha256: str  # of model.safetensors


_PINS = {
    "tiny": _Pin(
        "de431c4043854a71d8101e17995dfe596bf101a5",
        "48c14467e5cf9e51870511feb72c89688e82dd74523142c0538b663e193ac2a7",
    ),
    "small": _Pin(
        "ee5bba1d82bb8749febdf90f45e84b687142ba03",
        "0a4067b11ce1e23d5229203f11c718a823060d15a4b23fa2372a7d4b77cbbc60",
    ),
    "base-plus": _Pin(
        "b7320756a13354e7530a63935656d35b2f91a290",
        "2012733a0de5d03efd1bba550a2847c4551be9ef2e0d497c83074df66189f780",
    ),
    "large": _Pin(
        "665f8e2ad61cf5f53d65644ff27c8ee525124610",
        "dc407dce21301fd94abb395c5099b4f2c455fdc8a8f261ac3d0ea6d4cd197230",
    ),
}
_HUB_PREFIX = "facebook/sam2.1-hiera-"


@dataclass(frozen=True)
class Weights:
    name: str  # the hub's name, or the folder
    folder: Path
    revision: str  # the hub's commit, or for a folder the same as `sha256`
    sha256: str  # of the file of weights
    size: str  # one of MODELS
    windows: tuple[int, ...]  # Hiera's, in tokens a side, for each of its levels

    @property
    def file(self) -> Path:
        return self.folder / "model.safetensors"

    def names(self) -> list[str]:
        with safe_open(self.file, framework="np") as tensors:
            return tensors.keys()

    def tensor(self, name: str) -> Floats:
        with safe_open(self.file, framework="np") as tensors:
            return np.asarray(tensors.get_tensor(name), np.float32)


def find_weights(model: str) -> Weights:
    """Named weights are downloaded once; after that nothing asks the network."""
    if model not in MODELS:
        return _read(Path(model).resolve())
    name, pin = _HUB_PREFIX + model, _PINS[model]
    # Another program may have fetched the same weights at another commit.
    copies = (_read(folder) for at in (pin.commit, "main") if (folder := _cached(name, at)))
    weights = next((each for each in copies if each.sha256 == pin.sha256), None)
    weights = weights or _read(_download(name, pin.commit))
    if weights.sha256 != pin.sha256:
        raise FollowspotError(f"{weights.file.resolve()} is damaged: delete it and run again")
    return replace(weights, name=name, revision=pin.commit)


def download_config(size: str) -> Path:
    from huggingface_hub import hf_hub_download

    return Path(hf_hub_download(_HUB_PREFIX + size, FILES[0], revision=_PINS[size].commit))


def same_weights(stored: Mapping[str, str], loaded: Mapping[str, str]) -> bool:
    """Whether two of a network's descriptions stand for weights of the same content."""
    return stored["revision"] == loaded["revision"] or _content(stored) == _content(loaded)


def file_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _content(description: Mapping[str, str]) -> str:
    name, revision = description["name"], description["revision"]
    if name.removeprefix(_HUB_PREFIX) not in MODELS:
        return revision
    if known := {pin.commit: pin.sha256 for pin in _PINS.values()}.get(revision):
        return known
    # Release 0.2.0 took whichever commit was the newest.
    return _read(_cached(name, revision) or _download(name, revision)).sha256


def _read(folder: Path) -> Weights:
    try:
        config = json.loads((folder / "config.json").read_bytes())
        hiera = config["vision_config"]["backbone_config"]
        size = _SIZES[tuple(tuple(hiera[key]) for key in _LAYOUT)]
        windows = hiera["window_size_per_stage"]
        digest = file_sha256(folder / "model.safetensors")
        weights = Weights(str(folder), folder, digest, digest, size, tuple(windows))
        weights.tensor("occlusion_spatial_embedding_parameter")  # only SAM 2.1 for video has it
    except (OSError, ValueError, KeyError, TypeError, SafetensorError) as error:
        raise FollowspotError(
            f"{folder} is not a SAM 2.1 video model with {' and '.join(FILES)} ({error})"
        ) from error
    return weights


def _cached(name: str, revision: str) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    paths = [try_to_load_from_cache(name, file, revision=revision) for file in FILES]
    return Path(str(paths[0])).parent if all(isinstance(path, str) for path in paths) else None


def _download(name: str, revision: str) -> Path:
    from huggingface_hub import snapshot_download

    try:
        folder = Path(snapshot_download(name, revision=revision, allow_patterns=list(FILES)))
        (folder / "model.safetensors").stat()  # offline, the hub answers with a partial folder
    except Exception as error:  # the hub's HTTP client and its errors differ between versions
        reason = str(error).strip().partition("\n")[0][:160]
        raise FollowspotError(
            f"could not download {name} at {revision[:7]}; "
            f"check the connection, or give --model FOLDER ({reason})"
        ) from error
    return folder
