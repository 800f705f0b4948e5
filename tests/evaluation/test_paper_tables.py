"""The commands that the manual gives for the papers' tables."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

from followspot.cli.main import build_parser
from followspot.cli.options import settings_from

MANUAL = Path(__file__).parents[2] / "docs" / "benchmarks.md"


@pytest.mark.skipif(not shutil.which("bash"), reason="needs Bash")
def test_every_table_has_valid_commands_that_score_what_they_ran():
    blocks = re.findall(r"```bash\n(.*?)```", MANUAL.read_text(encoding="utf-8"), re.DOTALL)
    script = "\n".join(['followspot() { echo "$@"; }', *blocks])
    echoed = subprocess.run(["bash", "-ec", script], check=True, capture_output=True, text=True)
    parsers = {command: build_parser(command) for command in ("benchmark", "score")}
    runs, tables = {}, set()
    for words in map(str.split, echoed.stdout.splitlines()):
        arguments = parsers[words[0]].parse_args(words)
        if words[0] == "benchmark":
            run = (arguments.dataset, settings_from(arguments))
            assert runs.setdefault(arguments.out, run) == run
        else:
            assert {runs[folder][0] for folder in arguments.results} == {arguments.dataset}
            tables.add(arguments.report.name.removesuffix(f"-{arguments.dataset}"))
    assert tables == {f"samurai-{n}" for n in range(1, 7)} | {
        f"samite-{n}" for n in range(1, 11) if n != 4
    }
