"""What the rulings so far have established, and what the author believes besides."""

from __future__ import annotations

from dataclasses import replace

from symbayes.checking.computing.joint import name_of
from symbayes.checking.computing.scene import Scene
from symbayes.checking.judging import forms
from symbayes.checking.judging.beliefs import Belief, Beliefs, Slip, belief_that
from symbayes.checking.judging.claims import Claim
from symbayes.checking.judging.comparison import EQUAL
from symbayes.checking.judging.equations import Equation, Equations
from symbayes.checking.judging.features import expanded
from symbayes.checking.judging.posing import Posed, Poser
from symbayes.checking.judging.rulings import Ruling
from symbayes.checking.judging.setting import Setting
from symbayes.checking.judging.trial import Trial
from symbayes.explain.document import say
from symbayes.formula import tree as t
from symbayes.formula.tree import Node


class Ledger:
    def __init__(self, setting: Setting) -> None:
        self.setting, self.known = setting, setting.work.vocabulary
        self.poser = Poser(setting)
        self.trial = Trial(setting, self.poser)
        self.beliefs, self.equations = Beliefs(), Equations(self.known.estimates)
        self.rulings: dict[Claim, Ruling] = {}
        self.confirmed: set[str] = set()
        """The definitions that a true claim has rested on, and that a fix so leaves alone."""

    @property
    def scene(self) -> Scene:
        return self.poser.scene

    @scene.setter
    def scene(self, scene: Scene) -> None:
        self.poser.scene = scene

    def conditions_of(self, claim: Claim) -> tuple[Node, ...]:
        world = self.scene.world
        tests = claim.statement.conditions
        return tuple(test for test in tests if world.names(test) & world.joint.variables.keys())

    def head_of(self, claim: Claim, posed: Posed) -> Node:
        """The first side of the claim's chain, in the reading that was accepted."""
        first = self.rulings[claim.first].posed if claim.previous else posed
        if first:
            return first.left
        return self.poser.form(claim.head, claim) if claim.head else posed.left

    def relation_to_head(self, claim: Claim, posed: Posed) -> str:
        earlier = (self.rulings[each].posed for each in list(claim.chain())[1:])
        relations = (each.terms.relation for each in (posed, *earlier) if each)
        return next((relation for relation in relations if relation != EQUAL), EQUAL)

    def record(self, claim: Claim, ruling: Ruling) -> None:
        self.rulings[claim] = ruling
        self.trial.strangers.seen.update(*map(t.free_names, claim.trees))
        if (posed := ruling.posed) is None:
            return
        head, relation = self.head_of(claim, posed), self.relation_to_head(claim, posed)
        whole = replace(posed, left=head, terms=replace(posed.terms, relation=relation))
        self._inherit(claim, ruling, whole)
        self._note_context(ruling, whole)
        is_open = any(self.rulings[each].verdict == "undecided" for each in claim.chain())
        self.beliefs.drop(claim.first)
        if ruling.slip or is_open or ruling.is_supposed:
            self._believe(claim, ruling, whole)
        elif not ruling.tried[0].outcome.rounded:
            self._shorten(claim, posed, whole)
        derivative = forms.derivative_in(head) or forms.derivative_in(posed.left)
        if derivative and not forms.derivative_in(posed.right) and relation == EQUAL:
            exact = not ruling.slip and not is_open
            self.equations.open(derivative, posed.right, self.scene, ruling.slip, exact)
        elif ruling.at_root is not None and ruling.slip:
            residual = self.equations.without_hats(t.Add((claim.trees[0], t.Neg(posed.right))))
            equation = Equation(residual, ruling.at_root, ruling.slip)
            self.equations.believed[ruling.at_root] = equation

    def _inherit(self, claim: Claim, ruling: Ruling, whole: Posed) -> None:
        """A slip goes down its chain, until a side equals the head again."""
        slip = self.rulings[claim.previous].slip if claim.previous else None
        if not slip:
            return
        if not whole.terms.varying:
            relation = whole.terms.relation
            terms = self.poser.terms(claim, whole.left, whole.right, relation, claim.sign)
            whole = replace(whole, terms=terms)
        ruling.slip = None if whole.test(self.scene).holds else ruling.slip or slip
        if ruling.slip and ruling.verdict in ("ok", "rounded"):
            ruling.verdict, ruling.message = "carried", (say("check.carried", line=str(slip)),)

    def _note_context(self, ruling: Ruling, whole: Posed) -> None:
        poser, scene, posed = self.poser, self.scene, ruling.tried[0].posed
        if ruling.tried[0].outcome.rounded:
            poser.rounded |= {node for node in t.walk(posed.right) if getattr(node, "digits", "")}
        if density := forms.density_in(whole.left):
            poser.focus = posed.terms.varying or poser.focus
            given = scene.world.names(t.Array(density.given))
            poser.after_data |= not given.isdisjoint(scene.joint.named("data"))
        if ruling.verdict == "ok":
            left, right = (self.trial.definitions_in(k, scene) for k in (posed.left, posed.right))
            self.confirmed |= set(left) ^ set(right)

    def _believe(self, claim: Claim, ruling: Ruling, whole: Posed) -> None:
        head, name = whole.left, name_of(claim.head or t.ONE)
        if name in self.known.estimates and ruling.slip and isinstance(head, t.Quantity):
            self.scene, head = self.scene.defining(name, head), t.Sym(name)
        tests = self.conditions_of(claim)
        if change := belief_that(head, whole.right, whole.terms.relation, tests, self.scene):
            self.beliefs.hold(Belief(change, ruling.slip, claim.first))
        if (
            ruling.slip
            and not forms.density_in(head)
            and not forms.derivative_in(head)
            and not ruling.at_root
        ):
            self.beliefs.slips.append(Slip(head, whole.right, whole.terms, ruling.slip))

    def _shorten(self, claim: Claim, posed: Posed, whole: Posed) -> None:
        """What was defined by an integral, and has been worked out, is that result from here on."""
        scene, head, name = self.scene, whole.left, name_of(whole.left)

        def is_costly(tree: Node) -> bool:
            return any(isinstance(n, t.Quantity | t.Integral) for n in expanded(tree, scene.world))

        if not claim.previous or not is_costly(posed.left) or is_costly(posed.right):
            return
        if self.rulings[claim.first].is_given:
            tests = self.conditions_of(claim)
            change = belief_that(head, whole.right, whole.terms.relation, tests, scene)
            self.scene = change(scene) if change else scene
        elif isinstance(head, t.Sym) and name in scene.definitions and not scene.has_values:
            circular = head in expanded(whole.right, scene.world)
            if whole.terms.relation == EQUAL and not circular:
                self.scene = scene.defining(name, whole.right)
