"""A benchmark harness for recognising manipulation actions.

Each name is imported when it is first used, so that `import bench` and `bench --help` are instant.
"""

import importlib
from typing import TYPE_CHECKING

_NAMES = {
    "api": ["log", "run", "run_grid", "transfer"],
    "core.errors": ["BenchError"],
    "core.recording": ["Recording", "Stream"],
    "core.scene": ["BoxTracks", "Intrinsics", "LabelledCloud", "SceneGraph"],
    "core.segment": ["IDLE", "UNKNOWN", "Segment", "Span"],
    "datasets.check": ["check_dataset"],
    "datasets.dataset": ["Dataset"],
    "datasets.fetch": ["fetch_dataset"],
    "datasets.own": ["open_recording"],
    "datasets.registry": ["open_dataset"],
    "features.extraction": ["features_of"],
    "features.cache_space": ["cache_contents", "prune_cache"],
    "evaluation.catalogue": ["list_datasets", "list_methods"],
    "evaluation.checks.contract": ["check_method"],
    "evaluation.export": ["extract", "extract_dataset"],
    "evaluation.external": ["score", "score_on_dataset"],
    "evaluation.saved_models.file": ["Model", "load_model"],
    "evaluation.saved_models.fitting": ["fit", "predict"],
    "records.run": ["Run", "read_run", "read_runs"],
    "methods.method": ["Arrays", "Example", "Features", "Method", "Shown", "Training"],
    "methods.encoders.encoder": ["Encoder", "Rows"],
    "methods.heads.head": ["Head", "HeadTraining"],
    "methods.windows": ["WindowMethod"],
    "methods.windows.composed": ["ComposedMethod", "FrameMethod"],
    "methods.loading.registry": ["make_method"],
    "methods.sec.online": ["OnlineRecogniser"],
    "metrics.evaluation_set": ["EvaluationSet"],
    "metrics.metric": ["Metric"],
    "protocols.folds": ["grouped_folds"],
    "protocols.protocol": ["Fold", "Protocol"],
    "reporting.comparison.comparison": ["compare"],
    "reporting.html.report": ["write_report"],
    "leaderboards.leaderboard": ["leaderboard"],
    "reporting.mlflow.ui": ["serve_ui"],
}
_HOMES = {name: module for module, names in _NAMES.items() for name in names}

if TYPE_CHECKING:
    from bench.api import log as log
    from bench.api import run as run
    from bench.api import run_grid as run_grid
    from bench.api import transfer as transfer
    from bench.core.errors import BenchError as BenchError
    from bench.core.recording import Recording as Recording
    from bench.core.recording import Stream as Stream
    from bench.core.scene import BoxTracks as BoxTracks
    from bench.core.scene import Intrinsics as Intrinsics
    from bench.core.scene import LabelledCloud as LabelledCloud
    from bench.core.scene import SceneGraph as SceneGraph
    from bench.core.segment import IDLE as IDLE
    from bench.core.segment import UNKNOWN as UNKNOWN
    from bench.core.segment import Segment as Segment
    from bench.core.segment import Span as Span
    from bench.datasets.check import check_dataset as check_dataset
    from bench.datasets.dataset import Dataset as Dataset
    from bench.datasets.fetch import fetch_dataset as fetch_dataset
    from bench.datasets.own import open_recording as open_recording
    from bench.datasets.registry import open_dataset as open_dataset
    from bench.evaluation.catalogue import list_datasets as list_datasets
    from bench.evaluation.catalogue import list_methods as list_methods
    from bench.evaluation.checks.contract import check_method as check_method
    from bench.evaluation.export import extract as extract
    from bench.evaluation.export import extract_dataset as extract_dataset
    from bench.evaluation.external import score as score
    from bench.evaluation.external import score_on_dataset as score_on_dataset
    from bench.evaluation.saved_models.file import Model as Model
    from bench.evaluation.saved_models.file import load_model as load_model
    from bench.evaluation.saved_models.fitting import fit as fit
    from bench.evaluation.saved_models.fitting import predict as predict
    from bench.features.cache_space import cache_contents as cache_contents
    from bench.features.cache_space import prune_cache as prune_cache
    from bench.features.extraction import features_of as features_of
    from bench.leaderboards.leaderboard import leaderboard as leaderboard
    from bench.methods.encoders.encoder import Encoder as Encoder
    from bench.methods.encoders.encoder import Rows as Rows
    from bench.methods.heads.head import Head as Head
    from bench.methods.heads.head import HeadTraining as HeadTraining
    from bench.methods.loading.registry import make_method as make_method
    from bench.methods.method import Arrays as Arrays
    from bench.methods.method import Example as Example
    from bench.methods.method import Features as Features
    from bench.methods.method import Method as Method
    from bench.methods.method import Shown as Shown
    from bench.methods.method import Training as Training
    from bench.methods.sec.online import OnlineRecogniser as OnlineRecogniser
    from bench.methods.windows import WindowMethod as WindowMethod
    from bench.methods.windows.composed import ComposedMethod as ComposedMethod
    from bench.methods.windows.composed import FrameMethod as FrameMethod
    from bench.metrics.evaluation_set import EvaluationSet as EvaluationSet
    from bench.metrics.metric import Metric as Metric
    from bench.protocols.folds import grouped_folds as grouped_folds
    from bench.protocols.protocol import Fold as Fold
    from bench.protocols.protocol import Protocol as Protocol
    from bench.records.run import Run as Run
    from bench.records.run import read_run as read_run
    from bench.records.run import read_runs as read_runs
    from bench.reporting.comparison.comparison import compare as compare
    from bench.reporting.html.report import write_report as write_report
    from bench.reporting.mlflow.ui import serve_ui as serve_ui
else:
    __all__ = list(_HOMES)

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'bench' has no attribute {name!r}")
        return getattr(importlib.import_module(f"bench.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return sorted([*globals(), *_HOMES])
