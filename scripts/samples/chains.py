"""Write the sample chains, without scores, to standard output. Every label holds by construction."""

from __future__ import annotations

import itertools
import json
import random
import re
from collections.abc import Callable
from fractions import Fraction
from typing import Any

from problems import TEMPLATES, Calculation, Problem
from stories import STORIES

PROBLEMS = 120
CANDIDATES = 6
NAMES = [
    "Amara",
    "Ben",
    "Chloe",
    "Dev",
    "Elena",
    "Farid",
    "Grace",
    "Hiro",
    "Ines",
    "Jonas",
    "Kemi",
    "Luis",
    "Mei",
    "Noor",
]
FAULTS = ["slip"] * 4 + ["misreading"] * 5 + ["wrong answer"]
# The chance of a faulty candidate: problems differ in how hard they are.
DIFFICULTIES = [0.35, 0.5, 0.65, 0.85]
# `Said` is the calculation's own sentence. Where it has none, those patterns are left out.
STYLES = {
    "terse": ["{What}: {sum}", "{What} is {sum}.", "{What} = {sum}", "{Said}"],
    "plain": [
        "{What} is {sum}.",
        "Next, find {what}: {sum}.",
        "Working out {what} gives {sum}.",
        "For {what}, we get {sum}.",
        *["{Said}."] * 12,
    ],
    "latex": [
        r"Calculate {what}: \( {sum} \).",
        "Now we find {what}:\n" r"\[ {sum} \]",
        r"We have \( {sum} \), which is {what}.",
        "**Find {what}.**\n" r"\[ {sum} \]",
        *["Determine {what}. {Said}."] * 2,
        *["{Said}."] * 2,
    ],
    "chatty": [
        "Before going any further we need {what}, so let us work it out: {sum}.",
        "The next thing to find is {what}. Putting in the numbers that we have, {sum}.",
        "It helps to know {what} at this point. That comes to {sum}, which we keep in mind for what follows.",
        *["What about {what}? {Said}."] * 2,
        *["We also need {what}. {Said}."] * 2,
        *["Let us look at {what}. {Said}, if we go by the figures given."] * 2,
    ],
}
OPENINGS = [
    "Let us take this one step at a time.",
    "We go through the quantities in order.",
    "First, note what the problem asks for.",
    "This needs a few short calculations.",
]
CONCLUSIONS = {
    "terse": ["So", "Answer:"],
    "plain": ["So", "This means that", "In the end,"],
    "latex": ["Therefore,", "Thus,"],
    "chatty": ["Therefore,", "Putting it all together,", "And so we see that"],
}


def fill(expression: str, values: dict[str, int]) -> str:
    return re.sub(r"[a-z]\w*", lambda name: str(values[name[0]]), expression)


def evaluate(expression: str) -> int | None:
    """None unless the value is a positive whole number."""
    value: Fraction = eval(re.sub(r"\d+", r"F(\g<0>)", expression), {"F": Fraction})
    return int(value) if value > 0 and value.denominator == 1 else None


def solve(problem: Problem, fault: str, at: int, rng: random.Random) -> list[tuple[str, int]] | None:
    """Each calculation as written with its stated result, carrying the fault forward."""
    values, lines = dict(problem.givens), []
    for index, step in enumerate(problem.calculations):
        written = fill(step.misreading if (fault, index) == ("misreading", at) else step.expression, values)
        result = evaluate(written)
        if result is None:
            return None
        if (fault, index) == ("slip", at):
            result += rng.choice([-10, -4, -2, -1, 1, 2, 3, 6, 10, 20])
        if result <= 0:
            return None
        values[step.name] = result
        lines.append((written, result))
    return lines


def draw_problem(make: Callable[[random.Random], Problem], rng: random.Random) -> Problem:
    """One whose every result is a positive whole number, and which can be misread."""
    while True:
        problem = make(rng)
        if solve(problem, "none", 0, rng) and plant(problem, "misreading", rng):
            return problem


