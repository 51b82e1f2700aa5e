"""Contact graphs from the most refined stream that a recording has."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray

from bench.core import learned
from bench.core.errors import BenchError
from bench.core.recording import Recording, Stream, StreamName
from bench.core.scene import BoxTracks, SceneGraph
from bench.core.segment import Span
from bench.methods.method import Arrays, Features, Method, Shown
from bench.methods.sec.tracks import Tracks, decode, encode, given_hands, naming_arrays, why_no_contacts
from bench.vision.contacts.boxes import BoxContact, graphs_from_boxes
from bench.vision.contacts.settings import Contact
from bench.vision.tracking.settings import Tracking
from bench.vision.video.settings import VideoTracking

if TYPE_CHECKING:
    from bench.vision.tracking.tracker import Tracked
    from bench.vision.video.key_masks import KeyMasks


Source = Literal["auto", "graphs", "clouds", "masks", "masks-2d", "boxes", "video", "video-2d", "rgbd"]
_STREAMS: dict[Source, tuple[tuple[StreamName, ...], ...]] = {
    "graphs": (("graphs",),),
    "clouds": (("clouds",),),
    "masks": (("masks", "depth"), ("masks",)),
    "masks-2d": (("masks",),),
    "boxes": (("boxes",),),
    "video": (("colour", "depth"), ("colour",)),
    "video-2d": (("colour",),),
    "rgbd": (("colour", "depth"),),
}
_NO_HAND = (
    "the video tracker found no hand. Show it one in prompts.csv, with a name such as left hand "
    "(docs/prompts.md)"
)


@dataclass
class ReadsContacts(Method):
    """A method whose features are a recording's contact graphs. `source` forces one kind of stream.

    The modules that read pixels are imported only when needed, so that given graphs are read at once.
    """

    source: Source = "auto"
    boxes: BoxContact = field(default_factory=BoxContact)
    contact: Contact = field(default_factory=Contact)
    tracking: Tracking = field(default_factory=Tracking)
    video: VideoTracking = field(default_factory=VideoTracking)

    needs = tuple(dict.fromkeys(streams for choices in _STREAMS.values() for streams in choices))
    counts_frames = False
    takes_prompts = True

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

    def tracks_video(self, streams: Collection[StreamName]) -> bool:
        """Whether networks find the objects in these chosen streams. With depth, another tracker can."""
        if self.source == "auto" and "depth" in streams and not learned.installed():
            return False
        return "colour" in streams and self.source != "rgbd"

    def prepare(self, streams: Collection[StreamName]) -> None:
        if self.tracks_video(streams):
            learned.require("Finding objects in colour video")

    def pretrained(self, streams: Collection[StreamName]) -> tuple[str, ...]:
        return (self.video.model, self.video.hand_model) if self.tracks_video(streams) else ()

    @property
    def reads_positions(self) -> bool:
        return False

    def extraction_key(self) -> dict[str, Any]:
        """`source` is left out: it only chooses the streams and the networks, which the cache knows."""
        settings = {name: asdict(getattr(self, name)) for name in ("boxes", "contact", "tracking")}
        video = asdict(replace(self.video, model="", hand_model="", device="auto"))
        return {"extractor": "contacts", **settings, "video": video}

    def extract(self, recording: Recording) -> Arrays:
        """The graphs' changes and positions, any hands and names, and the boxes or the video's masks."""
        arrays: Arrays = {}
        if self.tracks_video(chosen := self.streams(recording.streams)):
            recording, arrays = self._tracked_in_video(recording)
            graphs = self._graphs_of_masks(recording)
        else:
            if recording.boxes and "boxes" in chosen:
                boxes = recording.boxes()
                recording = replace(recording, boxes=Stream(lambda: boxes))
                arrays = {"boxes": _box_rows(boxes)}
            graphs = self.graphs(recording)
        changes = encode(graphs, recording.n_frames, with_positions=True)
        return {**changes, **naming_arrays(recording), **arrays}

    def featureless(self, features: Features, spans: Sequence[Span]) -> list[str]:
        lacks_hand = "video.maps" in features.arrays and not given_hands(features.arrays)
        return [_NO_HAND if lacks_hand else why_no_contacts(features.arrays)] * len(spans)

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
        if "masks" in chosen:
            return self._graphs_of_masks(recording if "depth" in chosen else replace(recording, depth=None))
        if self.tracks_video(chosen):
            return self._graphs_of_masks(self._tracked_in_video(recording)[0])
        return (tracked.graph for tracked in self._tracked_in_rgbd(recording))

    def _graphs_of_masks(self, recording: Recording) -> Iterator[SceneGraph]:
        from bench.vision.contacts.masks import graphs_from_masks, graphs_from_masks_with_depth
        from bench.vision.contacts.motion import graphs_from_motion
        from bench.vision.contacts.ranging import Ranging

        assert recording.masks
        depth, camera = recording.depth, recording.intrinsics
        if recording.still_camera:
            ranging = Ranging(depth(), camera, self.contact) if depth else None
            return graphs_from_motion(
                recording.masks(), recording.hands, recording.fps, self.contact, ranging
            )
        if depth:
            return graphs_from_masks_with_depth(recording.masks(), depth(), camera, self.contact)
        return graphs_from_masks(recording.masks(), self.contact)

    def _tracked_in_video(self, recording: Recording) -> tuple[Recording, Arrays]:
        """The recording with masks, and those masks as arrays for the cache."""
        from bench.methods.sec.video import key_masks

        masks = key_masks(recording, self.video)
        return self._with_masks(recording, masks), masks.arrays()

    def tracked(self, video: Recording, features: Features) -> Recording:
        """A video with the masks and hands that `extract` found in it. No network runs."""
        from bench.vision.video.key_masks import KeyMasks

        return self._with_masks(video, KeyMasks.of(features.arrays))

    def _with_masks(self, video: Recording, masks: "KeyMasks") -> Recording:
        from bench.methods.sec.video import with_masks

        return with_masks(video, masks, "depth" in self.streams(video.streams), self.tracking.register)

    def _tracked_in_rgbd(self, recording: Recording) -> Iterator["Tracked"]:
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
        if self.tracks_video(chosen):
            recording = self.tracked(recording, shown.features)
            scenes = preview.scenes_of(recording, ["masks"], self._graphs_of_masks(recording))
        elif "colour" in chosen:
            scenes = (
                preview.Seen(tracked.graph, tracked.labels) for tracked in self._tracked_in_rgbd(recording)
            )
        else:
            scenes = preview.scenes_of(recording, chosen, self.graphs(recording))
        return preview.draw(recording, scenes, shown.segments)


def _box_rows(boxes: BoxTracks) -> NDArray[np.float64]:
    """Rows of track, frame, centre (3) and sides (3). A 2D box lies at a depth of 0, and has no thickness."""
    to_3d = ((0, 0), (0, 3 - boxes.low.shape[1]))
    centres, sides = np.pad((boxes.low + boxes.high) / 2, to_3d), np.pad(boxes.high - boxes.low, to_3d)
    return np.column_stack([boxes.track, boxes.frame, centres, sides])
