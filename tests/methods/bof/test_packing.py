from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

from bench.core.errors import BenchError
from bench.methods.bof import table as reading
from bench.methods.bof.packing import BLOCK_FRAMES, MOST_ROWS_PER_FRAME, Packing
from bench.methods.bof.table import PackedTable
from bench.methods.bof.trajectories import Trajectories

SMALL = Packing({"low": slice(2, 6), "high": slice(6, 11)}, frame_column=0, frame_offset=3, kept_share=0.6)


def made_up(frames, packing=SMALL):
    rows = np.random.default_rng(0).random((len(frames), packing.width), np.float32)
    rows[:, 0] = np.array(frames) + packing.frame_offset
    return rows


def kept(packing, *chunks):
    parts = list(packing.chunks(chunks))
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def test_each_descriptor_is_rounded_within_its_own_range():
    rows, packing = made_up([0, 0, 70_001]), replace(SMALL, kept_share=1)
    rows[:, 6:] = 100 * rows[:, 6:] - 50
    rows[1, 2:6] = 0.25
    errors = np.abs(np.asarray(PackedTable(packing, kept(packing, rows))) - rows)
    assert not errors[:, 0].any()
    assert errors[:, 1].max() < 1e-3
    for columns in packing.columns.values():
        assert (errors[:, columns].max(axis=1) <= np.ptp(rows[:, columns], axis=1) / 29).all()


def test_the_weights_of_a_frame_add_up_to_the_rows_that_were_found_there():
    counts = [1, 0, 2, 7, 0, 40]
    table = PackedTable(SMALL, kept(SMALL, made_up(np.repeat(range(6), counts))))
    assert [table.weights_between(frame, frame + 1).sum() for frame in range(6)] == pytest.approx(counts)
    assert [table.count_between(frame, frame + 1) for frame in range(6)] == [1, 0, 2, 5, 0, 24]
    assert table.between(2, 4)[:, 0].tolist() == [5] * 2 + [6] * 5
    assert table.between(4, 5).shape == (0, 11)


@pytest.mark.parametrize("rows_per_frame", [10, 100, 1000])
def test_tracks_take_under_a_tenth_and_50_salads_under_30_gb(rows_per_frame):
    packing = Trajectories().packing()
    rows = made_up(np.repeat(range(BLOCK_FRAMES), rows_per_frame), packing)
    n_bytes = sum(array.nbytes for array in kept(packing, rows).values())
    assert n_bytes < rows.nbytes / 10
    assert n_bytes / BLOCK_FRAMES * 578_000 < 30e9


def test_a_burst_may_use_the_room_of_the_frames_around_it():
    table = PackedTable(SMALL, kept(SMALL, made_up([5] * 10 * MOST_ROWS_PER_FRAME)))
    assert len(table) == 6 * MOST_ROWS_PER_FRAME


def test_the_chunks_do_not_matter():
    rows = made_up(np.repeat(range(40), 400))
    whole, split = kept(SMALL, rows), kept(SMALL, *np.split(rows, [0, 1, 333, 6400, 6401, 15_999]))
    for name, array in whole.items():
        np.testing.assert_array_equal(split[name], array)


def test_without_compacting_rows_stay_as_they_are_and_in_their_order(monkeypatch):
    monkeypatch.setattr(reading, "_PIECE_ROWS", 2)
    packing, rows = replace(SMALL, compact=False), made_up([3, 1, 3, 17, 15, 17, 2])
    table = PackedTable(packing, kept(packing, rows))
    np.testing.assert_array_equal(table.between(2, 16), rows[[6, 0, 2, 4]])
    for key in (
        np.s_[:],
        np.s_[-1],
        np.s_[::2, 3:5],
        np.s_[:, 0],
        np.s_[[6, 0, 3]],
        rows[:, 1] > 0.5,
        (2, 4),
        np.s_[1:4, [5, 2]],
        np.s_[[6, 0], [5, 2]],
        np.ix_([6, 0, 3], [5, 2]),
    ):
        np.testing.assert_array_equal(table[key], rows[key], strict=True)


def test_rows_of_another_width_are_refused():
    with pytest.raises(BenchError, match="ends at 11"):
        kept(SMALL, np.zeros((1, 12), np.float32))


def test_reading_ahead_gives_the_same_rows_in_any_order(monkeypatch):
    monkeypatch.setattr(reading, "_AHEAD_ROWS", 8)
    packing, frames = replace(SMALL, compact=False), np.repeat(range(20), 3)
    table = PackedTable(packing, kept(packing, rows := made_up(frames)))
    for start, stop in [*pairwise(range(22)), (3, 5), (0, 9), (4, 5), (2, 4)]:
        found = table.between(start, stop)
        np.testing.assert_array_equal(found, rows[(start <= frames) & (frames < stop)])
        found[:] = 0
