"""Stages that are advanced side by side get their own answers, from shared batches."""

from types import SimpleNamespace

from models.runtime.steps import ask, run, together


def network(factor):
    batches = []

    def forward(inputs):
        batches.append(list(inputs))
        return [one * factor for one in inputs]

    return SimpleNamespace(forward=forward, batches=batches)


def test_nested_stages_of_different_lengths_share_batches():
    double, negate = network(2), network(-1)

    def leaf(value):
        [answer] = yield from ask(negate, value)
        return answer

    def stage(count):
        doubled = yield from ask(double, *range(1, count + 1))
        return (yield from together(leaf(value) for value in doubled))

    assert run(together(stage(count) for count in (2, 0, 1))) == [[-2, -4], [], [-2]]
    assert double.batches == [[1, 2, 1]]
    assert negate.batches == [[2, 4, 2]]


def test_nothing_to_do():
    assert run(together([])) == []
