"""Cutting a hand's contacts into manipulations (section 3.5.2)."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from bench.core.intervals import clip, hull
from bench.core.segment import Span
from bench.methods.sec.chain import blocks, timeline
from bench.methods.sec.scene import Scene


@dataclass(frozen=True)
class Grasp:
    """`hand` manipulates `primary` during `span`."""

    span: Span
    hand: int
    primary: int


def candidates(scene: Scene, hand: int, thing: int) -> list[Span]:
    """Eqs. 11 and 12: the blocks of one of the hand's rows, after the low-pass filter."""
    return blocks(timeline(scene.smoothed, hand, thing, scene.tracks.extent))


def confidence(scene: Scene, hand: int, thing: int, span: Span) -> float:
    """Eqs. 13 and 16: the share of `span` in which the unfiltered row is T."""
    return sum(map(scene.duration, clip(scene.tracks.partners[hand][thing], span))) / scene.duration(span)


def merge_overlapping(spans: Iterable[Span], min_share: float, duration: Callable[[Span], int]) -> list[Span]:
    """Fig. 6: fuse spans that share at least `min_share` of the shorter one, covered ones included."""
    merged: list[Span] = []
    for span in sorted(spans):
        while merged and (common := clip(merged[-1:], span)):
            if duration(common[0]) < min_share * min(duration(merged[-1]), duration(span)):
                break
            span = hull([merged.pop(), span])
        merged.append(span)
    return merged


def grasp_in(scene: Scene, hand: int, window: Span) -> Grasp | None:
    """Section 3.6: the object that the hand touches most in `window`, from the first touch to the last."""
    touched = {k: times for k, times in scene.tracks.touching(hand, window).items() if k not in scene.hands}
    if not touched:
        return None
    primary = max(touched, key=lambda thing: sum(map(scene.duration, touched[thing])))
    return Grasp(hull(touched[primary]), hand, primary)
