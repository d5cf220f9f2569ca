"""Point estimates: maximum likelihood, MAP, median, and the mean with its two interpretations."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import sympy

from symbayes.algebra.plates import Plate
from symbayes.algebra.rearrange import derivative, is_zero, neatest, over_one_bar
from symbayes.errors import Undecided
from symbayes.explain.document import Block, Display, Section, Step, paragraph, say
from symbayes.explain.meaning import Point
from symbayes.explain.notation import family_name
from symbayes.explain.single.board import Board
from symbayes.formula import tree as t
from symbayes.formula.layout import HYPERPARAMETER, size
from symbayes.formula.symbolic import Expr, names_in, to_sympy
from symbayes.inference.moments import Moment, NamedLaw
from symbayes.inference.priors.factors import as_conditions
from symbayes.model.structure import FamilyLaw

_ROLES = {"mode": "map", "median": "median", "mean": "E", "variance": "Var"}
_LONGEST_SPELLED = 16


def estimates_section(board: Board) -> Section | None:
    if board.has_labels:
        return None
    blocks: list[Block] = []
    # With no values at which to check it, an estimate is left to the numbers.
    with suppress(Undecided):
        blocks += list(_maximum_likelihood(board))
    means: list[Block] = []
    with suppress(Undecided):
        law = board.closed_law
        means = list(_summaries(board, law) if law and law.is_whole else _mean(board, law))
    blocks += [*means, *_least_risk(board)] if means else _by_integration(board)
    if board.law:
        with suppress(Undecided):
            blocks += list(_weighted_average(board))
    return Section("estimates", say("title.estimates"), tuple(blocks)) if blocks else None


def _is_highest(board: Board, quantity: t.Node, at: t.Node, point: Point) -> bool | None:
    """Whether a quantity is no greater at the sampled unknown, nor near `at`, than at `at`."""
    meaning = board.verifier.meaning
    peak, here = meaning(at, point), meaning(board.unknown, point)

    def height(place: Any) -> Any:
        return meaning(quantity, meaning.moved(point, board.unknown, place))

    if board.facts.discrete:
        return bool(height(here) <= height(peak) * (1 + 1e-12))
    # A peak on an open end is approached, not reached.
    top = height(peak + (here - peak) * 1e-12)
    rivals = [here, peak + (here - peak) / 20]
    return all(height(place) <= top * (1 + 1e-9) for place in rivals) if top else None


def _maximum_likelihood(board: Board) -> Iterator[Block]:
    peak, verifier, layout, unknown = board.peak, board.verifier, board.layout, board.unknown
    assert peak is not None
    if peak.score is None or (peak.estimate is None and not _has_a_level_peak(board)):
        return
    fresh = board.noted(board.name_statistics(filter(None, [peak.estimate, peak.score])))
    written = say("posterior.write", definitions=tuple(s.formula for s in fresh)) if fresh else None
    slope, score = t.Derivative(t.call("log", board.likelihood), unknown), layout(peak.score)
    condition = t.Relation((slope, score, t.ZERO), ("=", "="))
    if peak.estimate is None:
        equation = replace(verifier.equation("score", slope, score), formula=condition)
        yield paragraph(written, say("estimates.equation"))
        yield Display(((equation,),))
        yield paragraph(board.gloss(score))
        return
    mle, estimate = board.quantity("mle"), layout(peak.estimate)
    interior = peak.kernel.support._replace(strict=(not peak.slope, not peak.slope))
    conditions = as_conditions(interior, board.facts.x, board.context)
    inside = [t.substitute(condition, {unknown: estimate}) for condition in conditions]
    verifier.means(mle, estimate)
    sides = [estimate, *_with_means(peak.estimate, board)]
    result = verifier.equation("mle", mle, *sides)
    if not verifier.passes(partial(_is_highest, board, board.likelihood, estimate), inside):
        raise Undecided("the root of the score was not seen to be the highest point")
    board.estimate = sides[-1]
    if peak.slope:
        yield paragraph(
            written,
            say("estimates.falls" if peak.slope < 0 else "estimates.rises", unknown=unknown),
        )
        yield Display(((result,),))
        return
    verifier.equation("score", slope, score)
    verifier.check(result, lambda point: _vanishes(board, score, estimate, point), inside)
    yield paragraph(written, say("estimates.score"))
    yield Display(((replace(result, formula=t.relate(condition, "implies", result.formula)),),))
    closed = interior._replace(strict=(False, False))
    within = closed.condition(estimate, board.plain)
    if within and not verifier.passes(lambda point: verifier.meaning.holds(within, point)):
        yield paragraph(say("estimates.in_range", unknown=unknown))


def _has_a_level_peak(board: Board) -> bool:
    """Whether the score is worth showing: the data do not end the range, nor put the MLE there."""
    assert board.peak is not None
    ends, values = board.peak.kernel.support[:2], board.model.values
    if any(names_in(end) & set(board.model.data) for end in ends):
        return False
    mle = board.summary.get("mle", "")
    return mle is not None and mle not in [values.number(board.plain(end)) for end in ends]


def _vanishes(board: Board, score: t.Node, root: t.Node, point: Point) -> bool:
    meaning = board.verifier.meaning
    there = meaning.moved(point, board.unknown, meaning(root, point))
    return bool(abs(meaning(score, there)) <= 1e-12 * (1 + abs(meaning(score, point))))


def _with_means(expr: Expr, board: Board) -> list[t.Node]:
    """s/n as x̄, where that is shorter."""
    plates = [plate for draw in board.facts.data_draws for plate in draw.plates]
    shorter = Plate(plates[0], None, board.context).with_means(expr) if plates else expr
    return [board.layout(shorter)] if size(shorter) < size(expr) else []


def in_full(expr: Expr, board: Board) -> Expr:
    """With the posterior's parameters written out."""
    match = board.facts.solution.match
    assert match is not None
    return expr.xreplace(
        {name: match.arguments[k] for k, name in board.names.items() if name.is_Symbol}
    )


