"""What says which run this is, under the same names in JSON, CSV and MLflow, and in words."""

from bench.protocols.protocol import some_of
from bench.records.run import Run
from bench.reporting.wording import counted

_KEPT_APART = {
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
        "without_depth": run.method.without_depth,
        "protocol_hash": run.protocol.hash,
        "data_hash": run.dataset.hash,
    }


def fold_notes(run: Run) -> list[str]:
    """Sentences on what the run's folds keep apart, and on what they cannot have learned."""
    notes = [_KEPT_APART[run.kept_apart]]
    if n_val := run.protocol.n_val:
        notes.append(
            f"Kept for tuning, and neither trained on nor tested: {counted(n_val, 'val recording')}."
        )
    if untrained := run.protocol.untrained:
        listed = "; ".join(f"{some_of(classes)} in fold {fold}" for fold, classes in untrained.items())
        notes.append(f"Tested but never trained on, and so counted as errors: {listed}.")
    return notes
