"""What the page is told when work fails."""

import logging

from followspot.errors import FollowspotError


def explain(error: BaseException) -> str:
    """One line for the user. A fault of the program also leaves its traceback in the terminal."""
    if isinstance(error, FollowspotError | OSError):
        return " ".join(str(error).splitlines())
    logging.getLogger(__name__).error("unexpected failure", exc_info=error)
    return f"an unexpected {type(error).__name__}: the terminal has the details"
