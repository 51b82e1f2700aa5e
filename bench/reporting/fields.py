"""What says which run this is, under the same names in JSON, CSV and MLflow."""

from bench.records.run import Run


def run_fields(run: Run) -> dict[str, str | int]:
    return {
        "method": run.method.name,
        "dataset": run.dataset.name,
        "protocol": run.protocol.name,
        "task": run.protocol.task,
        "seed": run.seed,
        "simulated": run.simulated,
        "given_tracks": run.method.given_tracks,
        "given_hands": run.method.given_hands,
        "without_depth": run.method.without_depth,
        "protocol_hash": run.protocol.hash,
        "data_hash": run.dataset.hash,
    }
