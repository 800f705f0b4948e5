"""Scores as tables, and tables as text, CSV and LaTeX."""

import csv
import io
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from natsort import natsorted

from followspot.evaluation.metrics import Measures
from followspot.evaluation.scoring import Score, figures
from followspot.runs.storage.tables import guard_cell

HEADINGS = {
    "auc": "AUC",
    "norm_precision": "Pnorm",
    "precision": "P",
    "ao": "AO",
    "sr50": "SR0.5",
    "sr75": "SR0.75",
    "jf": "J&F",
    "j": "J",
    "f": "F",
    "hidden_when_absent": "Hidden when absent",
    "hidden_when_present": "Hidden when present",
    "found_after_return": "Found after return",
    "fps": "FPS",
}
_LOWER_IS_BETTER = {"hidden_when_present"}
_LATEX = {char: f"\\{char}" for char in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",  # after a row's \\, LaTeX would read these two as its options
    "*": "{*}",
}


@dataclass(frozen=True)
class Figure:
    value: float
    best: bool = False


Cell = str | Figure | None


@dataclass(frozen=True)
class Table:
    name: str  # of its CSV and LaTeX files
    title: str
    headings: list[str]
    rows: list[list[Cell]]

    @property
    def _lines(self) -> list[Sequence[Cell]]:
        return [self.headings, *self.rows]

    def to_text(self) -> str:
        lines = [[show(cell) for cell in row] for row in self._lines]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        return "\n".join(
            "  ".join([line[0].ljust(widths[0]), *map(str.rjust, line[1:], widths[1:])])
            for line in lines
        )

    def to_csv(self) -> str:
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows(map(_csv_cell, row) for row in self._lines)
        return text.getvalue()

    def to_latex(self) -> str:
        """A `tabular` that needs the booktabs package."""
        head, *body = (" & ".join(map(_latex_cell, row)) + r" \\" for row in self._lines)
        begin = rf"\begin{{tabular}}{{l{'r' * (len(self.headings) - 1)}}}"
        lines = [begin, r"\toprule", head, r"\midrule", *body, r"\bottomrule", r"\end{tabular}"]
        return "\n".join(lines) + "\n"


def show(cell: Cell) -> str:
    return f"{cell.value:.2f}" if isinstance(cell, Figure) else "-" if cell is None else cell


def label(score: Score) -> str:
    return f"{score.name} (partial)" if score.partial else score.name


def headline(scores: Sequence[Score]) -> str:
    """The measure that ranks trackers on this data set."""
    return "ao" if scores[0].dataset.name == "got10k" else "auc"


def cautions(scores: Sequence[Score]) -> list[str]:
    """What to know before quoting or comparing these figures."""
    lines = list(scores[0].dataset.notes)
    for score in scores:
        if len(score.sequences) < score.dataset.size:
            count = f"{len(score.sequences)} of {score.dataset.size}"
            lines.append(f"{score.name} is partial: it is scored on {count} sequences")
        lines += [
            f"{score.name} is partial: {name} has {lack}" for name, lack in score.incomplete.items()
        ]
    if not _are_comparable(scores):
        lines.append("these trackers are scored on different sequences, so they are not ranked")
    return lines


def overall_table(scores: Sequence[Score]) -> Table:
    keys = _keys(score.overall for score in scores)
    columns = [_compared([s.overall for s in scores], key, _are_comparable(scores)) for key in keys]
    rows: list[list[Cell]] = [
        [label(score), f"{len(score.sequences)} of {score.dataset.size}", *cells]
        for score, *cells in zip(scores, *columns, strict=True)
    ]
    return Table(
        "overall", "Overall", ["Tracker", "Sequences", *map(HEADINGS.__getitem__, keys)], rows
    )


def sequence_table(scores: Sequence[Score]) -> Table:
    names = natsorted(clip.name for clip in scores[0].dataset.clips)
    return _breakdown("Sequence", names, scores, lambda score: score.sequences, ranked=True)


def attribute_table(scores: Sequence[Score]) -> Table:
    names = list(scores[0].dataset.attributes)
    ranked = _are_comparable(scores)
    return _breakdown("Attribute", names, scores, lambda score: score.attributes, ranked=ranked)


def _breakdown(
    kind: str,
    names: Sequence[str],
    scores: Sequence[Score],
    parts: Callable[[Score], dict[str, Measures]],
    *,
    ranked: bool,
) -> Table:
    """Every measure of one tracker, or the headline measure of several side by side."""
    if len(scores) == 1:
        keys, title = _keys([scores[0].overall]), f"By {kind.lower()}"
        headings = [HEADINGS[key] for key in keys]
        first = f"{kind} (partial)" if scores[0].partial else kind
    else:
        keys, title = [headline(scores)], f"{HEADINGS[headline(scores)]} by {kind.lower()}"
        headings, first = [label(score) for score in scores], kind
    rows: list[list[Cell]] = []
    for name in names:
        measures = [parts(score).get(name, {}) for score in scores]
        if any(measures):
            rows.append([name, *(c for key in keys for c in _compared(measures, key, ranked))])
    return Table(f"{kind.lower()}s", title, [first, *headings], rows)


def _keys(parts: Iterable[Measures]) -> list[str]:
    present = {key for measures in parts for key in figures(measures)}
    return [key for key in HEADINGS if key in present]


def _compared(parts: Sequence[Measures], key: str, ranked: bool) -> list[Cell]:
    values = [figures(measures).get(key) for measures in parts]
    known = {value for value in values if value is not None}
    choose = min if key in _LOWER_IS_BETTER else max
    best = choose(known) if ranked and len(known) > 1 else None
    return [None if value is None else Figure(value, value == best) for value in values]


def _are_comparable(scores: Sequence[Score]) -> bool:
    return len({frozenset(score.sequences) for score in scores}) == 1


def _csv_cell(cell: Cell) -> str:
    return f"{cell.value:.4f}" if isinstance(cell, Figure) else guard_cell(cell or "")


def _latex_cell(cell: Cell) -> str:
    text = show(cell).translate(str.maketrans(_LATEX))
    return rf"\textbf{{{text}}}" if isinstance(cell, Figure) and cell.best else text
