"""Stages are written for one scan or one lesion, yet their network calls are made in batches.

A stage is a generator that yields the inputs it needs answered. `together` advances many side by side, and `run` gives
each network all that waits for it at once.
"""

from collections.abc import Generator, Iterable
from itertools import islice
from typing import TypeVar

from models.arrays import Image
from models.runtime.runner import Forward, Outputs, Runner

Result = TypeVar("Result")
Questions = list[tuple[Forward, Image]]
Steps = Generator[Questions, list[Outputs], Result]


def ask(runner: Runner, *inputs: Image) -> Steps[list[Outputs]]:
    return (yield [(runner.forward, one) for one in inputs])


def together(stages: Iterable[Steps[Result]]) -> Steps[list[Result]]:
    started = list(stages)
    results: dict[int, Result] = {}
    answers: dict[int, list[Outputs] | None] = dict.fromkeys(range(len(started)))
    while True:
        waiting: dict[int, Questions] = {}
        for index, answer in answers.items():
            try:
                waiting[index] = next(started[index]) if answer is None else started[index].send(answer)
            except StopIteration as end:
                results[index] = end.value
        if not waiting:
            return [results[index] for index in range(len(started))]
        replies = iter((yield [question for questions in waiting.values() for question in questions]))
        answers = {index: list(islice(replies, len(questions))) for index, questions in waiting.items()}


def run(stage: Steps[Result]) -> Result:
    try:
        questions = next(stage)
        while True:
            batches: dict[Forward, list[Image]] = {}
            for forward, one in questions:
                batches.setdefault(forward, []).append(one)
            replies = {forward: iter(forward(inputs)) for forward, inputs in batches.items()}
            questions = stage.send([next(replies[forward]) for forward, _ in questions])
    except StopIteration as end:
        result: Result = end.value
        return result
