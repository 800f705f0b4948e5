"""A benchmark's report: one self-contained HTML page, and its tables as CSV and LaTeX."""

import base64
from collections.abc import Sequence
from html import escape
from importlib import resources
from pathlib import Path

from followspot.errors import FollowspotError
from followspot.evaluation import tables
from followspot.evaluation.charts import Chart, curve_charts, radar_chart
from followspot.evaluation.scoring import Score
from followspot.evaluation.tables import Cell, Figure, Table
from followspot.runs.storage.files import replace_atomically

PAGE = "index.html"
_MEANINGS = {
    "auc": "area under the success curve",
    "norm_precision": "frames whose centre is within 0.2 of the object's size",
    "precision": "frames whose centre is within 20 pixels",
    "ao": "mean overlap",
    "sr50": "frames with an overlap above 0.5",
    "sr75": "frames with an overlap above 0.75",
    "jf": "mean of J and F",
    "j": "overlap of the masks",
    "f": "agreement of the masks' outlines",
    "hidden_when_absent": "absent frames reported hidden",
    "hidden_when_present": "visible frames reported hidden; lower is better",
    "found_after_return": "frames with an overlap above 0.5, from five frames after a return",
    "fps": "frames a second, by the tracker's own record",
}
_TRACKINGNET_MEANINGS = {
    "norm_precision": "area under the normalised precision curve",
    "precision": "area under the precision curve",
}


def write_report(scores: Sequence[Score], folder: str | Path, *, overwrite: bool = False) -> Path:
    """Returns the page's path."""
    folder = Path(folder).expanduser()
    overall = tables.overall_table(scores)
    attributes, sequences = tables.attribute_table(scores), tables.sequence_table(scores)
    files: dict[str, str | None] = {}
    for table in (overall, attributes, sequences):
        files[f"{table.name}.csv"] = table.to_csv() if table.rows else None
        files[f"{table.name}.tex"] = table.to_latex() if table.rows else None
    if not overwrite and (taken := [name for name in (PAGE, *files) if (folder / name).exists()]):
        raise FollowspotError(f"{folder / taken[0]} exists: choose another folder, or --overwrite")
    files[PAGE] = _page(scores, overall, attributes, sequences)
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        if text is None:  # so that no table of an earlier report stays
            (folder / name).unlink(missing_ok=True)
            continue
        with replace_atomically(folder / name) as temporary:
            temporary.write_text(text, encoding="utf-8")
    return folder / PAGE


def _page(scores: Sequence[Score], overall: Table, attributes: Table, sequences: Table) -> str:
    title = escape(f"Results on {scores[0].dataset.title}")
    style = resources.files(__package__).joinpath("report.css").read_text(encoding="utf-8")
    cautions = "".join(f"<li>{escape(line)}</li>" for line in tables.cautions(scores))
    radar = radar_chart(scores)
    return f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
<style>{style}</style>
<main>
<h1>{title}</h1>
<p class="quiet">Figures are in percent, apart from FPS. The best of each is bold.</p>
{f'<ul class="cautions">{cautions}</ul>' if cautions else ""}
{_section(overall, _glossary(scores, overall))}
<section class="charts">{"".join(map(_image, curve_charts(scores)))}</section>
{_section(attributes, _image(radar) if radar else "")}
{_section(sequences, "")}
</main>
</html>
"""


def _section(table: Table, beside: str) -> str:
    if not table.rows:
        return ""
    head = "".join(f'<th scope="col">{escape(heading)}</th>' for heading in table.headings)
    body = "\n".join(
        f'<tr><th scope="row">{_cell(name)}</th>'
        + "".join(f"<td>{_cell(cell)}</td>" for cell in cells)
        + "</tr>"
        for name, *cells in table.rows
    )
    return f"""<section id="{table.name}">
<header><h2>{escape(table.title)}</h2>
<a href="{table.name}.csv">CSV</a> <a href="{table.name}.tex">LaTeX</a></header>
<div class="pair"><div class="table"><table>
<thead><tr>{head}</tr></thead>
<tbody>{body}</tbody>
</table></div>{beside}</div>
</section>"""


def _cell(cell: Cell) -> str:
    text = escape(tables.show(cell))
    return f"<b>{text}</b>" if isinstance(cell, Figure) and cell.best else text


def _glossary(scores: Sequence[Score], overall: Table) -> str:
    meanings = _MEANINGS | (
        _TRACKINGNET_MEANINGS if scores[0].dataset.name == "trackingnet" else {}
    )
    entries = (
        f"<b>{escape(heading)}</b>: {escape(meanings[key])}."
        for key, heading in tables.HEADINGS.items()
        if heading in overall.headings
    )
    return f'<p class="quiet glossary">{" ".join(entries)}</p>'


def _image(chart: Chart) -> str:
    data = base64.b64encode(chart.svg).decode("ascii")
    return f'<img alt="{escape(chart.title)} plot" src="data:image/svg+xml;base64,{data}">'
