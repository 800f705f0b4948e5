import os
import shutil
import time

import onnxruntime
import pytest
from safetensors.numpy import load_file, save_file

from followspot import FollowspotError, Settings, load_network
from followspot.cli.demo import _put_clip
from followspot.media import demo_clip
from followspot.network import graph_cache
from followspot.network.graph_cache import GraphCache

DAY = 24 * 3600


@pytest.fixture
def built():
    """The stages whose templates were filled."""
    return []


@pytest.fixture
def cache(network, built, tmp_path, monkeypatch):
    """A full cache of the test's own."""
    real, fill = GraphCache(network.weights, "int8").folder, graph_cache._fill

    def fill_and_note(template, weights, path):
        built.append(path.stem)
        fill(template, weights, path)

    shutil.copytree(real, tmp_path / real.name)
    monkeypatch.setenv("FOLLOWSPOT_CACHE", str(tmp_path))
    monkeypatch.setattr(graph_cache, "_fill", fill_and_note)
    return GraphCache(network.weights, "int8")


def test_the_templates_follow_the_definition():
    from export_graphs import DIGEST_FILE, definition_digest

    assert DIGEST_FILE.read_text().strip() == definition_digest(), "run `make graphs`"


@pytest.mark.parametrize("fault", ["missing", "narrower", "wider"])
def test_weights_that_do_not_fit_are_refused(cache, network, tmp_path, fault):
    name = "vision_encoder.neck.convs.0.bias"
    tensors = load_file(network.weights.file)
    bias = tensors.pop(name)
    if fault != "missing":
        tensors[name] = bias[1:] if fault == "narrower" else bias.repeat(2)
    save_file(tensors, tmp_path / "model.safetensors")
    shutil.copy(network.weights.folder / "config.json", tmp_path)
    with pytest.raises(FollowspotError, match=r"could not prepare .* for the CPU"):
        load_network(Settings(model=tmp_path, device="cpu"))


def test_a_new_side_needs_no_new_graph(cache, built):
    load_network(Settings(side=192, fine_side=352, device="cpu"))
    assert not built


def test_a_damaged_graph_alone_is_built_again(cache, built):
    whole = cache.path("decode").read_bytes()
    cache.path("decode").write_bytes(whole[:-9000] + bytes(100) + whole[-8900:])
    load_network(Settings(device="cpu"))
    assert (built, cache.path("decode").read_bytes()) == (["decode"], whole)


def test_a_graph_that_fails_to_load_is_kept(cache, built, monkeypatch):
    def fail(*_, **__):
        raise RuntimeError("std::bad_alloc")

    monkeypatch.setattr(onnxruntime, "InferenceSession", fail)
    with pytest.raises(FollowspotError, match="bad_alloc"):
        load_network(Settings(device="cpu"))
    cache.ensure()
    assert not built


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


def test_the_demos_clip_is_drawn_once(tmp_path, monkeypatch):
    monkeypatch.setenv("FOLLOWSPOT_CACHE", str(tmp_path / "cache"))
    drawings = iter([b"first", b"second"])
    monkeypatch.setattr(demo_clip, "write_demo_clip", lambda path: path.write_bytes(next(drawings)))
    for name in "ab":
        _put_clip(tmp_path / name)
        assert (tmp_path / name).read_bytes() == b"first"
