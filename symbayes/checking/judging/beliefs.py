"""What the author has come to believe, so that a right step from a wrong line is only `carried`."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from symbayes.checking.computing.cast import Fact
from symbayes.checking.computing.inverse import isolate
from symbayes.checking.computing.joint import Stated, name_of
from symbayes.checking.computing.scene import Scene
from symbayes.checking.computing.values import Log, Mismatch, Unknowable
from symbayes.checking.judging import forms
from symbayes.checking.judging.comparison import EQUAL, SHIFTED, Terms, evaluate
from symbayes.checking.judging.posing import Posed
from symbayes.checking.reading.raw import UNKNOWNS
from symbayes.formula import tree as t
from symbayes.formula.tree import Node

Change = Callable[[Scene], Scene]
_REMEMBERED = 4


class Belief(NamedTuple):
    change: Change
    slip: int | None
    """The line of the slip that it comes from. None where it is only unverified."""
    origin: object
    """The chain that it ends. A later side of the same chain replaces it."""


class Slip(NamedTuple):
    meant: Node
    written: Node
    terms: Terms
    line: int


def belief_that(
    head: Node, formula: Node, relation: str, tests: tuple[Node, ...], scene: Scene
) -> Change | None:
    """How a scene changes if the head of a chain really is this formula."""
    world = scene.world
    if any(quantity in t.walk(formula) for quantity in forms.quantities(head)):
        return None
    if density := forms.density_in(head):
        body = isolate(head, density, formula, {})
        valued = [
            item
            for item in (*density.of, *density.given)
            if not (name_of(item) or t.free_names(item) or isinstance(item, t.Const))
            or isinstance(item, t.Relation)
        ]
        if body is None:
            return None
        if not valued and (
            world.names(body) & world.names(density)
            or relation != EQUAL
            or not forms.is_number(body)
            or _is_parameter(density, scene)
        ):
            own = world.names(t.Array(density.of)) & set(scene.joint.named("unknown"))
            ranges = [
                k.test
                for k in scene.joint.conditions
                if not k.plates and world.names(k.test) == own
            ]
            factors = [body, *(t.call("indicator", test) for test in (*tests, *ranges))]
            for item in density.of:
                if (
                    name_of(item) not in scene.joint.variables
                    and not isinstance(item, t.Const)
                    and (root := world.root_of(item))
                ):
                    factors.append(t.call("abs", t.Derivative(item, root)))
            stated = Stated(density.of, density.given, t.multiply(factors), relation == EQUAL)
            same = {density: body} if relation == EQUAL and not tests else {}
            return lambda other: other.changed(
                joint=other.joint.stating(stated), told={**other.told, **same}
            )
        head, formula = density, body
    if relation != EQUAL:
        return None
    if isinstance(head, (t.Quantity, t.Derivative)):
        return lambda other: _telling(other, head, formula)
    name = head.name if isinstance(head, (t.Sym, t.Call)) else name_of(head)
    if any(fact.left == head for fact in scene.facts) and forms.is_number(formula):
        return lambda other: other.changed(
            facts=tuple(Fact(head, formula) if f.left == head else f for f in other.facts)
        )
    if (
        name in scene.definitions
        and name not in t.free_names(formula)
        and scene.definitions[name].parameters
        == tuple(getattr(head, "args", getattr(head, "indices", ())))
    ):
        return lambda other: other.defining(name, formula)
    return None


def _is_parameter(density: t.Quantity, scene: Scene) -> bool:
    """p(θ) = 1 is a density, where P(A) = 0.3 is a number."""
    return all(
        name_of(item) in scene.joint.named("unknown") and name_of(item)[0].islower()
        for item in density.of
    )


def _telling(scene: Scene, head: t.Quantity | t.Derivative, formula: Node) -> Scene:
    """With what follows at once: the next derivative, the information, a variance or its root."""
    told = {**scene.told, head: formula}
    if isinstance(head, t.Derivative):
        density = forms.density_in(head.body)
        if head.order == 1:
            told[replace(head, order=2)] = t.Derivative(formula, head.variable)
        elif density and forms.is_logarithm(head.body):
            mean = t.Quantity("E", (t.Neg(formula),), (UNKNOWNS,))
            told |= {
                t.Quantity(role, (head.variable,)): mean
                for role in ("information", "unit-information")
            }
    elif head.role == "Var":
        told[replace(head, role="SD")] = t.call("sqrt", formula)
    elif head.role == "E":
        subject = (
            head.of[0].base
            if isinstance(head.of[0], t.Pow) and head.of[0].exponent == t.TWO
            else head.of[0]
        )
        first, second = (replace(head, of=(of,)) for of in (subject, t.Pow(subject, t.TWO)))
        told[replace(first, role="Var")] = t.Add((second, t.Neg(t.Pow(first, t.TWO))))
    elif head.role.endswith("information") and all(name_of(item) for item in head.of):
        prior = Stated(head.of, (), t.call("sqrt", t.call("abs", formula)), False)
        scene = scene.changed(joint=scene.joint.stating(prior))
    return scene.changed(told=told)


class Beliefs:
    def __init__(self) -> None:
        self.held: list[Belief] = []
        self.slips: list[Slip] = []

    def hold(self, belief: Belief) -> None:
        self.held = [*(each for each in self.held if each.origin is not belief.origin), belief][
            -12:
        ]

    def drop(self, origin: object) -> None:
        self.held = [each for each in self.held if each.origin is not origin]

    def scenes(self, truth: Scene, apart_from: object = None) -> Iterator[tuple[Scene, int | None]]:
        """All the beliefs together, then the earlier ones without the latest, then each alone."""
        held = [belief for belief in self.held if belief.origin is not apart_from]
        count = len(held)
        spans = [(0, end) for end in range(count, max(0, count - _REMEMBERED), -1)]
        spans += [(k, k + 1) for k in range(count - 1, max(0, count - 1 - _REMEMBERED), -1)]
        for start, end in spans:
            scene = truth
            for belief in held[start:end]:
                scene = belief.change(scene)
            slips = [belief.slip for belief in held[start:end] if belief.slip]
            yield scene, slips[-1] if slips else None

    def undone(self, posed: Posed, scene: Scene) -> tuple[Node, int] | None:
        """The right side, with what a wrong line put in it taken back out."""
        right, line = posed.right, None
        for slip in reversed(self.slips[-_REMEMBERED:]):
            try:
                mended = _replaced(right, slip, scene)
            except (Unknowable, Mismatch):
                continue
            right, line = mended, slip.line if mended != right else line
        return (right, line) if line else None


def _replaced(tree: Node, slip: Slip, scene: Scene) -> Node:
    posed = Posed(slip.written, slip.written, slip.terms, (slip.written, slip.written))
    env, _, written = next(posed.comparison(scene).batches(scene.has_values, 1), (None, (), None))
    if env is None or type(written) is not Log:
        return tree

    def is_it(node: Node) -> Node | None:
        if node == slip.written:
            return slip.meant
        if isinstance(node, (t.Sym, t.Range, t.Relation, t.Quantity, t.Integral)):
            return node
        try:
            value = evaluate(scene.world, node, env)
        except (Unknowable, Mismatch):
            return None
        if type(value) is not Log or np.shape(value.size) != np.shape(written.size):
            return None
        gap = (
            value.plain() - written.plain()
            if slip.terms.relation == SHIFTED
            else value.size - written.size
        )
        gap = gap - np.ravel(gap)[0] if slip.terms.relation != EQUAL and np.ndim(gap) else gap
        same_sign = slip.terms.relation != EQUAL or np.all(value.sign == written.sign)
        return slip.meant if same_sign and np.all(np.abs(gap) < 1e-9) else None

    return forms.rewrite(tree, is_it)
