import io
import warnings

from matplotlib.figure import Figure

from bench.io import figures


def drawn(label):
    figure, picture = Figure((3, 2)), io.BytesIO()
    axes = figure.subplots()
    axes.set_xticks([0], [label])
    with warnings.catch_warnings(action="error"):
        figures.save_figure(figure, picture)
        axes.set_title(label)
        figures.save_figure(figure, io.BytesIO())
    return picture.getvalue()


def test_labels_of_any_script_differ_and_raise_no_warning():
    labels = ["切る", "混る", "切ル", "자르다", "crème", "Ⓐ"]
    assert len(set(map(drawn, labels))) == len(labels)


def test_what_no_font_has_is_spelled(monkeypatch):
    monkeypatch.setattr(figures, "_family_with", lambda character: "" if character < "\u3000" else None)
    assert figures.legible("é切るル") == "é[U+5207][ru][RU]"


def test_another_installed_font_is_used():
    assert figures.legible("Ⓐ") == "Ⓐ"  # Matplotlib's STIX fonts have it, and DejaVu Sans has not.
