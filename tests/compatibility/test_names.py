"""Every Python name that release 0.1.0 documented or exported still imports."""

import inspect
from pkgutil import iter_modules, resolve_name

import pytest

import bench

EXPORTED = """
    Arrays BenchError BoxTracks Dataset Example Features Fold IDLE Method Model OnlineRecogniser Protocol
    Recording Run SceneGraph Segment Shown Span Stream Training UNKNOWN cache_contents check_dataset
    check_method compare extract extract_dataset features_of fetch_dataset fit leaderboard list_datasets
    list_methods load_model log make_method open_dataset open_recording predict prune_cache read_run read_runs
    run run_grid score score_on_dataset serve_ui transfer write_report
"""
DOCUMENTED = [
    "bench.api:publish",
    "bench.datasets.check:check_dataset",
    "bench.datasets.own:open_recording",
    "bench.evaluation.external:score",
    "bench.evaluation.external:score_on_dataset",
    "bench.evaluation.scoring:score_fold",
    "bench.io.media:probe",
    "bench.io.media:read_frames",
    "bench.methods.windows:WindowMethod",
    "bench.protocols.folds:grouped_folds",
    "bench.protocols.protocol:Protocol",
    "bench.vision.stip:space_time_interest_points",
    "bench.vision.trajectories:TrackSettings",
    "bench.vision.trajectories:descriptor_columns",
    "bench.vision.trajectories:improved_trajectories",
]


@pytest.mark.parametrize("name", DOCUMENTED)
def test_a_documented_name_imports(name):
    assert callable(resolve_name(name))


@pytest.mark.parametrize("name", EXPORTED.split())
def test_an_exported_name_imports(name):
    assert name in bench.__all__
    assert not inspect.ismodule(getattr(bench, name))


def test_no_subpackage_hides_an_exported_name():
    assert not {module.name for module in iter_modules(bench.__path__)} & set(EXPORTED.split())
