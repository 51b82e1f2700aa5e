from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from bench.core.scene import BoxTracks
from bench.core.segment import Span
from bench.methods.sec.enriched.casting import cast_by_step
from bench.methods.sec.enriched.contact_cues import contact_cues
from bench.methods.sec.enriched.layout import Layout, Path
from bench.methods.sec.enriched.method import EnrichedSec
from bench.methods.sec.enriched.reading import Clock
from bench.methods.sec.enriched.relations import DYNAMIC, STATIC, Relation
from bench.methods.sec.enriched.samples import flat
from bench.methods.sec.enriched.step_cues import step_cues
from bench.methods.sec.enriched.variation import varied
from tests.methods.sec.enriched.takes import BOWL, CUP, SPOON, UP, features_of, two_handed, with_boxes

TAKE, TRUTH = two_handed(0)
TURN = Rotation.from_euler("xyz", [2.0, 0.4, -1.1]).as_matrix()


def layout_of(recording):
    take = EnrichedSec().take(features_of(recording))
    return take.layout(take.whole)


def turned(boxes):
    centres = (boxes.low + boxes.high) / 2 @ TURN.T
    return replace(boxes, low=centres - 0.04, high=centres + 0.04)


def middle_step(label, hand="left"):
    segment = next(s for s in TRUTH if (s.label, s.hand) == (label, hand))
    return (segment.start + segment.stop) // 6


@pytest.mark.parametrize(
    "change",
    [
        turned,
        lambda boxes: replace(boxes, low=1000 * boxes.low, high=1000 * boxes.high),
        lambda boxes: replace(boxes, low=boxes.low - 0.04, high=boxes.high + 0.04),
        lambda boxes: replace(boxes, track=np.array([0, 1, 2, 9, 4, 7])[boxes.track]),
    ],
    ids=["axes", "unit", "sizes", "ids"],
)
def test_a_hands_cues_do_not_depend_on_the_sensors(change):
    before, after = (flat(step_cues(layout_of(take), 0)[0]) for take in (TAKE, with_boxes(TAKE, change)))
    assert np.abs(before - after).mean() < 0.01


def test_a_hands_cues_do_not_depend_on_the_frame_rate():
    fast, slow = (flat(step_cues(layout_of(two_handed(0, fps)[0]), 0)[0]) for fps in (30, 15))
    assert np.abs(fast - slow).mean() < 0.03


def test_up_is_found_in_any_axes():
    assert layout_of(TAKE).up @ UP > 0.9
    assert layout_of(with_boxes(TAKE, turned)).up @ TURN @ UP > 0.9


def test_a_picture_has_no_up():
    flat_take = with_boxes(TAKE, lambda b: replace(b, low=500 * b.low[:, :2], high=500 * b.high[:, :2]))
    assert np.isnan(layout_of(flat_take).up).all()


def test_the_roles_and_relations_follow_the_action():
    layout = layout_of(TAKE).smoothed(1)
    cast = cast_by_step(layout, 0)
    grip, work = Relation(layout, 0, cast.primary), Relation(layout, cast.primary, cast.secondary)
    steps = [middle_step(label) for label in ("approach", "lift", "retreat")]
    assert {layout.paths[thing].name for thing in cast.primary[steps]} == {str(CUP)}
    assert [DYNAMIC[symbol] for symbol in grip.dynamic()[steps]] == ["approaching", "together", "parting"]
    stirring = middle_step("stir")
    assert layout.paths[cast.secondary[stirring]].name == str(BOWL)
    assert STATIC[work.static()[stirring]] == "above"


def test_new_ids_duplicates_and_wild_points_leave_the_same_objects():
    def faulty(boxes):
        track = np.where((boxes.track == SPOON) & (boxes.frame > 100), 20, boxes.track)
        wild = 3.0 * ((boxes.track == CUP) & (boxes.frame % 100 < 8) & (boxes.frame > 50))[:, None]
        twin = (boxes.track == BOWL) & (boxes.frame > 300)
        columns = (boxes.frame, boxes.frame[twin]), (track, np.full(twin.sum(), 21))
        corners = ((corner + wild, corner[twin] + 0.01) for corner in (boxes.low, boxes.high))
        frame, *rest = (np.concatenate(parts) for parts in (*columns, *corners))
        return BoxTracks(*(column[np.argsort(frame, kind="stable")] for column in (frame, *rest)))

    clean, mended = layout_of(TAKE), layout_of(with_boxes(TAKE, faulty))
    assert len(mended.paths) == len(clean.paths)
    assert sorted(np.ptp(path.centres) for path in mended.paths) == pytest.approx(
        sorted(np.ptp(path.centres) for path in clean.paths), abs=0.1
    )


def test_an_object_that_is_carried_while_lost_is_still_one_object():
    def lost(boxes):
        start = 3 * middle_step("lift")
        track = np.where((boxes.track == CUP) & (boxes.frame >= start), 20, boxes.track)
        kept = (track != 20) | (boxes.frame >= start + 20)
        return BoxTracks(boxes.frame[kept], track[kept], boxes.low[kept], boxes.high[kept])

    assert len(layout_of(with_boxes(TAKE, lost)).paths) == len(layout_of(TAKE).paths)


def test_things_across_the_room_are_left_out():
    def far_spoon(boxes):
        shift = 5.0 * (boxes.track == SPOON)[:, None]
        return replace(boxes, low=boxes.low + shift, high=boxes.high + shift)

    assert str(SPOON) not in [path.name for path in layout_of(with_boxes(TAKE, far_spoon)).paths]


@pytest.mark.parametrize("fps", [2, 12, 29.97, 120])
def test_steps_tile_the_window(fps):
    clock = Clock(Span(7, 108), fps)
    frames = [clock.in_frames(Span(step, step + 1)) for step in range(clock.n_steps)]
    assert sum(span.length for span in frames) == 101
    assert (frames[0].start, frames[-1].stop) == (7, 108)
    assert clock.covering(Span(107, 108)).length >= 1


def test_contact_cues_do_not_depend_on_the_order_of_hands_or_objects():
    def cues(order):
        nowhere = np.full((100, 3), np.nan)
        rows = {(0, 2): [Span(10, 50)], (1, 3): [Span(40, 60), Span(70, 75)], (2, 3): [Span(45, 100)]}
        contacts = {tuple(sorted(order[thing] for thing in key)): times for key, times in rows.items()}
        return flat(
            contact_cues(Layout([Path("", 0, nowhere, nowhere, np.ones(100, bool))] * 4, 2, 100, contacts))
        )

    assert np.array_equal(cues([0, 1, 2, 3]), cues([1, 0, 3, 2]))


def test_a_varied_copy_says_which_step_it_shows():
    layout = layout_of(TAKE)
    copy, source = varied(layout, np.random.default_rng(0), 1)
    assert copy.n_steps == len(source) != layout.n_steps
    heights = copy.centres(0, copy.steps)[:, 2], layout.centres(0, source)[:, 2]
    assert 0.7 < np.corrcoef(*heights)[0, 1] < 1