def _mean(board: Board, law: NamedLaw | None) -> Iterator[Block]:
    """Where no family declares it, the mean is one more integral, or an average of the parts'."""
    verifier, name, x = board.verifier, board.quantity("E"), board.facts.x
    if mixed := board.mixed(x):
        formula, requires = mixed
        yield paragraph(say("estimates.mixed"))
        yield Display(((verifier.stated("mean", t.relate(name, "=", formula)),),))
    elif law and (mean := law.expectation(x)) and board.may_hold(mean.requires):
        board.expectation(board.unknown, mean)
        formula, requires = board.layout(mean.value), board.unsettled(mean.requires)
        step = verifier.equation("mean", name, formula, given=requires)
        yield paragraph(say("estimates.integrate", unknown=board.unknown))
        yield Display(((step,),))
    else:
        return
    needs = say("ask.provided", conditions=requires) if requires else None
    yield paragraph(board.gloss(formula), needs)


def _by_integration(board: Board) -> list[Block]:
    """The mean as the integral that defines it, unless it is known to be infinite."""
    if board.has_masses or board.summary.get("mean", 0) is None:
        return []
    definition = t.relate(board.quantity("E"), "=", board.averaged(board.unknown))
    is_sure = board.summary.get("sd") is not None or board.is_bounded
    return [
        paragraph(say("estimates.bayes" if is_sure else "estimates.bayes_if")),
        Display(((board.verifier.stated("mean", definition),),)),
    ]


def _summaries(board: Board, law: NamedLaw) -> Iterator[Block]:
    # A discrete mode's formula holds only where no two values tie.
    wanted = [what for what in _ROLES if what != "mode" or not law.family.discrete]
    found = {what: moment for what in wanted if (moment := board.declared(what))}
    steps = {}
    for what, moment in found.items():
        with suppress(Undecided):
            steps[what] = _summary(board, law, what, moment)
    centres = [found[what] for what in ("mode", "median", "mean") if what in steps]
    if len(centres) == 3 and len(set(centres)) == 1 and not centres[0].requires:
        yield paragraph(say("estimates.symmetric", centre=board.layout(centres[0].value)))
        return
    if steps:
        yield paragraph(say("estimates.summaries", family=family_name(law.family)))
        yield Display(tuple((step,) for step in steps.values()))
    notes = [
        say(f"estimates.needs.{k}", conditions=found[k].requires)
        for k in steps
        if found[k].requires
    ]
    if "mean" not in found and (law.family.mean or law.family.median):
        notes.append(say("estimates.no_mean"))
    if "median" not in steps:
        notes.append(say("estimates.no_median"))
    if notes:
        yield paragraph(*notes)


def _summary(board: Board, law: NamedLaw, what: str, moment: Moment) -> Step:
    verifier, name = board.verifier, board.quantity(_ROLES[what])
    verifier.means(name, law.summary(what))
    sides = [board.layout(moment.value)]
    if what != "variance" and not moment.value.is_Symbol and not law.change:
        spelled = neatest(in_full(moment.value, board))
        sides += [board.layout(spelled)] if size(spelled) <= _LONGEST_SPELLED else []
    return verifier.equation(what, name, *sides, given=moment.requires)


