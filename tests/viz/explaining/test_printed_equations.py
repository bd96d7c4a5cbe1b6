"""Each printed equation uses only defined symbols, and evaluates to its node's numbers.

The left side's numbers are the engine's `.data` and `.grad`. The right side is read from the text.
"""

import re
from collections import Counter

import numpy as np
import pytest

import tinygrad_edu as tg
from tests.engine.test_random_programs import ON_TENSORS, SMOOTH, run
from tests.viz.explaining import networks
from tests.viz.explaining.reader import Reader, UndefinedError
from tinygrad_edu import Value
from tinygrad_edu.engine.graph import backward_order, parents_in
from tinygrad_edu.engine.inspection import BackwardPass
from tinygrad_edu.ops import elementwise
from tinygrad_edu.viz.algebra import printing, simplifying
from tinygrad_edu.viz.explaining.rules import Derivation, Rules
from tinygrad_edu.viz.explaining.steps import start, steps_of
from tinygrad_edu.viz.explaining.summary import Summary
from tinygrad_edu.viz.graphs.graph import Graph
from tinygrad_edu.viz.graphs.headings import formula
from tinygrad_edu.viz.graphs.on_arrays import on_arrays
from tinygrad_edu.viz.graphs.variables import Variables

SEEDS = range(6)


class Page:
    """What a reader knows so far, from the top of a page down."""

    def __init__(self, known):
        self.known = dict(known)

    @np.errstate(all="ignore")
    def check(self, right, parts, wanted, tolerance=1e-4):
        """`parts` are the lines such as `u1 = …` that belong to it."""
        # A constant is printed with six digits, so a difference is no better than its terms.
        room, found = tolerance * np.abs(wanted).max() + 1e-9, []
        for classes in range(2, 6) if "onehot(" in right + "".join(parts) else [0]:
            known = dict(self.known)
            try:
                for part in parts:
                    name, _, text = part.partition(" = ")
                    known[name] = Reader(text, known, classes).whole()
                found.append(Reader(right, known, classes).whole())
            except (ValueError, IndexError) as error:  # The shapes do not fit together.
                found.append(error)
                continue
            is_one = np.size(found[-1]) == np.size(wanted) == 1  # It is written as a number.
            fits = is_one or np.shape(found[-1]) == np.shape(wanted)
            if fits and np.all(abs(found[-1] - wanted) <= room):
                return
        raise AssertionError(f"{right} gives {found[0]}, and not {wanted}.")

    def define(self, equation, wanted):
        first, *parts = equation.split("\n    where ")
        left, _, right = first.partition(" = ")
        exact, _, roughly = right.partition(" ≈ ")
        assert left not in self.known, f"{left} is defined twice."
        self.check(exact, parts, wanted)
        if roughly:
            self.check(roughly, [], wanted, 2e-3)
        self.known[left] = wanted


def value_of(box):
    return box.gathered([node.data for node in box.nodes])


def grad_of(box):
    return box.gathered([node.grad for node in box.nodes])


def check_summary(summary, page):
    for equation in summary.forward:
        page.define(str(equation), value_of(equation.box))
    for equation in dict(zip(map(str, summary.slopes), summary.slopes, strict=True)).values():
        page.define(str(equation), equation.value)  # The δ that uses it puts it to the test.
    for equation in summary.backward:
        page.define(str(equation), grad_of(equation.box))


def check_steps(steps, first_line, page):
    headings = {step.box: step.heading.rpartition(", back to ")[0] for step in steps}
    for box in reversed(headings):
        page.define(headings[box], value_of(box))
    page.define(first_line, 1.0)
    totals = {}
    for step in steps:
        lines = dict(step.lines())
        left, right = re.split(r" \+?= ", lines["rule"], maxsplit=1)
        page.check(
            right, lines["where"].split(";  ") if "where" in lines else [], step.contribution
        )
        page.check(re.split(r" \+?= ", step.formula, maxsplit=1)[1], [], step.contribution)
        totals[left] = totals.get(left, 0) + step.contribution
        if step.path == step.paths:
            np.testing.assert_allclose(totals[left], grad_of(step.source), atol=1e-9)
            page.known[left] = totals[left]


