import os
import shutil
import subprocess
import time
from pathlib import Path
from types import SimpleNamespace

import onnxruntime
import pytest

from followspot import FollowspotError, Settings, load_network
from followspot.network import graph_cache
from followspot.network.graph_cache import GraphCache

DAY = 24 * 3600


@pytest.fixture
def exported():
    return []


@pytest.fixture
def cache(network, exported, tmp_path, monkeypatch):
    """A full cache of its own. Its exporter copies the real graphs, which is much quicker."""
    real = GraphCache(network.weights, "int8").folder

    def copy(command, **_):
        for graph in filter(lambda word: word.endswith(".onnx"), command):
            exported.append(Path(graph).stem)
            shutil.copyfile(real / Path(graph).name, graph)
        return subprocess.CompletedProcess(command, 0)

    monkeypatch.setenv("FOLLOWSPOT_CACHE", str(tmp_path))
    monkeypatch.setattr(graph_cache, "subprocess", SimpleNamespace(run=copy))
    cache = GraphCache(network.weights, "int8")
    cache.ensure()
    exported.clear()
    return cache


def test_a_new_side_needs_no_export(cache, exported):
    load_network(Settings(side=192, fine_side=352, device="cpu"))
    assert not exported


def test_a_damaged_graph_alone_is_built_again(cache, exported):
    whole = cache.path("decode").read_bytes()
    cache.path("decode").write_bytes(whole[:-9000] + bytes(100) + whole[-8900:])
    load_network(Settings(device="cpu"))
    assert (exported, cache.path("decode").read_bytes()) == (["decode"], whole)


def test_a_graph_that_fails_to_load_is_kept(cache, exported, monkeypatch):
    def fail(*_, **__):
        raise RuntimeError("std::bad_alloc")

    monkeypatch.setattr(onnxruntime, "InferenceSession", fail)
    with pytest.raises(FollowspotError, match="bad_alloc"):
        load_network(Settings(device="cpu"))
    cache.ensure()
    assert not exported


def test_only_graphs_unused_for_a_month_are_removed(cache, tmp_path):
    def folder(name, written, read):
        (graph := tmp_path / name / "encode-224.onnx").parent.mkdir()
        graph.touch()
        for path in (graph, graph.parent):
            os.utime(path, (time.time() - read * DAY, time.time() - written * DAY))
        return graph.parent

    kept = {
        cache.folder,
        folder(f"tiny-int8-{'1' * 16}", written=20, read=20),
        folder(f"tiny-int8-{'2' * 16}", written=400, read=2),
        folder("my-own-models", written=400, read=400),
    }
    folder(f"base-plus-float32-{'3' * 16}", written=400, read=40)
    os.utime(cache.folder, (0, 0))
    cache.ensure()
    assert set(tmp_path.iterdir()) == kept
