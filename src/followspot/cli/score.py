"""`followspot score`."""

import argparse
import json
from pathlib import Path

from followspot.evaluation import DATASETS


def add_dataset_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "dataset", type=str.lower, choices=DATASETS, metavar="DATASET", help=", ".join(DATASETS)
    )
    parser.add_argument("root", type=Path, metavar="ROOT", help="the data set's folder")
    parser.add_argument(
        "--sequences",
        action="extend",
        nargs="+",
        metavar="NAME",
        help="only these, by name or pattern; write --sequences=-NAME for a leading dash",
    )


def configure(parser: argparse.ArgumentParser) -> None:
    add_dataset_arguments(parser)
    parser.add_argument(
        "results", type=Path, nargs="+", metavar="RESULTS", help="a folder for each tracker"
    )
    parser.add_argument(
        "--attributes", type=Path, metavar="PATH", help="LaSOT's att folder, or a table of them"
    )
    parser.add_argument("--per-sequence", action="store_true", help="print every sequence too")
    parser.add_argument("--json", action="store_true", help="print everything as JSON, in percent")
    parser.add_argument(
        "--report", type=Path, metavar="DIR", help="write a page with plots, and CSV and LaTeX"
    )
    parser.add_argument("--overwrite", action="store_true", help="replace a report in DIR")


def run(arguments: argparse.Namespace) -> int:
    from followspot.evaluation import tables
    from followspot.evaluation.datasets import open_dataset
    from followspot.evaluation.scoring import score

    dataset = open_dataset(arguments.dataset, arguments.root, attributes=arguments.attributes)
    scores = score(dataset, arguments.results, sequences=arguments.sequences)
    remarks = [f"Note: {caution}." for caution in tables.cautions(scores)]
    if arguments.report:
        from followspot.evaluation.report import write_report

        page = write_report(scores, arguments.report, overwrite=arguments.overwrite)
        remarks.append(f"Report: {page}")
    if arguments.json:
        print(json.dumps([each.to_dict() for each in scores], indent=2))
        return 0
    shown = [tables.overall_table(scores), tables.attribute_table(scores)]
    if arguments.per_sequence:
        shown.append(tables.sequence_table(scores))
    parts = [f"{dataset.title}: {table.title}\n{table.to_text()}" for table in shown if table.rows]
    print("\n\n".join([*parts, "\n".join(remarks)]).rstrip())
    return 0
