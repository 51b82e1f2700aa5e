import json

import pytest

from bench.core.errors import BenchError
from bench.evaluation.external import score, score_on_dataset
from tests.datasets.miniatures import FRAME_LABELS, TAKES, mstcn_salads, write

HEADER = "recording,start,stop,label\n"
TRUTH = HEADER + "a,0,2,null\na,2,8,cut\na,8,10,007\nb,0,10,cut\n"
PREDICTED = HEADER + "a,0,4,null\na,4,10,cut\nb,0,10,cut\n"


@pytest.fixture
def tables(tmp_path):
    def call(truth=TRUTH, predicted=PREDICTED, **options):
        paths = write(tmp_path / "truth.csv", truth), write(tmp_path / "predicted.csv", predicted)
        return score(*paths, **({"convention": "pooled"} | options))

    return call


@pytest.fixture
def folders(tmp_path):
    write(tmp_path / "data/groundTruth/rgb-01-1.txt", "null\r\n" * 2 + "cut\r\n" * 6 + "007\r\n" * 2)
    write(tmp_path / "data/groundTruth/rgb-01-2.txt", "cut\n" * 10)
    write(tmp_path / "data/mapping.txt", "0 null\n1 cut\n2 007\n")
    write(tmp_path / "out/split_1/rgb-01-1", "### Frame level recognition: ###\n" + "null " * 4 + "cut " * 6)
    write(tmp_path / "out/split_2/01-2.txt", "\ufeff" + "cut\n" * 10 + "\n")
    write(tmp_path / "out/split_2/epoch-50.model", b"\xff")
    return tmp_path / "data", tmp_path / "out"


@pytest.mark.parametrize(("level", "background"), [("mid", "background"), ("eval", "null")])
@pytest.mark.parametrize("convention", ["per-video", "pooled"])
def test_the_figures_of_the_public_scorers(real_data, level, background, convention):
    folder = real_data("50salads/scored")
    expected = json.loads((folder / "expected.json").read_text())[f"{level}-edtcn"][convention]
    files = (folder / f"{level}-edtcn.{side}.csv" for side in ("truth", "predicted"))
    scores = score(
        *files, convention=convention, background=background if convention == "per-video" else None
    )
    assert len(expected) == 5
    assert {name: scores.metrics[name] for name in expected} == pytest.approx(expected, abs=0.01)


def test_tables(tables):
    scores = tables(background="null")
    assert (scores.metrics["accuracy"], scores.metrics["edit"], scores.metrics["f1_50"]) == (80, 75, 80)
    assert (scores.classes["007"].support, scores.recordings) == (2, ("a", "b"))
    assert tables().metrics["edit"] == pytest.approx(100 * (2 / 3 + 1) / 2)


def test_mstcn_folders_score_like_tables(tables, folders):
    assert score(*folders, convention="pooled").metrics == tables().metrics


def test_two_single_files_pair_whatever_their_names(tmp_path):
    paths = write(tmp_path / "gt.txt", "A\nA\nB\n"), write(tmp_path / "mine", "# mine\nA A B")
    assert set(score(*paths, convention="per-video").metrics.values()) == {100}


def test_one_fold_is_scored_alone_only_on_request(folders):
    with pytest.raises(BenchError, match=r"no predictions for rgb-01-2.*--only-predicted"):
        score(folders[0], folders[1] / "split_1", convention="pooled")
    alone = score(folders[0], folders[1] / "split_1", convention="pooled", only_predicted=True)
    assert (alone.recordings, alone.metrics["accuracy"]) == (("rgb-01-1",), 60)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("cut " * 5, "5 predicted frames and 10 true ones"),
        ("1 " * 10, "class id"),
        ("cut\n" * 5 + "\n" + "cut\n" * 5, "blank line"),
        ("".join(f"{frame} cut\n" for frame in range(10)), "one class name for each frame"),
        ("cut\n".encode("utf-16-le") * 10, "not UTF-8"),
        ("# nothing", "holds no labels"),
    ],
)
def test_faulty_frame_labels(folders, content, message):
    write(folders[0] / "groundTruth/rgb-01-1.txt", "cut\n" * 10)
    write(folders[1] / "split_2/01-2.txt", content)
    with pytest.raises(BenchError, match=message):
        score(*folders, convention="pooled")


