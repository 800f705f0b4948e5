import json
from typing import NamedTuple

import pytest
from stand_in import standing_in

from followspot.cli.main import main


class Said(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def network():
    with standing_in() as stand_in:
        yield stand_in


@pytest.fixture
def cli(capsys):
    def run(*words):
        return Said(main([str(word) for word in words]), *capsys.readouterr())

    return run


@pytest.fixture
def root(tmp_path):
    return tmp_path / "data"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "results"


@pytest.fixture
def scored(cli, root, out):
    """The JSON score of `out` on a data set at `root`."""

    def run(dataset, *options):
        said = cli("score", dataset, root, out, "--json", *options)
        assert said.status == 0, said.err
        (score,) = json.loads(said.out)
        return score

    return run


@pytest.fixture
def bench(cli, root, out, network):
    """Run the stand-in over a data set at `root`, into `out`."""
    return lambda dataset, *options: cli("benchmark", dataset, root, "--out", out, *options)
