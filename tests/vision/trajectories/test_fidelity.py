"""Against the original programs' output on a real clip."""

import gzip

import numpy as np
import pytest

from bench.io.media import read_frames
from bench.vision.trajectories import dense_trajectories, format_rows, improved_trajectories
from tests.vision.trajectories.clips import extracted
from tests.vision.trajectories.reference import paired


@pytest.mark.parametrize(
    ("name", "extract", "count", "share", "within_px", "error"),
    [
        ("dt", dense_trajectories, 2092, 0.99, 0.05, 1e-4),
        ("idt", improved_trajectories, 2001, 0.95, 0.5, 2e-3),
    ],
    ids=["dt", "idt"],
)
def test_the_originals_tracks_are_found(real_data, name, extract, count, share, within_px, error):
    folder = real_data("reference-features")
    reference = np.loadtxt(folder / f"kth-boxing.{name}.txt.gz")
    rows = extracted(list(read_frames(folder / "kth-boxing.avi")), extract=extract)
    distances, partners = paired(reference, rows)
    matched = distances <= within_px
    assert len(reference) == count
    assert len(rows) == pytest.approx(count, rel=1 - share)
    assert matched.mean() >= share
    assert np.abs(partners - reference)[matched, 10:].mean() < error
    assert np.abs(partners - reference)[matched, :10].mean() < 1e-3
    places = {row[:10].tobytes(): place for place, row in enumerate(rows)}
    assert (np.diff([places[row[:10].tobytes()] for row in partners[matched].astype(np.float32)]) > 0).all()


def test_text_is_the_originals_byte_for_byte(real_data):
    with gzip.open(real_data("reference-features") / "kth-boxing.dt.txt.gz", "rt") as file:
        lines = [next(file) for _ in range(20)]
    assert format_rows(np.loadtxt(lines, np.float32)) == "".join(lines)
