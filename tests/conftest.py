from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import settings

from followspot import Settings, load_network
from followspot.media.demo_clip import write_demo_clip
from followspot.media.sources import open_source

settings.register_profile("quick", derandomize=True, max_examples=50, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def shared():
    """The folder of real footage and reference results, which is not part of the project."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not (folder / "footage").is_dir():
        pytest.skip("needs the footage and reference results in ../shared")
    return folder


@pytest.fixture(scope="session")
def network():
    """The real tiny weights, as the default settings run them on a CPU."""
    return load_network(Settings(device="cpu"))


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    """The demo clip: its path, its frames, and the true box on each."""
    path = tmp_path_factory.mktemp("demo") / "clip.mp4"
    boxes = write_demo_clip(path)
    with open_source(path) as source:
        frames = [frame.rgb() for frame in source.frames()]
    return SimpleNamespace(path=path, frames=frames, boxes=boxes)
