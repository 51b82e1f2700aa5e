import numpy as np
import pytest

import bench
from bench.io.media import probe
from bench.methods.majority import Majority

RECORDING = bench.Recording("clip", 5)


class Rows(Majority):
    def extract(self, recording):
        return ({"rows": np.full((1500, 2), frame)} for frame in range(recording.n_frames))

    def text_header(self, recording):
        return f"# {recording.id}\n"

    def format_rows(self, rows):
        return "".join(f"{a} {b}\n" for a, b in rows.tolist())

    def preview(self, shown):
        return (np.zeros((16, 16, 3), np.uint8) for _ in np.unique(shown.features.arrays["rows"]))


class Two(Majority):
    def extract(self, recording):
        return {"a": [1, 2], "b": 3.0}


def test_every_format_holds_the_same_rows(tmp_path):
    for suffix in ("npy", "npz", "txt"):
        assert bench.extract(Rows, RECORDING, tmp_path / f"x.{suffix}") == {"rows": (7500, 2)}
    bench.extract(Rows, RECORDING, preview=tmp_path / "x.mp4")
    expected = np.arange(5).repeat(3000).reshape(-1, 2)
    for found in (
        np.load(tmp_path / "x.npy"),
        np.load(tmp_path / "x.npz")["rows"],
        np.loadtxt(tmp_path / "x.txt"),
    ):
        np.testing.assert_array_equal(found, expected)
    assert (tmp_path / "x.txt").read_text().startswith("# clip\n")
    assert probe(tmp_path / "x.mp4").n_frames == 5
    assert len(list(tmp_path.iterdir())) == 4


@pytest.mark.parametrize(("name", "message"), [("x.npy", "End --out in .npz"), ("x.txt", "must end in")])
def test_a_format_that_cannot_hold_the_features_is_refused(tmp_path, name, message):
    with pytest.raises(bench.BenchError, match=message):
        bench.extract(Two, RECORDING, tmp_path / name)
    assert list(tmp_path.iterdir()) == []