def plant(problem: Problem, fault: str, rng: random.Random) -> tuple[list[tuple[str, int]], int] | None:
    """A solution with the fault, which changes the answer, and the calculation that has it."""
    right = solve(problem, "none", 0, rng)
    for _ in range(100):
        at = rng.randrange(len(problem.calculations))
        stated = solve(problem, fault, at, rng)
        differs = right and stated and stated[at][1] != right[at][1] and stated[-1][1] != right[-1][1]
        if stated and (differs or fault in ("none", "wrong answer")):
            return stated, at
    return None


def phrase(calculation: Calculation, written: str, result: int, style: str, rng: random.Random) -> str:
    if style == "latex":
        written = re.sub(r"^(\d+) / (\d+)$", r"\\frac{\1}{\2}", written).replace("*", r"\times").replace("/", r"\div")
    equation = f"{written} = {result}"
    said = calculation.sentence.replace("{}", rf"\( {equation} \)" if style == "latex" else equation)
    pattern = rng.choice([pattern for pattern in STYLES[style] if said or "{Said}" not in pattern])
    what = calculation.what
    return pattern.format(what=what, What=what[0].upper() + what[1:], sum=equation, Said=said)


def candidate(problem: Problem, name: str, difficulty: float, rng: random.Random) -> dict[str, Any]:
    planted = None
    while planted is None:
        fault = rng.choice(FAULTS) if rng.random() < difficulty else "none"
        planted = plant(problem, fault, rng)
    lines, at = planted
    style = rng.choice(list(STYLES))
    steps = [phrase(step, *line, style, rng) for step, line in zip(problem.calculations, lines, strict=True)]
    if style in ("terse", "plain") and rng.random() < 0.4:
        steps = [step.replace(" * ", " x ") for step in steps]
    first_error = len(lines) if fault == "wrong answer" else at
    opening = rng.random() if style != "terse" else 1
    if opening < 0.15:
        steps, first_error = [rng.choice(OPENINGS), *steps], first_error + 1
    elif opening < 0.45:
        steps[0] = f"{rng.choice(OPENINGS)} {steps[0]}"
    answer = lines[-1][1] + (rng.choice([1, 2, 10]) if fault == "wrong answer" else 0)
    conclusion = problem.answer.format(rf"\( \boxed{{{answer}}} \)" if style == "latex" else answer)
    steps.append(f"{rng.choice(CONCLUSIONS[style])} {conclusion}.")
    labels = [
        True if fault == "none" or step < first_error else False if step == first_error else None
        for step in range(len(steps))
    ]
    return {
        "problem": problem.text.format(who=name, **problem.givens),
        "steps": [step.replace("{who}", name) for step in steps],
        "labels": labels,
        "correct": fault == "none",
        "topic": problem.topic,
        "style": style,
        "fault": fault,
    }


def main() -> None:
    rng = random.Random(1)
    makers = [*TEMPLATES, *STORIES]
    rng.shuffle(makers)
    pools = []
    for make in itertools.islice(itertools.cycle(makers), PROBLEMS):
        problem, name, difficulty = draw_problem(make, rng), rng.choice(NAMES), rng.choice(DIFFICULTIES)
        pool: list[dict[str, Any]] = []
        while len(pool) < CANDIDATES:
            chain = candidate(problem, name, difficulty, rng)
            if chain not in pool:
                pool.append(chain)
        pools.append(pool)
    print(json.dumps({"prmscope": 1, "text": "generated by scripts/samples/chains.py; labels hold by construction"}))
    # Every problem's first candidate comes before any second, so that --limit gives many problems.
    for number, chain in enumerate(itertools.chain(*zip(*pools, strict=True)), start=1):
        print(json.dumps({"id": f"{chain['topic']}-{number}", **chain}))


if __name__ == "__main__":
    main()
