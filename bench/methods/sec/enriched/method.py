"""`sec-enriched`: the labels choose the level at which the enriched chains are learned."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from bench.core.errors import BenchError
from bench.core.segment import UNKNOWN, Segment, Span
from bench.core.settings import Share
from bench.methods.exhibits import Exhibit
from bench.methods.method import Arrays, Features, Question, Shown, Training
from bench.methods.sec.enriched.activities import Activities
from bench.methods.sec.enriched.centroids import Opinion
from bench.methods.sec.enriched.layout import Flags, Indices
from bench.methods.sec.enriched.levels import Level, apparent_level
from bench.methods.sec.enriched.manipulations import RelationLayer, Relations, main_stream, stream_cues
from bench.methods.sec.enriched.primitives import Primitives
from bench.methods.sec.enriched.samples import INNER_FOLDS, clearly_better, folds_of
from bench.methods.sec.enriched.storage import restored, stored
from bench.methods.sec.enriched.take import Take
from bench.methods.sec.layered import mixed_families
from bench.methods.sec.method import ActionStream, Sec
from bench.methods.sec.parser import manipulation_in
from bench.methods.sec.scene import Scene


@dataclass
class EnrichedSec(Sec):
    """SEC with static and dynamic relations, for primitives, single manipulations or whole activities.

    min_familiarity  a primitive or an activity that is less familiar than this is Unknown
    """

    min_familiarity: Share = 0.01

    def __post_init__(self) -> None:
        super().__post_init__()
        self.level: Level = "manipulations"
        self.needs_positions = False
        self.primitives: Primitives | None = None
        self.relations: Relations | None = None
        self.activities: Activities | None = None

    @property
    def reads_positions(self) -> bool:
        return True

    def featureless(self, features: Features, spans: Sequence[Span]) -> list[str]:
        """Where things move, there is something to describe even if nothing touches."""
        if Take(features, self.scene).has_positions:
            return [""] * len(spans)
        return super().featureless(features, spans)

    def take(self, features: Features) -> Take:
        """The recording as the levels read it. Only chains can do without the geometry that was learned."""
        take = Take(features, self.scene)
        shows_things = len(features.arrays["presence"]) > 0
        if self.needs_positions and self.level != "manipulations" and shows_things and not take.has_positions:
            raise BenchError(
                f"the model learned {self.level} from positions, and this recording has only contacts. "
                "Give it boxes, masks or graphs with positions, or train on recordings without them."
            )
        return take

    def fit(self, training: Training) -> None:
        self.__post_init__()
        takes = [self.take(example.features) for example in training.examples]
        self.needs_positions = all(take.has_positions for take in takes)
        self.level = apparent_level(training, takes)
        if self.level == "primitives":
            self.primitives = Primitives.learned(training, takes)
            return
        if training.task == "classify":
            self._learn_spans(training, takes)
        if self.level == "manipulations":
            self._learn_manipulations(training, takes)

    def _learn_spans(self, training: Training, takes: Sequence[Take]) -> None:
        """Learn the given spans as wholes. Held-out spans may then overrule the apparent level."""
        items = [(k, segment) for k, example in enumerate(training.examples) for segment in example.segments]
        labelled = [(takes[k], segment) for k, segment in items]
        folds = _folds(training, [k for k, _ in items], [segment.label for _, segment in items])
        self.activities, span_hits = Activities.learned(labelled, folds, training.seed)
        streams = [main_stream(take.scene, segment.span) for take, segment in labelled]
        chain_hits = self._chain_hits(streams, [segment.label for _, segment in items], folds, training.seed)
        if clearly_better(span_hits, chain_hits) or not any(streams):
            self.level = "activities"
        elif clearly_better(chain_hits, span_hits):
            self.level = "manipulations"

    def _chain_hits(
        self, streams: Sequence[ActionStream | None], labels: Sequence[str], folds: Indices, seed: int
    ) -> Flags:
        """Which spans the chains, with the layers of their families, name rightly when held out."""
        hits = np.zeros(len(streams), bool)
        found = {index: stream for index, stream in enumerate(streams) if stream}
        for fold in np.unique(folds):
            if taught := [index for index in found if folds[index] != fold]:
                trial = replace(self)
                trial._learn_streams(
                    [found[i] for i in taught], [labels[i] for i in taught], folds[taught], seed
                )
                for index in found.keys() - taught:
                    hits[index] = trial.name(found[index])[0] == labels[index]
        return hits

    def _learn_manipulations(self, training: Training, takes: Sequence[Take]) -> None:
        example_of = {take.scene: index for index, take in enumerate(takes)}
        streams, labels = self.samples(training, list(example_of))
        folds = _folds(training, [example_of[stream.scene] for stream in streams], labels)
        self._learn_streams(streams, labels, folds, training.seed)

    def _learn_streams(
        self, streams: Sequence[ActionStream], labels: Sequence[str], folds: Indices, seed: int
    ) -> None:
        self.learn(streams, labels, seed)

        def layer(members: Sequence[int]) -> RelationLayer:
            cues = [stream_cues(streams[index]) for index in members]
            return RelationLayer.learned(cues, [labels[index] for index in members], folds[list(members)])

        families = mixed_families(self, streams, labels)
        layers = [layer(members) for members in families.values()]
        self.relations = Relations(layer(range(len(streams))), layers, np.array(list(families), str))

    def name(self, stream: ActionStream) -> tuple[str, dict[str, float]]:
        return self._name(stream, None)

    def _name(self, stream: ActionStream, of_span: Opinion | None) -> tuple[str, dict[str, float]]:
        assert self.relations
        return self.relations.name(stream_cues(stream), self.similarities(stream.chain), self.limit, of_span)

    def classify(self, features: Features, spans: Sequence[Span]) -> list[Segment]:
        take = self.take(features)
        if self.primitives:
            return self.primitives.classify(take, spans, self.min_familiarity)
        if self.activities is None:
            return super().classify(features, spans)
        if self.level == "activities":
            return [self.activities.name(take, span, self.min_familiarity) for span in spans]
        return [self._manipulation(self.activities, take, span) for span in spans]

    def _manipulation(self, activities: Activities, take: Take, span: Span) -> Segment:
        """A given span's class by its chain, its relations and, against the parser's slips, its whole."""
        if (manipulation := manipulation_in(take.scene, span)) is None:
            action = activities.name(take, span, self.min_familiarity)
            sure = action.label != UNKNOWN and activities.opinion(take, span).vouches_for(action.label)
            return action if sure else Segment(*span, UNKNOWN, 0.0)
        stream = self.parallel_streams(take.scene, manipulation)[0]
        label, scores = self._name(stream, activities.opinion(take, span))
        action = self.recognise(take.scene, manipulation)[0]
        return replace(
            action,
            start=span.start,
            stop=span.stop,
            label=label,
            score=max(scores.values()),
            class_scores=scores,
        )

    def segment(self, features: Features) -> list[Segment]:
        if self.primitives:
            return self.primitives.segment(self.take(features), self.min_familiarity)
        if self.activities and self.level == "activities":
            return self.activities.segment(self.take(features), self.min_familiarity)
        return super().segment(features)

    def require_chains(self) -> None:
        if self.level != "manipulations":
            raise BenchError(
                f"on-line recognition names single manipulations, but this model learned {self.level}, "
                "which need the whole recording. Use bench.predict."
            )
        super().require_chains()

    def state(self) -> Arrays:
        state = {
            **super().state(),
            "level": np.array(self.level),
            "needs_positions": np.array(self.needs_positions),
        }
        for name in ("primitives", "relations", "activities"):
            if (part := getattr(self, name)) is not None:
                state |= stored(name, part)
        return state

    def restore(self, state: Arrays) -> None:
        super().restore(state)
        self.level, self.needs_positions = state["level"].item(), state["needs_positions"].item()
        parts = {key.partition(".")[0] for key in state}
        for name, kind in (("primitives", Primitives), ("relations", Relations), ("activities", Activities)):
            setattr(self, name, restored(name, kind, state) if name in parts else None)

    def explain(self, folder: Path, train: Sequence[Shown], test: Sequence[Shown]) -> None:
        from bench.io.figures import save_figure
        from bench.methods.sec.enriched.explanation import draw_relations

        if self.level == "manipulations":
            super().explain(folder, train, test)
        if figure := draw_relations(self, test):
            save_figure(figure, folder / "relations.png")

    def exhibits(self, scene: Scene, question: Question) -> list[Exhibit]:
        from bench.methods.sec.enriched.exhibits import relation_exhibits

        chains = super().exhibits(scene, question) if self.level == "manipulations" else []
        return [*chains, *relation_exhibits(self, question)]


def _folds(training: Training, examples: Sequence[int], labels: Sequence[str]) -> Indices:
    return folds_of([training.examples[index].subject for index in examples], examples, labels, INNER_FOLDS)
