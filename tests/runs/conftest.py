import pytest
from stand_in import standing_in, write_clip


@pytest.fixture(scope="session")
def squares(tmp_path_factory):
    """40 frames of a red and a blue square."""
    return write_clip(tmp_path_factory.mktemp("squares") / "squares.mp4")


@pytest.fixture
def stand_in():
    """Runs use the stand-in tracker. Its `tracked` lists the work done."""
    with standing_in() as network:
        yield network