def test_the_truth_is_never_taken_for_the_predictions(folders):
    with pytest.raises(BenchError, match="holds no label files"):
        score(folders[0], folders[0], convention="pooled")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"convention": None}, "give --convention"),
        ({"convention": "mean"}, "Choose from per-video, pooled"),
        ({"background": "bg"}, "no frame has that label"),
        ({"background": "NULL"}, "'NULL' and 'null' are nearly the same"),
        ({"predicted": PREDICTED.replace("cut", "Cut")}, "'Cut' differs from 'cut'"),
        ({"predicted": PREDICTED.replace("null", "7")}, "'7' differs from '007'"),
        ({"predicted": PREDICTED + "c,0,1,cut\n"}, "has not: c"),
        ({"predicted": PREDICTED + "b.avi,0,1,cut\n"}, "b and b.avi are both b"),
        ({"predicted": PREDICTED.replace("b,0,10", "b,0,11")}, "stop at 11, but its truth has 10"),
        ({"predicted": HEADER + "a,0,2,null\na,2,5,cut\nb,0,5,cut\n"}, "lower frame rate"),
        ({"predicted": HEADER.strip() + ",score\na,0,9,cut,nan\n"}, "line 2: a score is NaN"),
        ({"predicted": PREDICTED + "b,,,cut\n"}, "line 5: start and stop are blank"),
        ({"predicted": HEADER}, "has no rows"),
        ({"task": "classify"}, "not the true ones"),
    ],
)
def test_what_would_be_scored_wrongly_is_refused(tables, arguments, message):
    with pytest.raises(BenchError, match=message):
        tables(**arguments)


def test_inclusive_stops_are_asked_about(tables):
    truth = HEADER + "a,0,1,null\na,2,7,cut\na,8,9,007\nb,0,9,cut\n"
    with pytest.raises(BenchError, match="--stop-inclusive"):
        tables(truth)
    assert tables(truth, stop_inclusive="truth").metrics == tables().metrics


def test_an_own_dataset_is_read_as_its_settings_say(tables, tmp_path):
    expected = tables(background="null").metrics
    write(tmp_path / "own/annotations.csv", HEADER + "a,1,2,null\na,3,8,cut\na,9,10,007\nb,1,10,cut\n")
    write(tmp_path / "own/dataset.toml", 'first_frame = 1\nstop_inclusive = true\nbackground = "null"\n')
    assert score(tmp_path / "own", tmp_path / "predicted.csv", convention="pooled").metrics == expected


def test_truth_with_gaps_may_end_before_the_predictions(tables):
    scores = tables(HEADER + "a,2,6,cut\n", HEADER + "a,2,8,cut\n", background="none")
    assert scores.metrics["accuracy"] == 75


def test_truth_without_frames_is_classified(tables):
    truth = "recording,label\na,cut\nb,mix\n"
    for predicted in ("recording,label\nb,cut\na,cut\n", HEADER + "a,0,500,cut\nb,0,10,cut\n"):
        metrics = tables(truth, predicted, convention=None).metrics
        assert (metrics["accuracy"], "edit" in metrics) == (50, False)
    with pytest.raises(BenchError, match="has 2 rows for it"):
        tables(truth, PREDICTED)


@pytest.fixture
def salads(tmp_path):
    for take in TAKES:
        write(tmp_path / f"ms-tcn/rgb-{take}", "# names\n" + " ".join([*FRAME_LABELS[:-1], "add_salt"]))
    return f"50salads={mstcn_salads(tmp_path / 'salads')}"


def test_a_dataset_gives_the_truth_the_level_and_the_rules(salads, tmp_path):
    results = tmp_path / "results"
    run = score_on_dataset(tmp_path / "ms-tcn", salads, "mstcn", results=results)
    assert (run.method.name, len(run.folds), run.protocol.convention) == ("ms-tcn", 5, "pooled")
    assert run.metrics["accuracy"] == pytest.approx(100 * 11 / 12)
    assert score(run.folder, run.folder, convention="pooled").metrics == pytest.approx(run.metrics)
    coarse = score_on_dataset(tmp_path / "ms-tcn", salads, "eval", name="mine", results=results)
    assert (coarse.method.name, coarse.metrics["accuracy"]) == (
        "mine",
        100,
    )  # add_salt and action_end are null


def test_a_recorded_run_needs_every_fold_and_the_protocols_classes(salads, tmp_path):
    write(tmp_path / "ms-tcn/rgb-01-1", "cut " * 12)
    with pytest.raises(BenchError, match="labels that protocol 'mid' has not: cut"):
        score_on_dataset(tmp_path / "ms-tcn", salads, "mid", results=tmp_path / "results")
    (tmp_path / "ms-tcn/rgb-01-1").unlink()
    with pytest.raises(BenchError, match="no predictions for rgb-01-1"):
        score_on_dataset(tmp_path / "ms-tcn", salads, results=tmp_path / "results")
    assert not (tmp_path / "results").exists()
