"""`sec`: recognition by similarity to learned model chains."""

import json
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import TypeAdapter

from bench.core.errors import BenchError
from bench.core.intervals import MOST
from bench.core.segment import UNKNOWN, Segment, Span
from bench.core.settings import Checked, Share
from bench.methods.exhibits import Exhibit
from bench.methods.memo import remembered
from bench.methods.method import Arrays, Features, Question, Shown, Training
from bench.methods.sec.chain import Rows
from bench.methods.sec.hypotheses import best_hypothesis
from bench.methods.sec.learning import ModelChain, learn_online
from bench.methods.sec.parser import all_manipulations, manipulation_in, read_scene
from bench.methods.sec.repairs.naming import estimate_threshold, merged, with_variants
from bench.methods.sec.roles import Manipulation, Secondary
from bench.methods.sec.scene import Scene
from bench.methods.sec.settings import Parsing
from bench.methods.sec.similarity import similarity
from bench.methods.sec.sources import ReadsContacts


@dataclass(frozen=True, eq=False)
class ActionStream:
    """One action's share of a manipulation: the hand, the primary object and some secondary objects."""

    scene: Scene
    manipulation: Manipulation
    secondaries: tuple[Secondary, ...]

    @property
    def chain(self) -> Rows:
        return self.manipulation.chain(self.secondaries)


