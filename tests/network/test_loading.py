import json
import os
import subprocess
import sys

import numpy as np
import pytest
from huggingface_hub import constants
from safetensors.numpy import save_file

from followspot import FollowspotError, Settings, load_network
from followspot.network import devices
from followspot.network.weights import FILES, find_weights, same_weights


def run_python(*words, **environment):
    command = [sys.executable, *map(str, words)]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)


def test_a_first_start_needs_neither_the_hub_nor_torch(network, tmp_path):
    script = (
        "import os, sys, followspot as f; f.load_network(f.Settings(device='cpu'));"
        "print({'torch', 'transformers', 'onnx'} & set(sys.modules),"
        "os.environ['ORT_DISABLE_TELEMETRY'])"
    )
    done = run_python("-c", script, HF_HUB_OFFLINE="1", FOLLOWSPOT_CACHE=str(tmp_path))
    assert (done.stdout, done.stderr) == ("set() 1\n", "")


@pytest.fixture
def without_torch(monkeypatch):
    monkeypatch.setitem(sys.modules, "followspot.network.stages.assembly", None)
    devices._suggest_torch.cache_clear()


@pytest.mark.parametrize("setting", ["device=cuda", "device=mps", "precision=bfloat16"])
def test_what_needs_torch_says_what_to_install(without_torch, setting):
    with pytest.raises(FollowspotError, match=r"needs torch.*pip install '\.\[gpu\]'"):
        load_network(Settings(device="cpu").with_assignments([setting]))


def test_a_gpu_that_goes_unused_is_mentioned_once(without_torch, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(devices, "_LINUX_GPU_NODES", (str(tmp_path),))
    assert (devices.choose_device("cpu"), capsys.readouterr().err) == ("cpu", "")
    assert [devices.choose_device("auto") for _ in range(2)] == ["cpu", "cpu"]
    (line,) = capsys.readouterr().err.splitlines()
    assert "pip install '.[gpu]'" in line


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


def test_an_encoder_of_another_layout_is_refused(network, tmp_path):
    config = json.loads((network.weights.folder / "config.json").read_bytes())
    config["vision_config"]["backbone_config"]["global_attention_blocks"] = [4, 7, 9]
    (tmp_path / "config.json").write_text(json.dumps(config))
    (tmp_path / "model.safetensors").symlink_to(network.weights.file)
    with pytest.raises(FollowspotError, match=r"is not a SAM 2\.1 video model"):
        find_weights(str(tmp_path))


def test_a_missing_device_is_refused():
    with pytest.raises(FollowspotError, match="cuda:99 is not available"):
        load_network(Settings(device="cuda:99"))


@pytest.fixture
def hub(network, tmp_path, monkeypatch):
    """An empty cache of the hub, with no connection, and a way to put a commit into it."""
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    model = tmp_path / "models--facebook--sam2.1-hiera-tiny"

    def add(commit, retrained=False):
        folder = model / "snapshots" / commit
        folder.mkdir(parents=True)
        for name in FILES:
            (folder / name).symlink_to(network.weights.folder / name)
        if retrained:
            (folder / "model.safetensors").unlink()
            tensors = {"occlusion_spatial_embedding_parameter": np.ones(1, np.float32)}
            save_file(tensors, folder / "model.safetensors")
        (model / "refs").mkdir(exist_ok=True)
        (model / "refs" / "main").write_text(commit)
        return network.describe() | {"revision": commit}

    return add


def test_an_edit_to_the_hubs_readme_changes_nothing(network, hub):
    stored = hub("a" * 40)
    assert find_weights("tiny").revision == network.weights.revision
    assert same_weights(stored, network.describe())


def test_new_weights_on_the_hub_are_neither_taken_nor_mistaken(network, hub):
    hub(network.weights.revision)
    stored = hub("b" * 40, retrained=True)
    assert find_weights("tiny").sha256 == network.weights.sha256
    assert not same_weights(stored, network.describe())


def test_a_commit_that_cannot_be_checked_is_named(network, hub):
    with pytest.raises(FollowspotError, match="at ccccccc"):
        same_weights(network.describe() | {"revision": "c" * 40}, network.describe())


def test_a_damaged_download_is_refused(network, hub):
    hub(network.weights.revision, retrained=True)
    with pytest.raises(FollowspotError, match="is damaged: delete it"):
        find_weights("tiny")


def test_a_run_of_the_last_release_accepts_the_same_weights_by_name_or_in_a_folder(network):
    stored = {"name": network.weights.name, "revision": "de431c4043854a71d8101e17995dfe596bf101a5"}
    copy = find_weights(str(network.weights.folder))
    assert same_weights(stored, network.describe())
    assert same_weights(stored, {"name": copy.name, "revision": copy.revision})
    assert not same_weights(stored, {"name": copy.name, "revision": "0" * 64})
