"""A quick gate on real footage."""

from followspot.evaluation.benchmark import benchmark
from followspot.evaluation.datasets import open_dataset
from followspot.evaluation.scoring import score


def scores(shared, group, out, sequences):
    dataset = open_dataset("folder", shared / "footage" / group)
    benchmark(dataset, out, sequences=sequences)
    return score(dataset, [out])[0].to_dict()


def test_hard_moments_are_tracked(shared, tmp_path):
    figures = scores(
        shared, "short", tmp_path, ["Bolt", "DragonBaby", "Girl2", "libby", "truck4_1"]
    )
    assert figures["auc"] > 69
    assert min(each["auc"] for each in figures["sequences"].values()) > 45


def test_cutaways_are_reported_and_recovered_from(shared, tmp_path):
    figures = scores(shared, "cutaway", tmp_path, ["person12_1", "wakeboard7"])
    assert figures["hidden_when_absent"] >= 90
    assert figures["found_after_return"] >= 90
