"""An object's state as bytes: arrays in safetensors, their structure in JSON, and no code."""

import json
from collections import deque
from collections.abc import Iterator
from typing import Any

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load, save

from followspot.errors import FollowspotError
from followspot.geometry import Box, Window
from followspot.masks import Mask
from followspot.methods.base import State
from followspot.settings import Settings

_TUPLES: dict[str, Any] = {"Box": Box._make, "Window": Window._make, "tuple": tuple, "list": list}


def to_bytes(state: State) -> bytes:
    arrays: dict[str, np.ndarray] = {}
    seen: dict[int, int] = {}  # a memory may stand in several lists

    def encode(value: Any) -> Any:
        if hasattr(value, "__array__"):
            arrays[name := str(len(arrays))] = np.array(value, order="C")
            return ["scalar" if isinstance(value, np.generic) else "array", name]
        if value is None or isinstance(value, bool | int | float | str):
            return value
        if isinstance(value, Settings):
            return ["settings"]
        if isinstance(value, Mask):
            return ["mask", encode([value.crop, value.x, value.y, value.frame_size])]
        if isinstance(value, State):
            if id(value) in seen:
                return ["again", seen[id(value)]]
            seen[id(value)] = len(seen)
            return ["state", _name(type(value)), encode(vars(value))]
        if isinstance(value, dict):
            return ["dict", [encode(item) for item in value.items()]]
        if isinstance(value, deque):
            return ["deque", [encode(item) for item in value], value.maxlen]
        if type(value).__name__ in _TUPLES:
            return [type(value).__name__, [encode(item) for item in value]]
        raise TypeError(f"a policy's state cannot hold a {type(value).__name__}")

    structure = json.dumps(encode(state)).encode()
    return save(arrays | {"structure": np.frombuffer(structure, np.uint8)})


def from_bytes(data: bytes, settings: Settings) -> Any:
    classes = {_name(kind): kind for kind in _descendants(State)}
    states: list[State] = []

    def decode(node: Any) -> Any:
        match node:
            case ["array", name]:
                return arrays[name]
            case ["scalar", name]:
                return arrays[name][()]
            case ["settings"]:
                return settings
            case ["mask", parts]:
                return Mask(*decode(parts))
            case ["again", number]:
                return states[number]
            case ["state", name, attributes]:
                state: State = object.__new__(classes[name])
                states.append(state)
                vars(state).update(decode(attributes))
                return state
            case ["dict", items]:
                return dict(map(decode, items))
            case ["deque", items, length]:
                return deque(map(decode, items), length)
            case [kind, items]:
                return _TUPLES[kind](map(decode, items))
        return node

    try:
        arrays = load(data)
        return decode(json.loads(arrays["structure"].tobytes()))
    except (SafetensorError, LookupError, ValueError) as error:
        raise FollowspotError(f"the saved tracker state cannot be read ({error})") from error


def _name(kind: type) -> str:
    return f"{kind.__module__}.{kind.__qualname__}"


def _descendants(kind: type[State]) -> Iterator[type[State]]:
    for child in kind.__subclasses__():
        yield child
        yield from _descendants(child)
