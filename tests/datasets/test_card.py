import hashlib
import pkgutil

import pytest

from bench.core.errors import BenchError
from bench.datasets.card import card_names, read_card
from bench.datasets.registry import open_dataset


@pytest.mark.parametrize("name", card_names())
def test_every_card_is_complete(name):
    card = read_card(name)
    assert callable(pkgutil.resolve_name(card.loader))
    assert all((card.title, card.classes, card.source, card.licence, card.verified))
    assert all(row.source and 0 <= row.value <= 100 for row in card.published)


@pytest.mark.parametrize("name", [name for name in card_names() if not read_card(name).simulated])
def test_a_missing_dataset_says_how_to_get_it(name, tmp_path):
    with pytest.raises(BenchError) as caught:
        open_dataset(f"{name}={tmp_path}")
    assert read_card(name).obtain.strip()[:30] in str(caught.value)


@pytest.mark.parametrize("name", ["maniac", "mac", "mot"])
def test_published_f_scores_follow_from_precision_and_recall(name):
    figures = {(row.method, row.metric): row.value for row in read_card(name).published}
    for method in ("sec", "stip", "dt", "idt"):
        precision, recall = figures[method, "precision"], figures[method, "recall"]
        assert figures[method, "f_score"] == pytest.approx(2 / (1 / precision + 1 / recall), abs=0.15)


def test_an_unknown_name_lists_the_known_ones():
    with pytest.raises(BenchError, match=r"'maniak' is neither .*maniac"):
        open_dataset("maniak")


def test_maniacs_checksums_are_those_of_the_real_files(real_data):
    checksums = {name.split("/")[-2]: sha256 for name, sha256 in read_card("maniac").download.sha256.items()}
    files = real_data("maniac").rglob("GraphML.xml")
    found = {path.parent.name: hashlib.sha256(path.read_bytes()).hexdigest() for path in files}
    assert len(checksums) == 120
    assert found
    assert found.items() <= checksums.items()
