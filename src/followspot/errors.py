"""The error that users can act on."""

import importlib
from types import ModuleType


class FollowspotError(Exception):
    """Bad input or a failed resource. The message is one line that names the cause."""


FORESEEN = (FollowspotError, OSError)  # any other error is a fault of the program


def one_line(error: BaseException) -> str:
    text = str(error) if isinstance(error, FORESEEN) else f"{type(error).__name__}: {error}"
    return " ".join(text.splitlines())


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say which extra provides it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise FollowspotError(f"this needs {module}: {install_hint(extra)}") from error


def install_hint(extra: str) -> str:
    return f"run `pip install '.[{extra}]'` in Followspot's folder"
