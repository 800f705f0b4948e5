"""Each layout and each of its quirks, from `benchmark` to `score`."""

import shutil
import zipfile
from fractions import Fraction

import miniatures as mini
import numpy as np
import pytest
from miniatures import PERFECT, square, write, write_rows
from PIL import Image

from followspot.evaluation.annotations import read_boxes
from followspot.media.encoding import VideoWriter
from followspot.media.frames import Frame


def by_sequence(score, figure="auc"):
    return {name: figures[figure] for name, figures in score["sequences"].items()}


def test_lasot(root, out, bench, scored):
    mini.lasot(root / "cat" / "cat-1")
    mini.lasot(root / "cat" / "cat-2")  # a training sequence
    mini.lasot(root / "monkey-17")  # no class level
    # Absent frames: one keeps its box, and the others have either kind of empty one.
    empty = {4: (0, 0, 0, 0), 5: (1, 1, 0, 0)}
    mini.lasot(root / "dog" / "dog-1", 10, occluded=(3, 4), out_of_view=(5,), rows=empty)
    mini.lasot(root / "tiger" / "tiger-6", 10, rows={7: (30, 20, -1, 20)})
    write(root / "testing_set.txt", "cat-1\r\ndog-1\r\nmonkey-17\r\ntiger-6\r\n")
    assert bench("lasot").status == 0
    assert not (out / "cat-2.txt").exists()
    assert read_boxes(out / "dog-1.txt")[1:5].tolist() == [list(square(2, 1))] * 4
    with (out / "monkey-17.txt").open("a") as surplus:
        surplus.write("1,1,5,5\n")
    score = scored("lasot")
    shares = {"cat-1": 1, "dog-1": 0.7, "monkey-17": 1, "tiger-6": 0.9}
    assert by_sequence(score) == pytest.approx({n: PERFECT * s for n, s in shares.items()})
    assert list(by_sequence(score, "norm_precision").values()) == pytest.approx([100, 70, 100, 100])
    assert score["precision"] == pytest.approx(90)
    assert not score["partial"]


def test_lasot_copy_that_lacks_a_listed_sequence(root, bench, scored):
    mini.lasot(root / "cat" / "cat-1")
    write(root / "testing_set.txt", "cat-1\ndog-1\n")
    said = bench("lasot")
    assert said.status == 1
    assert "dog-1: it is listed, but its folder is missing" in said.err
    assert bench("lasot", "--sequences", "cat-1").status == 0
    score = scored("lasot")
    assert (score["partial"], score["missing"]) == (True, ["dog-1"])


def test_lasot_toolkit_annotations_and_attributes(root, out, scored):
    for name, absent, flags in (("cat-1", 0, "1,1" + ",0" * 12), ("dog-1", 1, "0,1" + ",0" * 12)):
        write_rows(root / "annos" / f"{name}.txt", [square(0), square(1)])
        write(root / "annos" / "absent" / f"{name}.txt", f"0\n{absent}\n")
        write(root / "annos" / "att" / f"{name}.txt", flags)
        write_rows(out / f"{name}.txt", [square(0), square(1)])
    score = scored("lasot")
    assert {name: part["precision"] for name, part in score["attributes"].items()} == {
        "IV": 100,
        "POC": 75,
    }
    assert (score["partial"], score["scored"], score["expected"]) == (True, 2, 280)


def test_lasot_with_training_sequences_needs_its_list(root, bench):
    for number in range(281):
        (root / "cat" / f"cat-{number}" / "img").mkdir(parents=True)
    said = bench("lasot")
    assert said.status == 1
    assert "testing_set.txt" in said.err


def test_lasot_extension(root, out, bench, scored):
    mini.lasot(root / "atv" / "atv-1", 10, occluded=(3, 4))
    mini.lasot(root / "misc" / "misc-10", 10, rows={5: (0, 0, 96, 64)})  # x = y = 0 is valid
    mini.lasot(root / "cat" / "cat-1")
    write(root / "testing_set.txt", "cat-1\n")  # LaSOT's own, in the same folder
    assert bench("lasot-ext").status == 0
    score = scored("lasot-ext")
    assert by_sequence(score, "precision") == {"atv-1": 80, "misc-10": 100}
    assert score["sequences"]["atv-1"]["norm_precision"] == 100
    write_rows(out / "misc-10.txt", [square(1, 1)])
    assert scored("lasot-ext")["incomplete"] == {"misc-10": "1 rows for 10 frames"}