def users_own(loss, variables):
    """The leaves that the user has labelled, or else holds in a variable."""
    held = {}
    for name, thing in variables.items():
        held[name] = thing
        if isinstance(thing, list | tuple):
            held |= {f"{name}[{i}]": part for i, part in enumerate(thing)}
        elif isinstance(thing, dict):
            held |= {k if isinstance(k, str) else f"{name}[{k}]": x for k, x in thing.items()}
    known = {name: x for name, x in held.items() if isinstance(x, np.ndarray)}
    known |= {name: x.data for name, x in held.items() if isinstance(x, Value) and not x.op}
    leaves = [leaf for leaf in set(parents_in(backward_order(loss))) if leaf.label and not leaf.op]
    counts = Counter(leaf.label for leaf in leaves)
    return known | {leaf.label: leaf.data for leaf in leaves if counts[leaf.label] == 1}


def check_text(loss, variables):
    """What `print(tg.explain(loss))` shows."""
    explanation = tg.explain(loss, names=variables)
    summary, known = explanation.summary, users_own(loss, variables)
    loss.backward()
    for equation in summary.given:
        assert f"    {equation}\n" in str(summary)
        known[equation.name] = equation.value
        if " entries up to " not in str(equation):
            Page({}).define(str(equation), equation.value)
    # A name that we give to a result hides a variable that the graph does not hold.
    results = {step.heading.partition(" = ")[0] for step in explanation.steps}
    known = {name: x for name, x in known.items() if name not in results}
    check_summary(summary, Page(known))
    first_line = str(explanation).partition(" starts with ")[2].partition(".\n")[0]
    check_steps(explanation.steps, first_line, Page(known))


def check_picture(loss, variables, fold):
    """What the stepper says of a folded or a wrapped picture, whose leaves show their numbers."""
    graph = Graph(loss, Variables(loss, variables), (), formulas=not fold)
    if fold:
        graph.fold(np.inf)
    derivation = Derivation(BackwardPass(loss, np.float64(1)), graph, is_seeded=False)
    loss.backward()
    names = {box: derivation.names.of.get(box, "") for r in derivation.order for box in r.parents}
    known = {name: box.array for box, name in names.items() if name and not box.op}
    everything = Page({name: box.array for box, name in names.items() if name})
    for box in derivation.order if fold else ():
        heading = formula(box, [], names | {box: "result"})[0]
        if not re.search(r"•|\d(st|nd|rd|th)| terms| inputs|entropy|error", heading):
            everything.check(heading, [], value_of(box), 2e-3)  # Numbers have four digits there.
        box.op = on_arrays(box)
    rules = Rules(derivation, derivation.names.value)
    check_summary(Summary(derivation), Page(known))
    check_steps(steps_of(rules), start(rules), Page(known))


def random_program(rng, operations=SMOOTH + ON_TENSORS[:-1], shapes=((), 3, (3, 1), (3, 3))):
    """The last of ON_TENSORS is an einsum, whose rule is named and not spelled out."""
    steps = [
        (rng.choice(operations), *rng.integers(100, size=2)) for _ in range(rng.integers(1, 9))
    ]
    return run(np, steps, networks.weights(rng, *shapes)), {}


def random_scalars(rng):
    """One random program for each of three samples, with shared and with separate leaves."""
    steps = [(rng.choice(SMOOTH), *rng.integers(100, size=2)) for _ in range(3)]
    shared, own = networks.weights(rng, (), ()), networks.weights(rng, (), (), ())
    return sum(run(np, steps, [*shared, own[i], own[rng.integers(3)]]) for i in range(3)), {}


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("program", networks.ON_TENSORS + networks.ON_SCALARS)
def test_networks(program, seed):
    check_text(*program(np.random.default_rng(seed)))
    check_picture(*program(np.random.default_rng(seed)), fold=program in networks.ON_SCALARS)


@pytest.mark.parametrize("seed", range(30))
def test_random_programs(seed):
    check_text(*random_program(np.random.default_rng(seed)))
    check_picture(*random_scalars(np.random.default_rng(seed)), fold=True)


def test_a_symbol_without_a_definition_is_found(monkeypatch):
    monkeypatch.setattr(Summary, "_given", lambda self: [])
    with pytest.raises(UndefinedError, match="x"):
        check_text(*networks.mlp(np.random.default_rng(0)))


@pytest.mark.parametrize(
    "table, key, wrong",
    [
        (printing.FORMS, "-", ("{1} − {0}", *printing.FORMS["-"][1:])),
        (printing.FORMS, "T", ("{}", *printing.FORMS["T"][1:])),
        (simplifying.REWRITES, elementwise.negative, lambda f, x: x),
    ],
)
def test_a_misprint_or_a_false_simplification_is_found(table, key, wrong, monkeypatch):
    monkeypatch.setitem(table, key, wrong)
    with pytest.raises(AssertionError, match="and not"):
        for program in networks.logistic_regression, networks.rnn:
            check_text(*program(np.random.default_rng(1)))