def _least_risk(board: Board) -> Iterator[Block]:
    verifier, unknown, facts = board.verifier, board.unknown, board.facts
    law = board.law
    has_none = law and law.is_whole and law.family.median and board.declared("variance") is None
    if has_none or (facts.distribution is not None and board.summary.get("sd") is None):
        return
    d = board.fresh("d", "a", "c")
    mean, variance = board.quantity("E"), board.quantity("Var")
    # The identity holds for every law, so it is checked for one with two equally likely values.
    low, high = unknown, t.Add((t.Mul((t.TWO, unknown)), t.number(3)))

    def averaged(tree: t.Node) -> t.Node:
        return t.Div(t.Add(tuple(t.substitute(tree, {unknown: v}) for v in (low, high))), t.TWO)

    def squared(left: t.Node, right: t.Node) -> t.Node:
        return t.Pow(t.Add((left, t.Neg(right))), t.TWO)

    kept = dict(verifier.meaning.quantities)
    risk, second = (
        board.quantity("E", squared(d, unknown)),
        board.quantity("E", t.Pow(unknown, t.TWO)),
    )
    verifier.define(d, t.Add((t.Pow(unknown, t.TWO), t.number(7))))
    verifier.means(risk, averaged(risk.of[0]))
    verifier.means(second, averaged(second.of[0]))
    verifier.means(mean, averaged(unknown))
    verifier.means(variance, t.Pow(t.Div(t.Add((high, t.Neg(low))), t.TWO), t.TWO))
    expanded = t.Add((t.Pow(d, t.TWO), t.Neg(t.Mul((t.TWO, d, mean))), second))
    steps = [Step("risk", "=", expanded), Step("risk", "=", t.Add((squared(d, mean), variance)))]
    chain = verifier.chain(risk, steps)
    verifier.meaning.quantities = kept
    del verifier.meaning.definitions[d.name]
    board.taken.remove(d.name)
    declared = board.declared("variance")
    is_sure = (declared and not declared.requires) or board.is_bounded
    yield paragraph(say("estimates.risk" if is_sure else "estimates.risk_if", estimate=d))
    yield chain
    yield paragraph(say("estimates.least", optimum=t.relate(d, "=", mean)))


def _weighted_average(board: Board) -> Iterator[Block]:
    facts, peak, layout, verifier = board.facts, board.peak, board.layout, board.verifier
    prior, mean = facts.prior_draw.law, board.declared("mean")
    if peak is None or peak.estimate is None or board.estimate is None or mean is None:
        return
    if not isinstance(prior, FamilyLaw) or facts.prior_draw.subject != board.unknown:
        return
    arguments = {name: to_sympy(tree) for name, tree in prior.arguments.items()}
    before = NamedLaw(prior.family, arguments, facts.x, board.context).declared("mean")
    statistics = [s for s in peak.estimate.free_symbols if names_in(s) & set(board.model.data)]
    if before is None or not statistics or mean.value.atoms(sympy.Function):
        return
    after = in_full(mean.value, board)
    if any(part.has(*statistics) for part in (after + peak.estimate).atoms(sympy.Function)):
        return
    statistic = min(statistics, key=lambda symbol: symbol.name)
    weight = over_one_bar(
        derivative(over_one_bar(after), statistic) / derivative(peak.estimate, statistic)
    )
    if (
        weight.free_symbols & set(statistics)
        or weight == 0
        or not is_zero((1 - weight) * before.value + weight * peak.estimate - after)
    ):
        return
    w, definition = board.name(layout(weight), "w", "omega", "k", rank=HYPERPARAMETER)
    rest, centre = t.Add((t.ONE, t.Neg(w))), layout(neatest(before.value))
    first = t.multiply([centre, rest] if before.value.is_Number else [rest, centre])
    average = t.add([t.ZERO if before.value == 0 else first, t.Mul((w, board.estimate))])
    requires = tuple(dict.fromkeys((*before.requires, *(() if before.requires else mean.requires))))
    step = verifier.equation("shrinkage", board.quantity("E"), average, given=requires)
    board.noted([definition])
    yield paragraph(
        say("estimates.average_if", conditions=requires) if requires else say("estimates.average")
    )
    yield Display(((step, definition),))
