"""What says which run this is, under the same names in JSON, CSV and MLflow, and in words."""

from collections import defaultdict

from bench.metrics.registry import metric_named
from bench.protocols.protocol import some_of
from bench.records.run import Run
from bench.reporting.wording import counted, listed

KEPT_APART = {
    "datasets": "Training and test are different datasets.",
    "subjects": "Folds keep subjects apart.",
    "recordings": "Folds keep recordings apart. No subjects are named, so one person can be on both sides.",
}


def run_fields(run: Run) -> dict[str, str | int]:
    return {
        "method": run.method.name,
        "dataset": run.dataset.name,
        "protocol": run.protocol.name,
        "task": run.protocol.task,
        "kept_apart": run.kept_apart,
        "seed": run.seed,
        "simulated": run.simulated,
        "given_tracks": run.method.given_tracks,
        "given_hands": run.method.given_hands,
        "pretrained": bool(run.method.pretrained),
        "without_depth": run.method.without_depth,
        "protocol_hash": run.protocol.hash,
        "data_hash": run.dataset.hash,
    }


def fold_notes(run: Run) -> list[str]:
    """Sentences on what the run's folds keep apart, and on what they cannot have learned."""
    notes = [KEPT_APART[run.kept_apart]]
    if n_val := run.protocol.n_val:
        notes.append(
            f"Kept for tuning, and neither trained on nor tested: {counted(n_val, 'val recording')}."
        )
    if untrained := run.protocol.untrained:
        by_fold = "; ".join(f"{some_of(classes)} in fold {fold}" for fold, classes in untrained.items())
        notes.append(f"Tested but never trained on, and so counted as errors: {by_fold}.")
    return notes


def transfer_notes(run: Run) -> list[str]:
    """Sentences on what a transfer trained and tested on. Other runs have none."""
    if not (transfer := run.transfer):
        return []
    return [
        f"Trained on {counted(transfer.n_trained, 'recording')} and tested on "
        f"{counted(sum(transfer.support.values()), 'action')}.",
        f"Chance accuracy is {transfer.chance:.1f}.",
        f"Unmapped classes: {', '.join(transfer.unmapped) or 'none'}.",
    ]


def merged_classes(run: Run) -> str:
    """The classes that some of the run's scores count as one, as in "Chopping and Cutting", or no text."""
    if "accuracy_merged" not in run.metrics:  # Every protocol that merges classes has this score.
        return ""
    merged = run.full_protocol().merged
    groups: dict[str, set[str]] = defaultdict(set)
    for label in {*merged, *run.classes}:
        groups[merged.get(label, label)].add(label)
    return "; ".join(sorted(listed(sorted(group)) for group in groups.values() if len(group) > 1))


def merged_notes(run: Run) -> list[str]:
    """A sentence that names the run's scores in which some classes count as one, if it has any."""
    if not (classes := merged_classes(run)):
        return []
    scores = [name for name in run.metrics if metric_named(name).merged]
    return [f"Counted as one class in {listed(scores)}: {classes}."]
