"""The saved view of an experiment's table: its runs with their main scores, the best first."""

import json

from bench.records.run import Run
from bench.reporting.mlflow.contents import main_metrics, times_ms

VIEW_KEY = "bench-scores"
"""The `viewStateShareKey` that opens the view in a link. `pages.js` knows it too."""
VIEW_TAG = f"mlflow.sharedViewState.{VIEW_KEY}"

_NAME_COLUMN = "attributes.`Run Name`"
_DATE_COLUMN = "runDateAndNestInfo"
_DATASET_COLUMN = "attributes.`Dataset`"

# In pixels. The room is what a window of 1440 has for the name and the scores.
_ROOM = 950
_NARROWEST_NAME, _WIDEST_NAME = 190, 420
_LETTER = 7
_PADDING = 32
_SORT_ICON = 20


def saved_view(run: Run) -> str:
    """The value of `VIEW_TAG` for the run's experiment, in the form in which MLflow's pages save a view."""
    metrics = main_metrics(run)
    widths = {f"metrics.`{name}`": _PADDING + _LETTER * len(name) for name in metrics}
    leading = next(iter(widths))
    widths[leading] += _SORT_ICON
    name_width = max(_NARROWEST_NAME, min(_ROOM - sum(widths.values()), _WIDEST_NAME))
    state = {
        "orderByKey": leading,
        "orderByAsc": not next(iter(metrics.values())).higher_is_better,
        "selectedColumns": [*widths, _DATASET_COLUMN],
        "columnOrder": [_NAME_COLUMN, _DATE_COLUMN, *widths, _DATASET_COLUMN],
        "columnWidths": {_NAME_COLUMN: name_width, **widths},
    }
    return json.dumps({"name": "Main scores", "createdAt": times_ms(run)[1], "state": json.dumps(state)})