def test_got10k(root, out, bench, scored):
    val = mini.got10k(root, "val", covered=(3,))
    test = mini.got10k(root, "test", covered=(3,))
    mini.got10k(root, "train")
    write(root / "val" / val[0] / "00000005.jpg", mini.jpeg(5, size=(120, 80)))
    assert "once every test sequence" in bench("got10k", "--sequences", test[0]).out
    assert not (out / "submission.zip").exists()
    assert "3 tracked, 1 finished before" in bench("got10k").out
    score = scored("got10k")
    assert (score["ao"], score["sr50"], score["sr75"], score["partial"]) == (100, 100, 100, False)
    with zipfile.ZipFile(out / "submission.zip") as archive:
        files = [f"{name}/{name}_{end}.txt" for name in test for end in ("001", "time")]
        assert archive.namelist() == files
        boxes = np.loadtxt(archive.open(files[0]), delimiter=",")
        assert boxes.tolist() == [list(square(n, 1)) for n in (1, 2, 2, 4, 5, 6)]
        assert np.loadtxt(archive.open(files[1])).shape == (6,)
    write_rows(out / val[0] / f"{val[0]}_002.txt", [(0, 0, 0, 0)] * 6)  # repetitions are pooled
    assert scored("got10k")["ao"] == pytest.approx(200 / 3)


def test_got10k_from_one_sets_folder(root, out, cli, network):
    mini.got10k(root, "test", count=1)
    assert "Upload" in cli("benchmark", "got10k", root / "test", "--out", out).out
    said = cli("score", "got10k", root / "test", out)
    assert said.status == 1
    assert "only its server" in said.err


def test_trackingnet_test_set(root, out, bench):
    mini.trackingnet(root / "TEST", "-dash_0", zipped=True, hidden=(11,))
    mini.trackingnet(root / "TEST", "plain_0", hidden=(11,))
    mini.write_images(root / "TEST" / "frames" / "unlisted_0", range(3), 1)
    assert bench("trackingnet", "--sequences=-dash_0").status == 0
    assert bench("trackingnet").status == 0
    with zipfile.ZipFile(out / "submission.zip") as archive:
        assert archive.namelist() == ["-dash_0.txt", "plain_0.txt"]
        for name in archive.namelist():
            boxes = np.loadtxt(archive.open(name), delimiter=",")
            assert boxes.tolist() == [list(square(n)) for n in (*range(11), 10)]


def test_trackingnet_with_missing_or_damaged_frames_makes_no_zip(root, out, bench):
    for name in ("gap_0", "good_0"):
        mini.trackingnet(root / "TEST", name)
    mini.trackingnet(root / "TEST", "cut_0", zipped=True)
    (root / "TEST" / "frames" / "gap_0" / "7.jpg").unlink()
    write(root / "TEST" / "zips" / "cut_0.zip", b"PK")
    said = bench("trackingnet")
    assert "gap_0: image 7 is missing" in said.err
    assert "cut_0.zip is damaged" in said.err
    assert (out / "good_0.txt").exists()
    assert not (out / "submission.zip").exists()


def test_trackingnet_training_chunk_is_scored_here(root, bench, scored):
    mini.trackingnet(root, "clip_0", annotated=12)
    assert bench("trackingnet").status == 0
    assert scored("trackingnet")["auc"] == pytest.approx(100)


def test_nfs(root, out, bench, scored):
    mini.nfs(root, "plain", images=10, rows=10)
    mini.nfs(root, "at_240", images=10, rows=78, stride=8)
    mini.nfs(root, "spare_image", images=11, rows=80, stride=8)
    mini.nfs(root, "spare_row", images=10, rows=81, stride=8)
    for twin in ("dog", "dog_2"):
        mini.nfs(root, twin, images=10, rows=10)
    mini.nfs(root, "misfit", images=10, rows=14)
    mini.nfs(root, "only_240", images=10, rows=10)
    shutil.rmtree(root / "only_240" / "30")
    said = bench("nfs")
    assert "misfit: misfit.txt has 14 rows for 10 frames" in said.err
    assert "only_240: its frames are missing" in said.err
    assert "6 tracked, 0 finished before, 2 failed" in said.out
    assert {len(read_boxes(path)) for path in out.glob("*.txt")} == {10}
    with_images = scored("nfs")
    assert (with_images["auc"], with_images["scored"]) == (pytest.approx(PERFECT), 6)
    for image in root.rglob("*.jpg"):
        image.unlink()
    assert scored("nfs") == with_images


def test_nfs_repack(root, out, bench, scored):
    mini.write_images(root / "sequences" / "dog_2", range(1, 7), 5)
    write_rows(root / "anno" / "nfs_dog_2.txt", map(square, range(1, 7)), "\t")
    assert bench("nfs").status == 0
    (out / "dog_2.txt").rename(out / "nfs_dog_2.txt")
    assert scored("nfs")["auc"] == pytest.approx(PERFECT)


def test_otb_ranges(root, out, bench, scored):
    layouts = {
        "David": (range(1, 771), range(300, 771)),
        "Diving": (range(1, 232), range(1, 216)),
        "Football1": (range(1, 82), range(1, 75)),
        "Freeman3": (range(1, 475), range(1, 461)),
        "Freeman4": (range(1, 298), range(1, 284)),
        "BlurCar1": (range(247, 989),) * 2,
        "BlurCar3": (range(3, 360),) * 2,
        "BlurCar4": (range(18, 398),) * 2,
    }
    for name, (images, annotated) in layouts.items():
        mini.otb(root / name, images, annotated, separator="\t")
    mixed = root / "BlurCar1" / "groundtruth_rect.txt"
    write(mixed, mixed.read_text().replace("\t", ",", 30).replace("\t", " ", 30))
    assert bench("otb").status == 0
    assert by_sequence(scored("otb")) == pytest.approx(dict.fromkeys(layouts, PERFECT))
    for name, (_, annotated) in layouts.items():
        assert len(read_boxes(out / f"{name}.txt")) == len(annotated)


