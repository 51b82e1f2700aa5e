"""Bringing a model that an earlier version saved up to date."""

from typing import Any

from bench.records.run import MethodRecord

_MOVED = {
    "bench.methods.majority:Majority": "bench.methods.baselines.majority:Majority",
    "bench.methods.shortcut:Shortcut": "bench.methods.baselines.shortcut:Shortcut",
    "bench.methods.features_svm:FeaturesSvm": "bench.methods.baselines.features_svm:FeaturesSvm",
}
"""Where the classes that format 1 names are now."""

_RENAMED: dict[str, dict[str, str | None]] = {}
"""For an implementation as it is named now: each old parameter's new name, or None if it is gone."""


def migrated_method(method: MethodRecord) -> MethodRecord:
    """The record of a format 1 model's method, with today's names for its class and parameters."""
    implementation = _MOVED.get(method.implementation, method.implementation)
    renamed = _RENAMED.get(implementation, {})
    parameters: dict[str, Any] = {
        new: value for old, value in method.parameters.items() if (new := renamed.get(old, old))
    }
    return method.model_copy(update={"implementation": implementation, "parameters": parameters})
