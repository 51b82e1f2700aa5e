"""The page of `bench explain`: some segments of one recording, each with all its evidence."""

from collections.abc import Sequence

from bench.io.annotations.timing import Clock
from bench.records.run import Run
from bench.reporting.explanations.evidence import Evidence
from bench.reporting.html.listing import column_data, run_data
from bench.reporting.html.page import rendered


def explanation_page(
    run: Run, recording: str, summary: str, segments: Sequence[Evidence], clock: Clock
) -> str:
    """The page as text."""
    truth, predicted = ({recording: side[recording]} for side in (run.truth(), run.predictions()))
    clocks, judgements = {recording: clock}, [evidence.judgement for evidence in segments]
    listed = run_data(run, run.label, judgements, predicted, clocks, most_scores=None)
    labels = {*run.confusion.labels, *(segment.label for segment in predicted[recording])}
    return rendered(
        "explanation.html.jinja",
        run=run,
        recording=recording,
        summary=summary,
        data=column_data(run, truth, clocks, labels, [listed]),
        evidence=list(enumerate(segments)),
    )