@dataclass
class Sec(ReadsContacts, Checked):
    """Semantic event chains (Aksoy et al.), from contacts and their timing alone.

    learning       `online` finds the models without labels, which only name them afterwards
    threshold      the similarity below which an action is Unknown; estimated in training if not given
    variant_share  the share of a class's samples from which another chain gets a model of its own
    """

    parsing: Parsing = field(default_factory=Parsing)
    learning: Literal["batch", "online"] = "batch"
    threshold: Share | None = None
    variant_share: Share = 0.05

    def __post_init__(self) -> None:
        super().__post_init__()
        self.models: list[ModelChain] = []
        self.limit = 0.0

    def scene(self, features: Features, hand_ids: Collection[int] = ()) -> Scene:
        """The recording's mended tracks and its hands. Nothing in them is learned, so folds share them."""

        def read() -> Scene:
            return read_scene(self.tracks(features), features.fps, self.parsing, hand_ids)

        if type(self).tracks is not ReadsContacts.tracks:  # A subclass's tracks may depend on anything.
            return read()
        settings = features.fps, self.parsing, self.reads_positions, tuple(hand_ids)
        return remembered(features.arrays, "scene", settings, read)

    def fit(self, training: Training) -> None:
        scenes = [self.scene(example.features) for example in training.examples]
        self.learn(*self.samples(training, scenes), training.seed)

    def learn(self, streams: Sequence[ActionStream], labels: Sequence[str], seed: int) -> None:
        chains = [stream.chain for stream in streams]
        if self.learning == "batch":
            counts: dict[str, Counter[Rows]] = defaultdict(Counter)
            for chain, label in zip(chains, labels, strict=True):
                counts[label][chain] += 1
            self.models = [m for k in sorted(counts) for m in with_variants(k, counts, self.variant_share)]
        else:
            order = np.random.default_rng(seed).permutation(len(chains)).tolist()
            models, taken = learn_online([chains[index] for index in order], self.threshold)
            votes = [Counter[str]() for _ in models]
            for index, model in zip(order, taken, strict=True):
                votes[model][labels[index]] += 1
            self.models = [
                replace(model, label=max(sorted(vote), key=vote.__getitem__))
                for model, vote in zip(models, votes, strict=True)
            ]
        within: list[float] = []
        between: list[float] = []
        for chain, label in zip(chains, labels, strict=True):
            scores = self.similarities(chain)
            within.append(scores.pop(label, 0.0))
            between += scores.values()
        self.limit = estimate_threshold(within, between) if self.threshold is None else self.threshold

    def similarities(self, chain: Rows) -> dict[str, float]:
        """Each class's best similarity to `chain`. Of equals, the better supported model is first."""
        scores: dict[str, float] = {}
        scored = [(similarity(model.rows, chain), model) for model in self.models]
        for score, model in sorted(scored, key=lambda item: (-item[0], -item[1].support)):
            scores.setdefault(model.label, score)
        return scores

    def name(self, stream: ActionStream) -> tuple[str, dict[str, float]]:
        """The stream's class, and the score of every class."""
        scores = self.similarities(stream.chain)
        label = next(iter(scores))
        return label if scores[label] >= self.limit else UNKNOWN, scores

    def classify(self, features: Features, spans: Sequence[Span]) -> list[Segment]:
        scene = self.scene(features)
        segments = []
        for span in spans:
            manipulation = manipulation_in(scene, span)
            actions = self.recognise(scene, manipulation) if manipulation else [Segment(*span, UNKNOWN, 0.0)]
            segments.append(replace(actions[0], start=span.start, stop=span.stop))
        return segments

    def segment(self, features: Features) -> list[Segment]:
        return self.parse(self.scene(features))

    def parse(self, scene: Scene) -> list[Segment]:
        """All the scene's actions in time order. Time without one is idle."""
        return [action for found in all_manipulations(scene) for action in self.recognise(scene, found)]

    def recognise(self, scene: Scene, manipulation: Manipulation) -> list[Segment]:
        """The best hypothesis's parallel actions, the most salient first."""
        actions = [self._action(stream) for stream in self.parallel_streams(scene, manipulation)]
        return merged(actions) if self.parsing.merge_streams else actions

    def parallel_streams(self, scene: Scene, manipulation: Manipulation) -> list[ActionStream]:
        secondaries = manipulation.secondaries

        def stream(indices: tuple[int, ...]) -> ActionStream:
            return ActionStream(scene, manipulation, tuple(secondaries[index] for index in indices))

        def score(indices: tuple[int, ...]) -> float:
            return max(self.similarities(stream(indices).chain).values())

        if len(secondaries) < 2 or not self.parsing.secondary_objects:
            return [ActionStream(scene, manipulation, secondaries)]
        return [stream(indices) for indices in best_hypothesis(len(secondaries), score)]

    def _action(self, stream: ActionStream) -> Segment:
        grasp = stream.manipulation.grasp
        label, scores = self.name(stream)

        def known_as(node: int) -> str:
            return stream.scene.tracks.name_of(node, grasp.span)

        return Segment(
            *grasp.span,
            label,
            score=max(scores.values()),
            hand=known_as(grasp.hand),
            primary=known_as(grasp.primary),
            secondary=tuple(known_as(secondary.node) for secondary in stream.secondaries),
            key_frames=stream.manipulation.key_frames(stream.secondaries),
            class_scores=scores,
        )

    def samples(self, training: Training, scenes: Sequence[Scene]) -> tuple[list[ActionStream], list[str]]:
        """A stream for each labelled action in the examples' `scenes`, and its label.

        Where labels overlap, nothing says which stream is which, so such samples serve only the classes
        that have no other.
        """
        alone: list[tuple[ActionStream, str]] = []
        parallel: list[tuple[ActionStream, str]] = []
        for example, scene in zip(training.examples, scenes, strict=True):
            for segment, is_alone in _with_solitude(example.segments):
                if training.task == "segment" and segment.label == training.background:
                    continue
                if found := manipulation_in(scene, segment.span):
                    taught = found.secondaries[:1] if self.parsing.salient_samples else found.secondaries
                    sample = ActionStream(scene, found, taught), segment.label
                    (alone if is_alone else parallel).append(sample)
        covered = {label for _, label in alone}
        samples = alone + [sample for sample in parallel if sample[1] not in covered]
        if not samples:
            raise BenchError("no hand touches anything in any training segment: check the contacts")
        return [stream for stream, _ in samples], [label for _, label in samples]

    def require_chains(self) -> None:
        """Refuse to go on unless model chains were learned."""
        if not self.models:
            raise BenchError("fit the method, or load a saved model, before using it on-line")

    def state(self) -> Arrays:
        return {
            "models": np.array(json.dumps([asdict(m) for m in self.models])),
            "limit": np.array(self.limit),
        }

    def restore(self, state: Arrays) -> None:
        self.models = TypeAdapter(list[ModelChain]).validate_json(state["models"].item())
        self.limit = float(state["limit"].item())

    def explain(self, folder: Path, train: Sequence[Shown], test: Sequence[Shown]) -> None:
        from bench.io.figures import save_figure
        from bench.methods.sec.figures import draw_chain, draw_models

        save_figure(draw_models(self.models, self.limit), folder / "models.png")
        if test:
            shown = max(test, key=lambda shown: len(shown.segments))
            figure = draw_chain(shown.recording.id, self.scene(shown.features), shown.segments)
            save_figure(figure, folder / "chain.png")

    def explain_spans(self, train: Sequence[Shown], questions: Sequence[Question]) -> list[list[Exhibit]]:
        scene_of = cache(self.scene)
        return [self.exhibits(scene_of(question.shown.features), question) for question in questions]

    def exhibits(self, scene: Scene, question: Question) -> list[Exhibit]:
        """What `explain_spans` gives for one question about `scene`."""
        from bench.methods.sec.exhibits import chain_exhibits

        return list(chain_exhibits(self, scene, question))


def _with_solitude(segments: Sequence[Segment]) -> Iterator[tuple[Segment, bool]]:
    """Each segment, and whether no other covers over half of it."""
    ordered = sorted(segments, key=lambda segment: segment.span)
    shared: set[int] = set()
    for index, segment in enumerate(ordered):
        for later in range(index + 1, len(ordered)):
            if not (common := segment.span.overlap(ordered[later].span)):
                break
            shared |= {k for k in (index, later) if common > MOST * ordered[k].span.length}
        yield segment, index not in shared
