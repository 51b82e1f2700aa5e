"""What metrics are called in tables and pictures, and how numbers are written."""

_METRICS = {
    "accuracy": "Accuracy",
    "accuracy_merged": "Merged acc.",
    "class_mean_accuracy": "Class-mean acc.",
    "class_mean_precision": "Class-mean prec.",
    "class_mean_f": "Class-mean F",
    "edit": "Edit",
    "f1_10": "F1@10",
    "f1_25": "F1@25",
    "f1_50": "F1@50",
    "mean_average_precision": "mAP",
    "midpoint_average_precision": "Midpoint AP",
    "segmentation_accuracy": "Segm. acc.",
    "true_positive_rate": "TP rate",
    "false_positive_rate": "FP rate",
    "precision": "Precision",
    "recall": "Recall",
    "f_score": "F-score",
}

NOTHING = "-"


def metric_title(metric: str) -> str:
    return _METRICS.get(metric, metric)


def percent(value: float | None) -> str:
    return NOTHING if value is None else f"{value:.1f}"


def amount(value: float | None) -> str:
    """A time or size, to about two digits."""
    if value is None:
        return NOTHING
    return "<0.01" if value < 0.005 else f"{value:.{0 if value >= 10 else 1 if value >= 1 else 2}f}"


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"


def shortened(text: str, characters: int = 36) -> str:
    """Text for a picture. The middle goes, since names often differ at their ends."""
    if len(text) <= characters:
        return text
    return f"{text[: characters // 2]}…{text[1 - (characters + 1) // 2 :]}"
