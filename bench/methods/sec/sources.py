"""Contact graphs from the most refined stream that a recording has."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray

from bench.core.errors import BenchError
from bench.core.recording import Recording, Stream, StreamName
from bench.core.scene import BoxTracks, SceneGraph
from bench.core.segment import Span
from bench.methods.method import Arrays, Features, Method, Shown
from bench.methods.sec.tracks import Tracks, decode, encode, why_no_contacts
from bench.vision.contacts.boxes import BoxContact, graphs_from_boxes
from bench.vision.contacts.settings import Contact
from bench.vision.tracking.settings import Tracking

if TYPE_CHECKING:
    from bench.vision.tracking.tracker import Tracked


Source = Literal["auto", "graphs", "clouds", "masks", "masks-2d", "boxes", "rgbd"]
_STREAMS: dict[Source, tuple[tuple[StreamName, ...], ...]] = {
    "graphs": (("graphs",),),
    "clouds": (("clouds",),),
    "masks": (("masks", "depth"), ("masks",)),
    "masks-2d": (("masks",),),
    "boxes": (("boxes",),),
    "rgbd": (("colour", "depth"),),
}


@dataclass
class ReadsContacts(Method):
    """A method whose features are a recording's contact graphs. `source` forces one kind of stream.

    The modules that read pixels are imported only when needed, so that given graphs are read at once.
    """

    source: Source = "auto"
    boxes: BoxContact = field(default_factory=BoxContact)
    contact: Contact = field(default_factory=Contact)
    tracking: Tracking = field(default_factory=Tracking)

    needs = tuple(dict.fromkeys(streams for choices in _STREAMS.values() for streams in choices))
    counts_frames = False

    def streams(self, available: Collection[StreamName]) -> tuple[StreamName, ...]:
        if self.source == "auto":
            return super().streams(available)
        for wanted in _STREAMS[self.source]:
            if set(wanted) <= set(available):
                return wanted
        raise BenchError(
            f"source={self.source} needs {' with '.join(wanted)}, "
            f"but there is only: {', '.join(available) or 'labels'}"
        )

    @property
    def reads_positions(self) -> bool:
        return False

    def extraction_key(self) -> dict[str, Any]:
        """`source` is left out: it only chooses the streams, which the cache knows."""
        settings = {name: asdict(getattr(self, name)) for name in ("boxes", "contact", "tracking")}
        return {"extractor": "contacts", **settings}

    def extract(self, recording: Recording) -> Arrays:
        """The graphs' changes and positions, the hands if they are given, and the boxes if those are read."""
        arrays: dict[str, NDArray[Any]] = {}
        if recording.hands:
            names = recording.hand_names or tuple(map(str, recording.hands))
            arrays |= {"hand_ids": np.array(recording.hands), "hand_names": np.array(names)}
        if recording.boxes and "boxes" in self.streams(recording.streams):
            boxes = recording.boxes()
            recording = replace(recording, boxes=Stream(lambda: boxes))
            arrays["boxes"] = _box_rows(boxes)
        return {**encode(self.graphs(recording), recording.n_frames, with_positions=True), **arrays}

    def featureless(self, features: Features, spans: Sequence[Span]) -> list[str]:
        return [why_no_contacts(features.arrays)] * len(spans)

    def tracks(self, features: Features) -> Tracks:
        """What `extract` gave, without the positions unless the method reads them."""
        return decode(features.arrays, self.reads_positions)

    def graphs(self, recording: Recording) -> Iterator[SceneGraph]:
        """The recording's graphs, from the streams that `source` chooses."""
        chosen = self.streams(recording.streams)
        if "graphs" in chosen and recording.graphs:
            return recording.graphs()
        if "boxes" in chosen and recording.boxes:
            return graphs_from_boxes(recording.boxes(), recording.n_frames, recording.fps, self.boxes)
        if "clouds" in chosen and recording.clouds:
            from bench.vision.contacts.graphs import graphs_from_clouds

            return graphs_from_clouds(recording.clouds(), self.contact)
        if "masks" in chosen and recording.masks:
            from bench.vision.contacts.masks import graphs_from_masks, graphs_from_masks_with_depth

            if "depth" in chosen and recording.depth:
                return graphs_from_masks_with_depth(
                    recording.masks(), recording.depth(), recording.intrinsics, self.contact
                )
            return graphs_from_masks(recording.masks(), self.contact)
        return (tracked.graph for tracked in self._tracked(recording))

    def _tracked(self, recording: Recording) -> Iterator["Tracked"]:
        from bench.vision.tracking.tracker import track

        assert recording.colour
        assert recording.depth
        return track(
            recording.colour(),
            recording.depth(),
            recording.intrinsics,
            recording.fps,
            self.tracking,
            self.contact,
        )

    def preview(self, shown: Shown) -> Iterator[NDArray[np.uint8]]:
        """The video with the segments or boxes that were read, their contacts, and the actions."""
        from bench.methods.sec import preview

        recording = shown.recording
        chosen = self.streams(recording.streams)
        scenes: Iterator[preview.Seen]
        if "colour" in chosen:
            scenes = (preview.Seen(tracked.graph, tracked.labels) for tracked in self._tracked(recording))
        else:
            scenes = preview.scenes_of(recording, chosen, self.graphs(recording))
        return preview.draw(recording, scenes, shown.segments)


def _box_rows(boxes: BoxTracks) -> NDArray[np.float64]:
    """Rows of track, frame, centre (3) and sides (3). A 2D box lies at a depth of 0, and has no thickness."""
    to_3d = ((0, 0), (0, 3 - boxes.low.shape[1]))
    centres, sides = np.pad((boxes.low + boxes.high) / 2, to_3d), np.pad(boxes.high - boxes.low, to_3d)
    return np.column_stack([boxes.track, boxes.frame, centres, sides])
