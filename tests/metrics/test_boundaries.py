import pytest

from bench.core.segment import Span
from bench.metrics.boundaries import manipulation_blocks, segmentation_accuracy


def spans(*pairs):
    return [Span(*pair) for pair in pairs]


def test_parallel_actions_fuse_and_neighbours_do_not():
    assert manipulation_blocks(spans((0, 10), (2, 6), (5, 14), (14, 20))) == spans((0, 14), (14, 20))
    assert manipulation_blocks(spans((0, 10), (8, 20))) == spans((0, 9), (9, 20))


@pytest.mark.parametrize(
    ("predicted", "right"),
    [
        ([(2, 5), (5, 8)], 10),
        ([(3, 5), (5, 9)], 8),  # a late start and a late end cost a frame each
        ([(2, 8)], 7),  # two manipulations taken for one: the second is lost
        ([(2, 5), (5, 6), (6, 8)], 9),  # one cut in two: the shorter part is lost
        ([], 2),  # only one idle stretch can be paired
    ],
)
def test_worked_cases(predicted, right):
    assert segmentation_accuracy(spans((2, 5), (5, 8)), spans(*predicted), 10) == 10 * right
