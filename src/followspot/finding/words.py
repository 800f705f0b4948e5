"""Detections of what a word names, from a model that transformers loads."""

import difflib
import itertools
from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from PIL import Image

from followspot.detections import Detection
from followspot.errors import FollowspotError, import_extra, one_line
from followspot.finding.base import Detector
from followspot.media.frames import Frame, Source
from followspot.prompts import check_object_name

if TYPE_CHECKING:
    from followspot.network.base import Network

CLOSED_MODEL = "facebook/detr-resnet-50"  # far better at the everyday classes that it knows
OPEN_MODEL = "google/owlvit-base-patch32"
# It lists these, but never learnt them; and its mouse is a computer's.
_NOT_ITS_OWN = {
    "blender", "desk", "door", "eye glasses", "hat", "mirror", "mouse", "plate", "shoe",
    "street sign", "window",
}  # fmt: skip
# Scores mean different things from one family of models to the next.
# DETR gives 0.9 to parts and specks too, so it must be surer to start an object than to confirm it.
_THRESHOLDS = {"detr": (0.9, 0.99), "yolos": (0.9, 0.9), "owlvit": (0.1, 0.1), "owlv2": (0.2, 0.2)}
_USUAL_THRESHOLDS = 0.4, 0.4


class WordDetector(Detector):
    """`model` is a name on the Hugging Face Hub, or a folder. Each word becomes a class."""

    def __init__(
        self, words: str | Sequence[str], model: str | None = None, min_score: float | None = None
    ) -> None:
        listed = [words] if isinstance(words, str) else words
        parts = (" ".join(part.split()) for text in listed for part in text.split(","))
        self.words = list(dict.fromkeys(filter(None, parts)))
        if not self.words:
            raise FollowspotError('say what to find, as in --find "person"')
        for word in self.words:
            check_object_name(word, "a class")
        for module in ("torch", "transformers"):
            import_extra(module, "find")
        self.model, self.min_score = model, min_score
        self._loaded: tuple[str, str] | None = None  # the model and its device

    def describe(self) -> dict[str, Any]:
        return {"words": self.words, "model": self.model, "min_score": self.min_score}

    def start(self, source: Source, network: "Network") -> None:
        model = self.model or self._default_model()
        if unknown := self._unknown_to(model):
            known = difflib.get_close_matches(unknown[0], _classes(model) or (), n=5, cutoff=0)
            raise FollowspotError(
                f"{model} has no class {unknown[0]!r}; its nearest are {', '.join(known)}. "
                f"{OPEN_MODEL} takes any word"
            )
        self._least, self.sure_score = thresholds_of(model, self.min_score)
        self._loaded = model, network.describe()["device"]
        _pipeline(*self._loaded)

    def detect(self, frame: Frame) -> list[Detection]:
        assert self._loaded is not None
        model = self._loaded[0]
        # OWL learnt from captions, and scores an object two to five times higher from one.
        lead = "a photo of a " if _config(model).model_type.startswith("owl") else ""
        words = {lead + word.casefold(): word for word in self.words}
        asked = {"candidate_labels": list(words)} if _classes(model) is None else {}
        answers = _pipeline(*self._loaded)(
            Image.fromarray(frame.rgb()), threshold=self._least, **asked
        )
        detections = []
        for answer in answers:
            x, y, right, bottom = (answer["box"][k] for k in ("xmin", "ymin", "xmax", "ymax"))
            if (word := words.get(answer["label"].casefold())) and x < right and y < bottom:
                detections.append(Detection((x, y, right - x, bottom - y), answer["score"], word))
        return detections

    def _default_model(self) -> str:
        is_misread = any(word.casefold() in _NOT_ITS_OWN for word in self.words)
        return OPEN_MODEL if is_misread or self._unknown_to(CLOSED_MODEL) else CLOSED_MODEL

    def _unknown_to(self, model: str) -> list[str]:
        classes = _classes(model)
        return [word for word in self.words if classes and word.casefold() not in classes]


def thresholds_of(model: str, min_score: float | None = None) -> tuple[float, float]:
    """The least score that confirms an object, and the least that starts one."""
    least, sure = _THRESHOLDS.get(_config(model).model_type, _USUAL_THRESHOLDS)
    return (least, sure) if min_score is None else (min_score, min_score)


@lru_cache
def _config(model: str) -> Any:
    from transformers import AutoConfig

    try:
        return AutoConfig.from_pretrained(model, trust_remote_code=False)
    except (OSError, ValueError) as error:
        raise _cannot_load(model, error) from error


def _classes(model: str) -> list[str] | None:
    """None for a model that takes any word."""
    from transformers.models.auto import modeling_auto as known

    config = _config(model)
    if config.model_type in known.MODEL_FOR_ZERO_SHOT_OBJECT_DETECTION_MAPPING_NAMES:
        return None
    if config.model_type not in known.MODEL_FOR_OBJECT_DETECTION_MAPPING_NAMES:
        raise FollowspotError(f"{model} is not an object detector, but a {config.model_type}")
    return [label.casefold() for label in config.id2label.values()]


@lru_cache(maxsize=1)  # a batch's videos share it
def _pipeline(model: str, device: str) -> Any:
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    kind: Any = transformers.AutoModelForZeroShotObjectDetection
    task: Any = "zero-shot-object-detection"
    parts: dict[str, Any] = {"image_processor": model, "tokenizer": model}
    if _classes(model):
        kind, task = transformers.AutoModelForObjectDetection, "object-detection"
        del parts["tokenizer"]
    try:
        loaded = kind.from_pretrained(model, **_without_timm(_config(model)))
        return transformers.pipeline(task, loaded, device=device, trust_remote_code=False, **parts)
    except (OSError, ValueError, ImportError) as error:
        raise _cannot_load(model, error) from error


def _without_timm(config: Any) -> dict[str, Any]:
    """Load DETR's ResNet-50 into transformers' own, as timm would bring in torchvision."""
    from transformers import ResNetConfig

    backbone = getattr(getattr(config, "backbone_config", None), "backbone", None)
    if config.model_type != "detr" or backbone != "resnet50" or config.dilation:
        return {}
    names = {}
    for place, (old, new) in enumerate((("conv", "convolution"), ("bn", "normalization"))):
        names[rf"model\.{old}1\."] = f"model.embedder.embedder.{new}."
        for stage, layer in itertools.product(range(4), range(3)):
            theirs, ours = rf"layer{stage + 1}\.(\d+)", rf"encoder.stages.{stage}.layers.\1"
            names[rf"{theirs}\.{old}{layer + 1}\."] = f"{ours}.layer.{layer}.{new}."
            names[rf"{theirs}\.downsample\.{place}\."] = f"{ours}.shortcut.{new}."
    resnet = ResNetConfig.from_dict({"out_indices": [1, 2, 3, 4]})
    return {"backbone_config": resnet, "key_mapping": names}


def _cannot_load(model: str, error: Exception) -> FollowspotError:
    return FollowspotError(f"cannot load the detector {model}: {one_line(error).strip()}")
