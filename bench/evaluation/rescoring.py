"""Further metrics for a finished run, from the truth and the predictions in its folder."""

from collections.abc import Sequence

from bench.core.errors import blamed
from bench.evaluation.scoring import mean_over_folds, score_groups
from bench.metrics.metric import Metric
from bench.records.run import Run


def with_metrics(run: Run, metrics: Sequence[Metric]) -> Run:
    """A copy of the run that has these scores too, by fold and by unit. Its folder stays as it is."""
    if not (missing := [metric for metric in metrics if metric.name not in run.metrics]):
        return run
    protocol, tested = run.full_protocol(), run.recordings.items()
    with blamed(f"{run.folder} cannot be scored"):
        if not any(metric.applies(protocol) for metric in missing):
            return run
        arguments = protocol, run.truth(), run.predictions(), {key: item.n_frames for key, item in tested}
        by_fold = score_groups(*arguments, {key: item.fold for key, item in tested}, missing)
        unit_of = {key: str(item.subject) if run.unit == "subject" else item.id for key, item in tested}
        by_unit = score_groups(*arguments, unit_of, missing)
    folds = {name: scores | by_fold.get(name, {}) for name, scores in run.folds.items()}
    units = {name: scores | by_unit.get(name, {}) for name, scores in run.units.items()}
    return run.model_copy(update={"metrics": mean_over_folds(folds.values()), "folds": folds, "units": units})
