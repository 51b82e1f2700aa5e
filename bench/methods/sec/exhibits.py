"""Why SEC named an action as it did: the action's chain beside the models, and the contacts around it."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from bench.core.intervals import clip
from bench.core.segment import Span
from bench.methods.exhibits import Exhibit, Grid
from bench.methods.method import Question
from bench.methods.sec.chain import Rows
from bench.methods.sec.contact_chain import FILLS, contact_chain
from bench.methods.sec.parser import all_manipulations, manipulation_in
from bench.methods.sec.roles import Manipulation
from bench.methods.sec.scene import Scene
from bench.methods.sec.similarity import similarity

if TYPE_CHECKING:
    from bench.methods.sec.method import ActionStream, Sec

_MAX_STREAMS, _MAX_ROWS, _MAX_COLUMNS = 3, 10, 16
_KEY = "N: not touching. T: touching. A: absent. Each column begins at the frame above it."
_TIES = "Of equally similar models, the one with more training samples of its own chain comes first."


def chain_exhibits(method: "Sec", scene: Scene, question: Question) -> Iterator[Exhibit]:
    """The chains behind the answer, each beside the models of the predicted and the true class."""
    streams = streams_behind(method, scene, question)
    if not streams:
        yield Exhibit("No chain", note="No hand was found to grasp anything here, so no model was tried.")
    for stream in streams:
        grids = [_stream_grid(stream), *_model_grids(method, stream.chain, question)]
        note = f"{_KEY} {_TIES} A chain is Unknown below a similarity of {method.limit:.0%}."
        yield Exhibit("The chain beside the models", grids, note)
    yield from _contacts(scene, question.span)


def streams_behind(method: "Sec", scene: Scene, question: Question) -> list["ActionStream"]:
    """The streams that gave the answer. Without an answer, those of the manipulation that is nearest."""
    if not (manipulation := _manipulation(scene, question)):
        return []
    streams = method.parallel_streams(scene, manipulation)
    named = set(question.answer.secondary if question.answer else ())
    own = [
        stream
        for stream in streams
        if named & {scene.tracks.name_of(each.node, manipulation.grasp.span) for each in stream.secondaries}
    ]
    return (own or streams)[:_MAX_STREAMS]


def _manipulation(scene: Scene, question: Question) -> Manipulation | None:
    if question.task == "classify":
        return manipulation_in(scene, question.span)
    span = question.answer.span if question.answer else question.span
    hand = question.answer.hand if question.answer else question.hand
    near = [
        found
        for found in all_manipulations(scene)
        if span.overlap(found.grasp.span)
        and hand in (None, scene.tracks.name_of(found.grasp.hand, found.grasp.span))
    ]
    return max(near, key=lambda found: span.iou(found.grasp.span), default=None)


def _stream_grid(stream: "ActionStream") -> Grid:
    grasp = stream.manipulation.grasp

    def name(node: int) -> str:
        return stream.scene.tracks.name_of(node, grasp.span)

    names = [f"hand {name(grasp.hand)}, {name(grasp.primary)}"]
    for secondary in stream.secondaries:
        if secondary.steadier is not None:
            context = f"held by {name(secondary.steadier)}"
        else:
            context = "a new piece" if secondary.before == secondary.after else "a third object"
        pairs = f"{name(grasp.primary)}, {name(secondary.node)}", f"{name(secondary.node)}, {context}"
        names += pairs[: len(secondary.rows)]
    frames = stream.manipulation.key_frames(stream.secondaries)
    return _grid("Seen", stream.chain, names, ["before", *map(str, frames)])


def _model_grids(method: "Sec", chain: Rows, question: Question) -> Iterator[Grid]:
    """Of each class that matters, the model that is most like `chain`."""
    similarities = method.similarities(chain)
    roles = {next(iter(similarities)): "most similar"} | question.labels
    for label, role in roles.items():
        if models := [model for model in method.models if model.label == label]:
            model = max(models, key=lambda model: (similarity(model.rows, chain), model.support))
            yield _grid(f"Model of {label} ({role}): {similarities[label]:.0%} similar", model.rows)


def _contacts(scene: Scene, span: Span) -> Iterator[Exhibit]:
    near = Span(span.start - scene.settle_frames, span.stop + scene.settle_frames)
    for window in clip([near], scene.tracks.extent):
        chain = contact_chain(scene, window, _MAX_ROWS, _MAX_COLUMNS)
        if chain.rows:
            grid = _grid("", chain.rows, chain.names, [str(frame) for frame in chain.frames])
            cut = "" if chain.is_whole else " Only the longest contacts and the first changes are shown."
            yield Exhibit("All contacts that change here", [grid], f"These are the mended tracks.{cut}")


def _grid(caption: str, rows: Rows, names: Sequence[str] = (), frames: Sequence[str] = ()) -> Grid:
    return Grid(caption, [list(row) for row in rows], names, frames, FILLS)
