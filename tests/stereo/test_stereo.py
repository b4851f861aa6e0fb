import json
import re
import subprocess
import sys

import cv2
import numpy as np
import pytest

from surefoot_apps.files.study_file import read_study_file
from surefoot_apps.stereo.__main__ import main
from surefoot_apps.stereo.matcher import Settings, bad_pixels, fill_holes, match
from surefoot_apps.stereo.scene import Scene, motorcycle
from surefoot_apps.stereo.tuning import STUDY_FILE

NAN = np.nan


@pytest.fixture
def stereo(monkeypatch, capsys):
    """Runs the program in this process, and returns its exit code and all that it printed."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["stereo", *map(str, arguments)])
        try:
            main()
        except SystemExit as ending:
            return ending.code, capsys.readouterr().err
        return 0, capsys.readouterr().out

    return run


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    """A part of the motorcycle pair as a user's own files, with the truth in 16 bits times 256."""
    folder, scene, part = tmp_path_factory.mktemp("my {pair}") / "{mode} x", motorcycle(), np.s_[100:300, :400]
    folder.mkdir()
    images = {
        "left": scene.left[..., ::-1],
        "right": scene.right[..., ::-1],
        "truth": (np.nan_to_num(scene.truth) * 256).astype(np.uint16),
    }
    for name, image in images.items():
        cv2.imwrite(str(folder / f"{name}.png"), image[part])
    return [folder / f"{name}.png" for name in images]


def test_a_known_shift_is_found_in_every_column_that_both_cameras_see():
    texture = np.random.default_rng(0).integers(256, size=(40, 107, 3), dtype=np.uint8)
    scene = Scene(texture[:, :100], texture[:, 7:], np.full((40, 100), 7.0))
    assert bad_pixels(match(scene, Settings())[:, 7:], scene.truth[:, 7:]) == 0


def test_holes_take_the_farther_neighbour():
    disparity = np.array([[-1.0, 9, -1, -1, 4, -1], [-1, -1, -1, -1, -1, -1]])
    np.testing.assert_array_equal(fill_holes(disparity, disparity < 0), [[9, 9, 4, 4, 4, 4], [NAN] * 6])


def test_missing_disparity_is_bad_and_unknown_truth_is_not_counted():
    assert bad_pixels(np.array([[5, 6, 6.5, NAN, 1]]), np.array([[5, 5, 5, 5, NAN]])) == 50


def test_the_study_tunes_every_setting_from_the_documented_ones():
    _, definition = read_study_file(STUDY_FILE)
    assert definition.start == vars(Settings())
    assert definition.parameters.keys() == definition.start.keys()


def test_score_prints_metrics_for_the_shipped_pair(stereo):
    metrics = json.loads(stereo("score")[1])
    assert 5 < metrics["bad_pixels"] < 15
    assert metrics["seconds"] > 0


def test_score_reads_middlebury_files(stereo, reference_data):
    files = [reference_data / "stereo/cones" / name for name in ("im2.png", "im6.png", "disp2.png")]
    assert 5 < json.loads(stereo("score", "--pair", *files, "--truth-scale", 4)[1])["bad_pixels"] < 15


def test_bad_input_is_named(stereo, pair, tmp_path):
    left, right, truth = pair
    cv2.imwrite(str(tmp_path / "small.png"), np.ones((5, 6), np.uint8))
    cv2.imwrite(str(tmp_path / "blank.png"), np.zeros((200, 400), np.uint8))
    for arguments, code, message in [
        (["score", "--pair", left, tmp_path / "gone.png", truth], 2, "gone.png is not a file"),
        (["score", "--pair", left, STUDY_FILE, truth], 2, "study.toml is not an image"),
        (["score", "--pair", left, right, tmp_path / "small.png"], 2, "small.png is 6 x 5 pixels"),
        (["score", "--pair", left, right, tmp_path / "blank.png"], 2, "no known disparity"),
        (["score", "--pair", *pair], 2, "check the truth scale"),
        (["score", "--block-size", 4], 2, "must be odd"),
        (["score", "--block-size", 11, "--p1", 32], 3, "overflows"),
        (["tune", "--pair", right, left, truth, "--truth-scale", 256], 2, "check the order"),
        (["tune", "--picture", tmp_path / "gone/out.png"], 2, "folder that exists"),
        (["tune", "--jobs", 0], 2, "above 0"),
    ]:
        ended, printed = stereo(*arguments)
        assert (ended, message in printed) == (code, True), printed


def test_tuning_through_parallel_jobs_beats_the_documented_settings(pair, tmp_path):
    options = ["--pair", *pair, "--truth-scale=256", "--trials=20", "--jobs=2"]
    done = subprocess.run(
        [sys.executable, "-m", "surefoot_apps.stereo", "tune", *options], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert "Ran 20 trials" in done.stdout
    before, after = map(float, re.findall(r"settings: ([\d.]+)% bad pixels", done.stdout))
    assert after < before
    assert cv2.imread(str(tmp_path / "stereo.png")).std() > 10
