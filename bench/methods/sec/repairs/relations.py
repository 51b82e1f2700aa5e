"""Relations that hold for a while, read through flicker: what touches, and what holds an object steady."""

from collections.abc import Collection

from bench.core.intervals import MOST, clip, intersect, share, total, unite
from bench.core.segment import Span
from bench.methods.sec.scene import Scene

GLIMPSE = 1 / 4
"""What is seen for no more than this share of a time is absent."""

_TOUCHING = 1 / 3
"""Touching prevails from this share of the time in view. Trackers lose more contacts than they invent."""

_LINGERING = 3
"""A steadying hand lets go within this many lengths of the work. A later parting has another cause."""


def prevailing(scene: Scene, first: int, second: int, window: Span) -> str:
    """The relation that prevails during `window`."""
    presence = scene.tracks.presence
    together = total(intersect(clip(presence[first], window), clip(presence[second], window)))
    if together <= GLIMPSE * window.length:
        return "A"
    touching = total(clip(scene.tracks.partners[first].get(second, ()), window))
    return "T" if touching / together >= _TOUCHING else "N"


def beside(scene: Scene, first: int, second: int, window: Span) -> bool:
    """Whether the two are one node, or touching prevails during `window`."""
    return first == second or prevailing(scene, first, second, window) == "T"


def steadier_of(scene: Scene, thing: int, work: Span, tool: Collection[int], since: int) -> int | None:
    """The node that holds `thing` while the nodes of `tool`, taken up at `since`, touch it during `work`.

    It has hold before the work begins. It is a known hand, or it lets go afterwards, as no bowl does.
    """
    tracks = scene.tracks
    lead = Span(min(since, work.start - scene.settle_frames), work.start + 1)
    seen = total(clip(tracks.presence[thing], work))
    for other in tracks.touching(thing, lead):
        holding = total(clip(tracks.partners[thing][other], work)) >= MOST * seen
        if other not in tool and holding and (other in scene.hands or _withdraws(scene, other, thing, work)):
            return other
    return None


def _withdraws(scene: Scene, node: int, thing: int, work: Span) -> bool:
    """Whether `node` lets go of `thing`: before it leaves the view, or unaided and soon after `work`."""
    tracks, settle = scene.tracks, scene.settle_frames
    times = tracks.partners[node][thing]
    if times[-1].stop < tracks.life(node).stop < tracks.extent.stop:
        return True
    soon = Span(work.start, work.stop + _LINGERING * work.length + settle)
    release = next((span.stop for span in unite(clip(times, soon), settle)), soon.stop)
    after, around = Span(release, min(release + settle, tracks.extent.stop)), Span(release - 1, release + 1)
    return (
        work.stop <= release < soon.stop
        and after.length > scene.flicker_frames
        and share(tracks.presence[thing], after) > MOST
        and not clip(times, after)
        and not (clip(scene.handled[thing], around) or clip(scene.handled[node], around))
    )
