"""Recognition while the recording goes on (section 5.2), with the batch parser on a moving window."""

from bisect import bisect_right
from collections import deque
from collections.abc import Collection
from dataclasses import replace

from bench.core.errors import BenchError
from bench.core.scene import Pair, SceneGraph, pair
from bench.core.segment import Segment
from bench.methods.sec.method import Sec
from bench.methods.sec.parser import decompose, read_scene
from bench.methods.sec.tracks import tracks_of

_REMEMBERED_SETTLES = 2


class OnlineRecogniser:
    """Takes one graph at a time and gives each action once it has ended.

    An action has ended when its hand has let go for `parsing.settle_s`: until then it could be a flicker,
    and the objects' final relations are not known. Memory holds the actions under way and no more.

    Parameters
    ----------
    fitted : Sec
        The `method` of a fitted `sec`, `sec-paper`, `sec-layered` or `sec-enriched` model.
    hand_ids : collection of int
        The ids of the hands' nodes in the graphs.
    fps : float, optional
        Frames per second of the graphs' frame numbers.

    Examples
    --------
    >>> import bench
    >>> live = bench.OnlineRecogniser(bench.fit("sec", "tabletop").method, hand_ids=[1])
    >>> live.push(bench.SceneGraph(0, frozenset({1, 2}), frozenset()))
    []
    """

    def __init__(self, fitted: Sec, hand_ids: Collection[int], fps: float = 30.0) -> None:
        if not isinstance(fitted, Sec):
            raise BenchError(
                f"on-line recognition needs a fitted SEC method, not a {type(fitted).__name__}. "
                'Give it `model.method`, from `model = bench.fit("sec", ...)`.'
            )
        fitted.require_chains()
        if not hand_ids:
            raise BenchError("on-line recognition needs the node id of at least one hand")
        self._method, self._hands, self._fps = fitted, frozenset(hand_ids), fps
        self._settle = max(1, round(fitted.parsing.settle_s * fps))
        self._graphs: list[SceneGraph] = []
        self._now = -1
        self._held: set[Pair] = set()
        self._due: deque[int] = deque()
        self._reported: dict[str | None, int] = {}

    def push(self, graph: SceneGraph) -> list[Segment]:
        """Add the next frame's graph, and get the actions that are now known to have ended."""
        if graph.frame <= self._now:
            raise BenchError(f"graphs must come in frame order, but {graph.frame} follows {self._now}")
        self._now = graph.frame
        # A live tracker may change its sets in place, and give a pair in either order.
        edges = frozenset(pair(*ends) for ends in graph.edges)
        graph = replace(graph, nodes=frozenset(graph.nodes), edges=edges, positions=dict(graph.positions))
        last = self._graphs[-1] if self._graphs else None
        changed = last is None or (graph.nodes, graph.edges) != (last.nodes, last.edges)
        if changed or (self._method.reads_positions and graph.positions):
            self._graphs.append(graph)
        if changed:
            held = {edge for edge in graph.edges if not self._hands.isdisjoint(edge)}
            if self._held - held:
                self._due.append(graph.frame + self._settle)
            self._held = held
        ended = []
        if self._due and self._due[0] <= self._now:
            self._due = deque(frame for frame in self._due if frame > self._now)
            ended = self._report(self._now - self._settle)
        elif not self._due and not self._held:
            self._forget(self._now)
        return ended

    def finish(self) -> list[Segment]:
        """The actions that are still unreported when the recording ends."""
        return self._report(self._now + 1) if self._graphs else []

    def _report(self, until: int) -> list[Segment]:
        tracks = tracks_of(self._graphs, self._now + 1, self._method.reads_positions)
        scene = read_scene(tracks, self._fps, self._method.parsing, self._hands)
        fresh = [
            action
            for action in self._method.parse(scene)
            if action.stop <= until and action.start + action.stop >= 2 * self._reported.get(action.hand, 0)
        ]
        self._reported |= {action.hand: action.stop for action in fresh}
        grasps = (grasp.span for hand in scene.hands for grasp in decompose(scene, hand))
        self._forget(min([until, *(span.start for span in grasps if span.stop > until)]))
        return fresh

    def _forget(self, needed_from: int) -> None:
        """Drop the graphs that nothing from `needed_from` on can depend on."""
        horizon = needed_from - _REMEMBERED_SETTLES * self._settle
        del self._graphs[: max(0, bisect_right(self._graphs, horizon, key=lambda graph: graph.frame) - 1)]
