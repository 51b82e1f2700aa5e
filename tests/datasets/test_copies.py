import shutil

import numpy as np
import pytest
from PIL import Image

import bench
from bench import BenchError
from bench.cli.printing import run_text

QUIET = {"jobs": 1, "figures": False, "mlflow": False}


def pictures(folder, seed, first_number, dtype, suffix):
    """Three frames, of which the first is the same in every take."""
    folder.mkdir()
    for frame in range(3):
        values = np.full((24, 32), 1000 if dtype == np.uint16 else 0, dtype)
        if frame:
            values[4:12, seed + frame : seed + frame + 8] += 3
        Image.fromarray(values).save(folder / f"{first_number + frame}{suffix}")


def features(take, seed, resaved):
    values = np.random.default_rng(seed).normal(size=(6, 2))
    np.save(take / "features.npy", values.astype(np.float32 if resaved else np.float64))


def boxes(take, seed, resaved):
    rows = [
        f"{frame},{track + 5 * resaved},{40 * track + seed + frame},5,{40 * track + 30},25"
        for frame in range(4)
        for track in ((2, 1) if resaved else (1, 2))
    ]
    (take / "boxes.csv").write_text("\n".join(["frame,track,x0,y0,x1,y1", *rows]))


def chain(take, seed, resaved):
    (take / "SEC.dat").write_text(f"frame 0 {seed + 3} 40\n1 2 " + ("N T N" if resaved else "0 1 0"))


WRITERS = {
    "features": features,
    "boxes": boxes,
    "graphs": chain,
    "colour": lambda take, seed, resaved: pictures(take / "rgb", seed, resaved, np.uint8, ".png"),
    "masks": lambda take, seed, resaved: pictures(take / "masks", seed, resaved, np.uint8, ".png"),
    "depth": lambda take, seed, resaved: pictures(
        take / "depth", seed, 0, np.uint16, ".tiff" if resaved else ".png"
    ),
}


def write(folder, writer, seeds, subjects="abcd", labels=("cut", "stir") * 2):
    """The last take is saved in another way than the others."""
    rows = ["recording,label,subject"]
    for number, seed in enumerate(seeds):
        (take := folder / f"{folder.name}{number}").mkdir(parents=True)
        writer(take, seed, int(number == len(seeds) - 1))
        rows.append(f"{take.name},{labels[number]},{subjects[number] if subjects else ''}")
    (folder / "annotations.csv").write_text("\n".join(rows))
    return folder


@pytest.mark.parametrize("kind", WRITERS)
def test_a_copy_across_folds_is_refused_by_every_verb(tmp_path, kind):
    data, message = write(tmp_path / "take", WRITERS[kind], [0, 1, 2, 0]), f"have the same {kind}.*may_repeat"
    (problem,) = bench.check_dataset(str(data)).problems
    assert "take0" in problem and "take3" in problem  # noqa: PT018
    fold = next(f.name for f in bench.open_dataset(data).protocols["classify"].folds if "take0" in f.test)
    for verb in (
        lambda: bench.run("majority", data, results=tmp_path, **QUIET),
        lambda: bench.fit("majority", data, fold=fold, jobs=1),
        lambda: bench.score_on_dataset(data / "annotations.csv", data, results=tmp_path),
    ):
        with pytest.raises(BenchError, match=message):
            verb()
    assert bench.check_dataset(str(data), {"may_repeat": f"[{kind}]"}).problems == ()


@pytest.mark.parametrize("kind", WRITERS)
def test_other_content_and_copies_of_one_subject_are_sound(tmp_path, kind):
    assert bench.check_dataset(str(write(tmp_path / "a", WRITERS[kind], [0, 1, 2, 3]))).problems == ()
    assert bench.check_dataset(str(write(tmp_path / "b", WRITERS[kind], [0, 1, 2, 0], "abca"))).problems == ()


@pytest.mark.parametrize(
    "writer",
    [
        lambda take, *_: (take / "SEC.dat").write_text("1 2 N T N"),
        lambda take, *_: np.save(take / "features.npy", np.zeros((6, 2))),
    ],
    ids=["untimed chain", "blank"],
)
def test_what_is_equal_by_chance_is_no_copy(tmp_path, writer):
    assert bench.run("majority", write(tmp_path / "take", writer, range(4)), results=tmp_path, **QUIET)


def test_a_renamed_copy_in_a_transfer_is_refused(tmp_path):
    source, target = (
        write(tmp_path / "a", features, [0, 1, 2, 3]),
        write(tmp_path / "b", features, [4, 5, 6, 1]),
    )
    with pytest.raises(BenchError, match=r"b3 of b is among the training recordings.* features as a1 of a"):
        bench.transfer("majority", source, target, results=tmp_path, **QUIET)
    shutil.rmtree(target)
    (run,) = bench.transfer(
        "majority", source, write(target, features, range(4, 8)), results=tmp_path, **QUIET
    )
    assert run.kept_apart == "datasets"


@pytest.mark.parametrize(("subjects", "kept_apart"), [("abcd", "subjects"), ("", "recordings")])
def test_a_run_says_what_its_folds_keep_apart_and_never_train_on(tmp_path, subjects, kept_apart):
    data = write(tmp_path / "take", features, range(4), subjects, ("rare", "cut", "cut", "cut"))
    run = bench.run("majority", data, results=tmp_path, **QUIET)
    fold = run.recordings["take0"].fold
    assert (run.kept_apart, run.protocol.untrained, run.metrics["accuracy"]) == (
        kept_apart,
        {fold: ["rare"]},
        75,
    )
    for text in (run_text(run), bench.compare([run]).render("markdown")):
        assert f"Folds keep {kept_apart} apart." in text
        assert f"counted as errors: rare in fold {fold}." in text
