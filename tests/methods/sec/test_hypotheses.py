from bench.methods.sec.hypotheses import best_hypothesis, hypotheses


def spelt(items):
    return sorted("|".join(sorted("".join(stream) for stream in h)) for h in hypotheses(items))


def test_the_two_hypotheses_of_figure_7():
    assert spelt("58") == ["58", "5|8"]


def test_the_five_hypotheses_of_figure_8():
    assert spelt("123") == ["123", "12|3", "13|2", "1|23", "1|2|3"]


def test_the_best_mean_wins_and_a_tie_goes_to_fewer_streams():
    assert best_hypothesis(2, {(0,): 1, (1,): 0.8, (0, 1): 0.6}.get) == ((0,), (1,))
    assert best_hypothesis(2, {(0,): 1, (1,): 0.6, (0, 1): 0.8}.get) == ((0, 1),)


def test_twelve_objects_need_few_scores():
    asked = []

    def score(stream):
        asked.append(stream)
        return 1 if stream == (2, 7) else 0.9 if len(stream) == 1 else 0

    assert best_hypothesis(12, score) == tuple(
        sorted([(2, 7), *((i,) for i in range(12) if i not in (2, 7))])
    )
    assert len(asked) < 100
