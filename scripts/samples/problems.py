"""Word problems as templates: the text, the ranges of its numbers, and the calculations that solve it."""

from __future__ import annotations

import random
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Calculation:
    name: str
    what: str
    expression: str
    # What a solver who misreads the problem calculates instead. Never equivalent to `expression`.
    misreading: str
    # A sentence in which `{}` stands for the sum.
    sentence: str = ""


@dataclass(frozen=True)
class Problem:
    topic: str
    text: str
    givens: dict[str, int]
    calculations: list[Calculation]
    answer: str


def template(topic: str, text: str, ranges: str, answer: str, *calculations: str) -> Callable[[random.Random], Problem]:
    """`ranges` reads `a=2:9 b=10:90:5`, and a calculation `name | what | expression | misreading [| sentence]`."""

    def draw(rng: random.Random) -> Problem:
        givens = {}
        for entry in ranges.split():
            name, span = entry.split("=")
            low, high, *step = (int(part) for part in span.split(":"))
            givens[name] = rng.randrange(low, high + 1, *step)
        steps = [Calculation(*(part.strip() for part in line.split("|"))) for line in calculations]
        return Problem(topic, text, givens, steps, answer)

    return draw


def shopping(rng: random.Random) -> Problem:
    shop, goods = rng.choice(
        [
            (
                "garden centre",
                ["ferns", "clay pots", "trowels", "seed trays", "rose bushes", "watering cans", "bags of bark"],
            ),
            ("art shop", ["brushes", "canvases", "sketchbooks", "ink bottles", "palettes", "frames", "tubes of paint"]),
            ("camping shop", ["torches", "mugs", "ropes", "gas cans", "ground sheets", "maps", "water bottles"]),
        ]
    )
    goods = rng.sample(goods, rng.randint(2, 7))
    givens: dict[str, int] = {}
    steps, bought = [], []
    for i, name in enumerate(goods):
        givens |= {f"n{i}": rng.randint(2, 9), f"p{i}": rng.randint(3, 19)}
        bought.append(f"{{n{i}}} {name} at {{p{i}}} dollars each")
        steps.append(Calculation(f"c{i}", f"the cost of the {name}", f"n{i} * p{i}", f"n{i} + p{i}"))
    costs = [step.name for step in steps]
    givens["cash"] = (sum(givens[f"n{i}"] * givens[f"p{i}"] for i in range(len(goods))) // 50 + 2) * 50
    steps.append(Calculation("bill", "the whole bill", " + ".join(costs), " + ".join([*costs, "p0"])))
    steps.append(Calculation("change", "the change", "cash - bill", "cash - c0"))
    text = f"At the {shop}, {{who}} buys {', '.join(bought[:-1])} and {bought[-1]}, and pays with {{cash}} dollars. How much change is due?"
    return Problem("shopping", text, givens, steps, "the change is {} dollars")


def ledger(rng: random.Random) -> Problem:
    topic, start, unit, place, gain, loss, things = rng.choice(
        [
            (
                "bus",
                "A bus leaves the depot with {s} passengers.",
                "passengers on board",
                "At stop",
                "get on",
                "get off",
                "passengers",
            ),
            (
                "tank",
                "A rain tank holds {s} litres.",
                "litres in the tank",
                "On day",
                "litres flow in",
                "litres are used",
                "litres",
            ),
            (
                "library",
                "A library shelf holds {s} books.",
                "books on the shelf",
                "In week",
                "are returned",
                "are borrowed",
                "books",
            ),
        ]
    )
    givens, steps, events, last = {"s": rng.randint(40, 70)}, [], [], "s"
    for i in range(1, rng.randint(3, 10)):
        givens |= {f"a{i}": rng.randint(3, 16), f"b{i}": rng.randint(3, 16)}
        events.append(f"{place} {i}, {{a{i}}} {gain} and {{b{i}}} {loss}.")
        what = f"the number of {unit} after {place.split()[1]} {i}"
        steps.append(
            Calculation(f"r{i}", what, f"{last} + a{i} - b{i}", rng.choice([f"{last} - a{i} + b{i}", f"{last} + a{i}"]))
        )
        last = f"r{i}"
    return Problem(
        topic,
        f"{start} {' '.join(events)} How many {things} are there at the end?",
        givens,
        steps,
        f"there are {{}} {things}",
    )


FIXED = [
    template(
        "bakery",
        "{who} bakes {a} trays of {b} rolls and keeps {c} rolls for the family. The rest are sold in bags of {d} for {e} dollars a bag. How much money comes in?",
        "a=3:9 b=12:24:2 c=4:16 d=3:6 e=2:7",
        "the takings are {} dollars",
        "r | the number of rolls baked | a * b | a + b",
        "s | the number of rolls for sale | r - c | r + c",
        "t | the number of bags | s / d | s - d",
        "u | the money taken | t * e | s * e",
    ),
    template(
        "wages",
        "{who} earns {a} dollars an hour for the first {b} hours of a week, and {c} dollars an hour after that. What is the pay for a week of {d} hours?",
        "a=12:20 b=30:40:5 c=21:30 d=42:52",
        "the pay is {} dollars",
        "r | the ordinary pay | a * b | a * d",
        "s | the number of extra hours | d - b | d - a",
        "t | the pay for the extra hours | s * c | s * a",
        "u | the pay for the week | r + t | r + s",
    ),
    template(
        "sale",
        "A coat costs {a} dollars and a scarf {b} dollars. In the sale the coat is {c}% off, but the scarf is not. What does {who} pay for both?",
        "a=80:240:20 b=12:35 c=10:40:5",
        "the two cost {} dollars",
        "r | the discount on the coat | a * c / 100 | (a + b) * c / 100",
        "s | the sale price of the coat | a - r | a - c",
        "t | the price of both | s + b | a + b",
    ),
    template(
        "cycling",
        "{who} cycles for {a} hours at {b} km an hour, rests, and then cycles for {c} hours at {d} km an hour. The route is {e} km long. How far is left?",
        "a=2:4 b=14:24 c=2:3 d=10:18 e=160:220:10",
        "{} km are left",
        "r | the distance before the rest | a * b | a * d",
        "s | the distance after the rest | c * d | c * b",
        "t | the distance covered | r + s | r - s",
        "u | the distance left | e - t | e - s",
    ),
    template(
        "fence",
        "A paddock is {a} metres long and {b} metres wide. {who} fences it all round, except for a gate of {c} metres. Fencing costs {d} dollars a metre and the gate costs {e} dollars. What is the total?",
        "a=20:60 b=10:19 c=2:5 d=6:15 e=90:200:10",
        "the total is {} dollars",
        "r | the perimeter | 2 * (a + b) | a * b",
        "s | the length of the fencing | r - c | r + c",
        "t | the cost of the fencing | s * d | r * d",
        "u | the total cost | t + e | t + c",
    ),
    template(
        "ages",
        "A child is {a} years old, and has an aunt who is {b} times as old. How old will the aunt be when the child is {c}?",
        "a=6:12 b=3:6 c=15:25",
        "the aunt will be {}",
        "r | the aunt's age now | a * b | a + b",
        "s | the number of years that pass | c - a | c - b",
        "t | the aunt's age then | r + s | c * b",
    ),
    template(
        "theatre",
        "A theatre has {a} rows of {b} seats. Tonight {c} seats are empty, and {d} of the audience are children. Adults pay {e} dollars and children {f} dollars. How much do the tickets bring in?",
        "a=10:22 b=12:25 c=11:39 d=20:60 e=12:25 f=5:9",
        "the tickets bring in {} dollars",
        "r | the number of seats | a * b | a * c",
        "s | the size of the audience | r - c | r + c",
        "t | the number of adults | s - d | r - d",
        "u | what the adults pay | t * e | s * e",
        "v | what the children pay | d * f | d * e",
        "w | the takings | u + v | u - v",
    ),
    template(
        "reading",
        "A novel has {a} pages. {who} reads {b} pages a day for {c} days, and then {d} pages a day until the end. How many days does the book take?",
        "a=240:480:4 b=12:30 c=3:8 d=8:24:4",
        "the book takes {} days",
        "r | the number of pages read at first | b * c | d * c",
        "s | the number of pages left | a - r | a - b",
        "t | the number of further days | s / d | s - d",
        "u | the number of days in all | t + c | t + b",
    ),
    template(
        "orchard",
        "An orchard has {a} apple trees and {b} pear trees. An apple tree gives {c} kg of fruit and a pear tree {d} kg. Of all the fruit, {e} kg is spoiled, and the rest goes into crates of {f} kg. Each crate sells for {g} dollars, and hiring the van costs {h} dollars. What is the profit?",
        "a=8:20 b=5:15 c=30:60:5 d=20:45:5 e=20:90:5 f=10:25:5 g=14:30 h=40:120:10",
        "the profit is {} dollars",
        "r | the weight of the apples | a * c | a * d",
        "s | the weight of the pears | b * d | b * c",
        "t | the weight of all the fruit | r + s | r + b",
        "u | the weight of the good fruit | t - e | t + e",
        "v | the number of crates | u / f | t / f",
        "w | the income | v * g | v * f",
        "x | the profit | w - h | w + h",
    ),
    template(
        "saving",
        "{who} wants a telescope that costs {a} dollars, has {b} dollars already, and saves {c} dollars a week. How many weeks will it take?",
        "a=150:420:5 b=20:95:5 c=5:25:5",
        "it takes {} weeks",
        "r | the amount still needed | a - b | a + b",
        "s | the number of weeks | r / c | a / c",
    ),
    template(
        "marbles",
        "{who} has {a} red marbles, {b} times as many blue ones, and {c} fewer green ones than blue ones. All are shared equally among {d} friends. How many does each friend get?",
        "a=6:24 b=2:5 c=3:11 d=3:7",
        "each friend gets {} marbles",
        "r | the number of blue marbles | a * b | a + b",
        "s | the number of green marbles | r - c | a - c",
        "t | the number of marbles in all | a + r + s | r + s",
        "u | each friend's share | t / d | t - d",
    ),
    template(
        "tiles",
        "A floor is {a} metres by {b} metres, and a square metre takes {c} tiles. {who} has {d} tiles left from another job. Tiles come in boxes of {e}, at {f} dollars a box. What do the missing tiles cost?",
        "a=4:9 b=3:6 c=4:16:4 d=8:40:4 e=4:12:4 f=15:35",
        "the tiles cost {} dollars",
        "r | the area of the floor | a * b | 2 * (a + b)",
        "s | the number of tiles needed | r * c | r + c",
        "t | the number of tiles to buy | s - d | s + d",
        "u | the number of boxes | t / e | s / e",
        "v | the cost | u * f | t * f",
    ),
    template(
        "marks",
        "{who} scored {a}, {b} and {c} in three tests. What score in the fourth test gives an average of {d}?",
        "a=62:90 b=62:90 c=62:90 d=72:80",
        "the fourth score must be {}",
        "r | the total needed | 4 * d | 5 * d",
        "s | the total so far | a + b + c | a + b",
        "t | the fourth score | r - s | r - c",
    ),
    template(
        "taxi",
        "A taxi charges {a} dollars to start and {b} dollars a kilometre. {who} and {c} friends ride {d} km and split the fare equally. What does each pay?",
        "a=3:9 b=2:4 c=2:4 d=8:30",
        "each pays {} dollars",
        "r | the charge for the distance | b * d | a * d",
        "s | the fare | a + r | r - a",
        "t | the number of riders | c + 1 | c + 2",
        "u | each share | s / t | s / c",
    ),
    template(
        "stall",
        "For a school fair, {who} buys {a} lemons at {b} cents each and sugar for {c} cents. Each lemon makes {d} cups. All but {e} cups are sold, at {f} cents a cup. Half of the profit goes to the school. How many cents is that?",
        "a=12:30 b=20:45:5 c=100:250:10 d=2:4 e=2:9 f=50:90:10",
        "the school gets {} cents",
        "r | the cost of the lemons | a * b | a * f",
        "s | the cost of everything | r + c | r - c",
        "t | the number of cups made | a * d | a + d",
        "u | the number of cups sold | t - e | t + e",
        "v | the income | u * f | t * f",
        "w | the profit | v - s | v - r",
        "x | the school's half | w / 2 | v / 2",
    ),
    template(
        "printing",
        "One printer does {a} pages a minute and another {b}. How many minutes do they need together for {c} booklets of {d} pages?",
        "a=10:30:5 b=10:40:10 c=20:90:10 d=6:24:2",
        "they need {} minutes",
        "r | the number of pages | c * d | c + d",
        "s | the combined speed | a + b | a * b",
        "t | the time | r / s | r / a",
    ),
]

TEMPLATES = [*FIXED, *[shopping] * 4, *[ledger] * 5]
