"""Further metrics for a finished run, from the truth and the predictions in its folder."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from bench.core.segment import Segment
from bench.evaluation.scoring import mean_over_folds, score_fold
from bench.metrics.metric import Metric
from bench.records.run import Run, Scores


def with_metrics(run: Run, metrics: Sequence[Metric]) -> Run:
    """A copy of the run that has these scores too, by fold and by unit. Its folder stays as it is."""
    if not (missing := [metric for metric in metrics if metric.name not in run.metrics]):
        return run
    protocol, truth, predicted = run.full_protocol(), run.truth(), run.predictions()
    n_frames = {key: item.n_frames for key, item in run.recordings.items()}

    def extended(scores: dict[str, Scores], groups: Iterable[str | None]) -> dict[str, Scores]:
        parts: dict[str | None, dict[str, list[Segment]]] = defaultdict(dict)
        for key, group in zip(run.recordings, groups, strict=True):
            parts[group][key] = truth[key]
        return {
            group: own | score_fold(protocol, parts[group], predicted, n_frames, missing)
            for group, own in scores.items()
        }

    tested = run.recordings.values()
    folds = extended(run.folds, (item.fold for item in tested))
    units = extended(run.units, (item.subject if run.unit == "subject" else item.id for item in tested))
    return run.model_copy(update={"metrics": mean_over_folds(folds.values()), "folds": folds, "units": units})
