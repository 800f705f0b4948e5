"""A manifest's own columns, such as `genotype`, kept with the run that they describe."""

import json
from collections.abc import Mapping
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from followspot.errors import FollowspotError
from followspot.runs.storage import files

_Values = dict[str, dict[str, list[str]]]  # by object, or "" for all of them; then by column


class Labels:
    def __init__(self, values: _Values | None = None) -> None:
        self._values = values or {}

    @classmethod
    def of_run(cls, folder: Path) -> "Labels":
        if not (path := folder / files.LABELS).exists():
            return cls()
        try:
            return cls(TypeAdapter(_Values).validate_json(path.read_bytes()))
        except ValidationError:
            raise FollowspotError(f"{path} is damaged: `batch --resume` writes it again") from None

    def add(self, name: str, cells: Mapping[str, str]) -> None:
        for column, cell in cells.items():
            known = self._values.setdefault(name, {}).setdefault(column, [])
            if cell not in known:
                known.append(cell)

    def of(self, name: str) -> dict[str, str]:
        """Where an object's rows differ in a column, all their values are given."""
        own = self._values.get("", {}) | self._values.get(name, {})
        return {column: "; ".join(cells) for column, cells in own.items()}

    def save(self, folder: Path) -> None:
        if not self._values:
            return (folder / files.LABELS).unlink(missing_ok=True)
        with files.replace_atomically(folder / files.LABELS) as partial:
            partial.write_text(json.dumps(self._values, indent=1) + "\n", encoding="utf-8")
