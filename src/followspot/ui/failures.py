"""What the page is told when work fails."""

import logging

from followspot.errors import FORESEEN, one_line


def explain(error: BaseException) -> str:
    """One line for the user. A fault of the program also leaves its traceback in the terminal."""
    if isinstance(error, FORESEEN):
        return one_line(error)
    logging.getLogger(__name__).error("unexpected failure", exc_info=error)
    return f"an unexpected {type(error).__name__}: the terminal has the details"