def test_otb_boxes_that_are_empty_or_leave_the_image(root, bench, scored):
    mini.otb(root / "Board", range(1, 699), digits=5)
    rows = [square(n, 1) for n in range(1, 697)]
    write_rows(root / "Board" / "groundtruth_rect.txt", [*rows, (-400, 5, 20, 20), (0, 0, 0, 0)])
    assert bench("otb").status == 0
    score = scored("otb")
    assert score["auc"] == pytest.approx(PERFECT * 696 / 698)
    assert score["norm_precision"] == pytest.approx(100 * 697 / 698)


def test_otb_tiger_from_its_sixth_frame_or_its_first(root, out, bench, scored):
    mini.otb(root / "Tiger1", range(1, 355))
    assert bench("otb").status == 0
    assert len(read_boxes(out / "Tiger1.txt")) == 349
    assert scored("otb")["auc"] == pytest.approx(PERFECT)
    write_rows(out / "Tiger1.txt", [square(n, 1) for n in range(1, 355)])
    assert scored("otb")["auc"] == pytest.approx(PERFECT)


@pytest.mark.parametrize("joint", "-_.")
def test_otb_targets_result_names_and_attributes(root, out, bench, scored, joint):
    for name in ("Jogging", "Skating2", "Human4"):
        for target in (1, 2):
            mini.otb(root / name, range(1, 7), file=f"groundtruth_rect.{target}.txt")
    write(root / "Human4" / "groundtruth_rect.1.txt", "\r\n")
    write(root / "attributes.txt", "Jogging: OCC, DEF\nhuman4\tocc\nSkating2-2 SV\n")
    assert bench("otb").status == 0
    names = ["Human4", "Jogging-1", "Jogging-2", "Skating2-1", "Skating2-2"]
    assert sorted(path.stem for path in out.glob("*.txt")) == names
    for name in names:
        theirs = name.replace("Human4", "Human4-2").replace("-", joint)
        (out / f"{name}.txt").rename(out / f"{theirs}.txt")
    score = scored("otb")
    assert by_sequence(score) == pytest.approx(dict.fromkeys(names, PERFECT))
    assert list(score["attributes"]) == ["DEF", "OCC", "SV"]
    assert score["notes"] == ["attributes.txt covers only 4 of 5 sequences"]


def test_folder_of_videos_and_frames_with_absence(root, out, bench, scored):
    mini.own(root / "frames", 16, hidden=(3, 4))
    mini.own(root / "flat one", place=".")
    write_rows(root / "video" / "groundtruth.txt", map(square, range(6)))
    video = VideoWriter(root / "video" / "Clip.MP4", Fraction(20), {"qp": "1"})
    for n in range(6):
        video.add_planes(Frame(n, n / 20, mini.SIZE, mini.picture(n)).yuv(), n / 20)
    video.close()
    write(root / "notes" / "readme.txt", "not a sequence")
    assert bench("folder").status == 0
    assert read_boxes(out / "frames.txt")[3].tolist() == [0, 0, 0, 0]
    confidence = np.loadtxt(out / "confidence" / "frames_confidence.txt")
    assert (confidence < 0.5).nonzero()[0].tolist() == [3, 4]
    assert (np.loadtxt(out / "times" / "frames_time.txt") > 0).sum() == 16
    score = scored("folder")
    assert by_sequence(score, "precision") == {"flat one": 100, "frames": 87.5, "video": 100}
    assert (score["hidden_when_absent"], score["found_after_return"]) == (100, 100)
    assert (score["hidden_when_present"], score["partial"]) == (0, False)


@pytest.mark.parametrize("annotated", [range(6), (0, 2, 3, 5)])
def test_folder_with_masks(root, out, bench, scored, annotated):
    for name in ("a", "b"):
        mini.own(root / name, hidden=(3,))
        (root / name / "masks").mkdir()
        for n in annotated:
            red = mini.picture(n, hidden=n == 3)[..., 0] > 200
            Image.fromarray(red).save(root / name / "masks" / f"{n:05}.png")
    assert bench("folder").status == 0
    score = scored("folder")
    assert (score["j"], score["f"], score["jf"]) == (100, 100, 100)
    Image.new("L", mini.SIZE).save(out / "masks" / "a" / "00002.png")
    assert scored("folder")["sequences"]["a"]["j"] == 100 - 100 / (len(annotated) - 2)
    shutil.rmtree(out / "masks" / "b")
    assert scored("folder")["incomplete"] == {"b": "no masks"}
    assert "1 tracked, 1 finished before" in bench("folder").out
