"""The order in which a backward pass may visit a graph."""

import string
from collections import Counter
from typing import TypeAlias

from tinygrad_edu.check import Mistake
from tinygrad_edu.exercises.answers import Answer
from tinygrad_edu.exercises.exercise import from_judge
from tinygrad_edu.exercises.inputs import Input, Trial

Graph: TypeAlias = dict[str, list[str]]


def _random_graph(trial: Trial) -> Graph:
    """A graph whose names and order of entries give nothing away."""
    names: list[str] = trial.rng.permutation(list(string.ascii_lowercase)).tolist()
    graph: Graph = {}

    def node(*parents: str) -> str:
        graph[name := names.pop()] = list(parents)
        return name

    ends = [node(), node()]
    for _ in range(trial.rng.integers(1, 4)):
        ends = [ends[1], node(ends[0], str(trial.rng.choice(list(graph))))]
    # A short and a long way to each end, in both orders. Going by depth or by breadth then fails.
    x, y = ends
    graph["L"] = [node(x, node(x)), node(node(y), y)]
    return {name: graph[name] for name in trial.rng.permutation(list(graph)).tolist()}


@from_judge(
    {"parents": Input("a dict from each node's name to a list of names", _random_graph)},
    hints=[
        "If b = f(a) and L = a * b, may a hand its gradient on before b has?",
        "Find an order for the forward pass, with each node after its parents, and reverse it.",
        'Write visit(node): unless it has been seen, visit its parents, then append it. Visit "L".',
    ],
)
def backward_order(answer: Answer, trial: Trial) -> Mistake | None:
    """Why order matters.

    A node can hand its gradient on only when every use of it has contributed. `parents[node]` lists
    what a node is computed from. The output is "L", and it depends on every other node. For
    b = f(a) and L = a * b, the graph is:

        {"a": [], "L": ["a", "b"], "b": ["a"]}

    Return a list that has each node once, and before all of its parents: here `["L", "b", "a"]`.
    Any such order passes.
    """
    graph, order = trial.inputs["parents"], answer(trial.inputs)
    if not isinstance(order, list | tuple) or not all(
        isinstance(node, str) and node in graph for node in order
    ):
        return Mistake("returned", f"The order must be a list of nodes' names, not {order!r:.80}.")
    if repeated := [node for node, count in Counter(order).items() if count > 1]:
        return Mistake(
            "repeated_node",
            f"{repeated[0]} is in your order more than once, so its gradient would count again.",
            "Remember which nodes you have seen.",
        )
    if missing := [node for node in graph if node not in order]:
        return Mistake(
            "missing_node",
            f"Your order leaves out {', '.join(missing)}.",
            "List every node, also L and those that have no parents.",
        )
    edges = [(parent, user) for user in order for parent in graph[user]]
    early = [(parent, user) for parent, user in edges if order.index(parent) < order.index(user)]
    if early == edges:
        return Mistake("reversed", "Your order is that of a forward pass.", "Reverse it.")
    if early:
        parent, user = early[0]
        return Mistake(
            "too_early",
            f"In your order {' '.join(order)}, {parent} comes before {user}, which uses it. So "
            f"{parent} would hand on its gradient without the share from {user}.",
            "Having reached a node by one path is not enough. It must wait for all of its uses.",
        )
    return None
