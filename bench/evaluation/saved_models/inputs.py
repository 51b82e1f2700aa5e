"""What a user is told if a model finds its objects in another way than it did in training."""

from collections.abc import Collection, Iterator, Mapping, Sequence

from bench.core.recording import Recording, StreamName
from bench.evaluation.saved_models.file import Model
from bench.features.streams import TRACKS, pretrained_digests


def input_notes(model: Model, recording: Recording, chosen: Collection[StreamName]) -> Iterator[str]:
    """Sentences on a model that is about to read the `chosen` streams of a recording."""
    trained, weights = model.record.method, pretrained_digests(model.method, chosen)
    was_tracked, is_tracked = (not TRACKS.isdisjoint(streams) for streams in (trained.streams, chosen))
    has_other_weights = list(weights.values()) != list(trained.pretrained.values())
    has_other_streams = bool(weights) and set(chosen) != set(trained.streams)
    if has_other_weights or has_other_streams or was_tracked != is_tracked:
        yield (
            f"This model was trained on {_route(trained.streams, trained.pretrained)}, and now reads "
            f"{_route(list(chosen), weights)}. It may do worse than it did on its own data."
        )
    if weights and recording.still_camera and not is_tracked:
        yield f"The masks of {recording.id} are not read. To use them, add --set source=masks."


def _route(streams: Sequence[str], weights: Mapping[str, str]) -> str:
    networks = " and ".join(f"{name} ({digest[:6]})" for name, digest in weights.items())
    if networks:
        return f"{' with '.join(streams)} through {networks}"
    return " with ".join(streams) + (" without pretrained networks" if "colour" in streams else "")
