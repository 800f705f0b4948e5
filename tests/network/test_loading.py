import json
import os
import subprocess
import sys

import pytest

from followspot import FollowspotError, Settings, load_network
from followspot.network.graph_cache import GraphCache
from followspot.network.weights import FILES, find_weights


def run_python(*words, **environment):
    command = [sys.executable, *map(str, words)]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)


def test_a_second_start_needs_neither_the_hub_nor_transformers(network):
    script = (
        "import os, sys, followspot as f; f.load_network(f.Settings(device='cpu'));"
        "print('transformers' in sys.modules, os.environ['ORT_DISABLE_TELEMETRY'])"
    )
    assert run_python("-c", script, HF_HUB_OFFLINE="1").stdout == "False 1\n"


def test_a_failed_download_is_one_line_and_leaves_no_folder(demo, tmp_path):
    done = run_python(
        *("-m", "followspot", "track", demo.path, "--box", "1,1,9,9", "--out", tmp_path / "out"),
        HF_HUB_OFFLINE="1",
        HF_HUB_CACHE=str(tmp_path / "hub"),
    )
    assert done.returncode == 1
    assert done.stderr.startswith("followspot: could not download facebook/sam2.1-hiera-tiny")
    assert done.stderr.count("\n") == 1
    assert not (tmp_path / "out").exists()


def test_weights_load_from_a_folder(network, tmp_path):
    for name in FILES:
        (tmp_path / name).symlink_to(network.weights.folder / name)
    weights = find_weights(str(tmp_path))
    assert (weights.name, weights.size, len(weights.revision)) == (str(tmp_path), "tiny", 64)


@pytest.mark.parametrize("config", [None, "{", json.dumps({"model_type": "bert"})])
def test_a_folder_of_something_else_is_refused(tmp_path, config):
    if config:
        (tmp_path / "config.json").write_text(config)
    with pytest.raises(FollowspotError, match=r"is not a SAM 2\.1 video model"):
        load_network(Settings(model=tmp_path))


def test_a_missing_device_is_refused():
    with pytest.raises(FollowspotError, match="cuda:99 is not available"):
        load_network(Settings(device="cuda:99"))


def test_a_damaged_graph_is_removed_so_that_it_is_built_again(network, tmp_path, monkeypatch):
    monkeypatch.setenv("FOLLOWSPOT_CACHE", str(tmp_path))
    cache = GraphCache(network.weights, "int8")
    cache.path("encode", 224).parent.mkdir()
    for stage in ("encode", "attend", "decode", "memorise"):
        cache.path(stage, 224).write_bytes(b"cut short")
    with pytest.raises(FollowspotError, match="damaged"):
        load_network(Settings(fine_side=224, prompt_side=224, device="cpu"))
    assert not any(cache.path("encode", 224).parent.glob("*.onnx"))
