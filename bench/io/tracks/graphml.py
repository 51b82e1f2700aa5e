"""ManiAc's `GraphML.xml`, which despite its name is not standard GraphML.

`KeyFrame[ID]` holds `Node[id, pos_X, pos_Y, pos_Z]` and `Edge[source, target, relation]`;
`ReplaceObject` holds `Object[id, obj]`, the names.
"""

import math
from dataclasses import dataclass
from pathlib import Path

from bench.core.errors import BenchError
from bench.core.scene import NO_ID, Pair, SceneGraph
from bench.io import limits
from bench.io.xml import XmlReader

_RELATIONS = ("noconnection", "touching", "overlapping")


@dataclass(frozen=True)
class GraphFile:
    """The graphs in frame order, and the objects' names, which are never a method's input.

    Unless the file is `timed`, a graph's frame is its place in the order.
    """

    graphs: list[SceneGraph]
    names: dict[int, str]
    timed: bool = True


class _Reader(XmlReader):
    """Builds graphs as the tags go by."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self.graphs: dict[int, SceneGraph] = {}
        self.names: dict[int, str] = {}
        self.frame: int | None = None
        self.nodes: set[int] = set()
        self.positions: dict[int, tuple[float, float, float]] = {}
        self.edges: set[Pair] = set()
        self.overlapping: set[Pair] = set()

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        try:
            if tag == "Edge":
                if attributes["relation"] != "NoConnection":
                    self.add_edge(attributes)
            elif tag == "Node":
                self.add_node(attributes)
            elif tag == "KeyFrame":
                self.open_frame(int(attributes["ID"]))
            elif tag == "Object" and attributes.get("id", "").strip().isdecimal():
                self.names[int(attributes["id"])] = attributes.get("obj", "").strip()
        except KeyError as error:
            self.refuse(f"<{tag}> has no attribute {error}. Add it.")
        except ValueError as error:
            self.refuse(f"<{tag}> needs whole numbers as ids and numbers as positions ({error}).")

    def open_frame(self, frame: int) -> None:
        if self.frame is not None:
            self.refuse("a <KeyFrame> lies inside another. Close the one before it.")
        if not 0 <= frame <= limits.MAX_FRAME:
            self.refuse(
                f"key frame {frame} is outside the limit of 0 to {limits.MAX_FRAME:,}. Give frame numbers."
            )
        self.frame = frame
        self.nodes, self.edges, self.overlapping, self.positions = set(), set(), set(), {}

    def add_node(self, attributes: dict[str, str]) -> None:
        if self.frame is None:
            self.refuse("a <Node> lies outside every <KeyFrame>. Move it into one.")
        if (node := int(attributes["id"])) == NO_ID:
            return
        self.nodes.add(node)
        if len(self.nodes) > limits.MAX_NODES:
            self.refuse(
                f"the graph is past the limit of {limits.MAX_NODES:,} nodes. A node is a whole object."
            )
        if "pos_X" in attributes:
            position = (
                float(attributes["pos_X"]),
                float(attributes["pos_Y"]),
                float(attributes.get("pos_Z", 0)),
            )
            if math.isfinite(sum(position)):
                self.positions[node] = position

    def add_edge(self, attributes: dict[str, str]) -> None:
        if self.frame is None:
            self.refuse("an <Edge> lies outside every <KeyFrame>. Move it into one.")
        relation = attributes["relation"].strip().lower()
        if relation not in _RELATIONS:
            self.refuse(
                f"{attributes['relation']!r} is no relation. Use Touching, NoConnection or Overlapping."
            )
        source, target = int(attributes["source"]), int(attributes["target"])
        if relation != "noconnection" and source != target:
            self.edges.add(pair := (min(source, target), max(source, target)))
            if relation == "overlapping":
                self.overlapping.add(pair)

    def end(self, tag: str) -> None:
        if tag != "KeyFrame" or self.frame is None:
            return
        # A missing node is absent, whatever an edge says of it.
        edges = frozenset(edge for edge in self.edges if self.nodes.issuperset(edge))
        graph = SceneGraph(self.frame, frozenset(self.nodes), edges, self.positions, edges & self.overlapping)
        if self.graphs:  # Equal neighbours share their sets, as most of a per-frame file does.
            last = next(reversed(self.graphs.values()))
            if (last.nodes, last.edges, last.overlapping) == (graph.nodes, graph.edges, graph.overlapping):
                graph = SceneGraph(self.frame, last.nodes, last.edges, self.positions, last.overlapping)
        earlier = self.graphs.setdefault(self.frame, graph)
        if (earlier.nodes, earlier.edges) != (graph.nodes, graph.edges):
            self.refuse(f"key frame {self.frame} comes twice, with different graphs. Renumber one of them.")
        self.frame = None


def read_file(path: Path) -> GraphFile:
    """Read the graphs and the names in one pass."""
    reader = _Reader(path)
    reader.read(path)
    if not reader.graphs:
        raise BenchError(f"{path} holds no <KeyFrame>. It must be in ManiAc's format, not standard GraphML.")
    return GraphFile([reader.graphs[frame] for frame in sorted(reader.graphs)], reader.names)
