"""The `ask` lines, each with its formula where it has one, and its number."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import sympy

from symbayes.algebra.rearrange import neatest
from symbayes.algebra.signs import comparisons
from symbayes.algebra.support import Support, support_of
from symbayes.errors import Undecided, VerificationError
from symbayes.explain.document import Block, Display, Phrase, Section, Step, paragraph, say
from symbayes.explain.notation import integral
from symbayes.explain.numbers import worked_out
from symbayes.explain.odds import factor_blocks
from symbayes.explain.single.board import Board
from symbayes.explain.single.function import function_blocks
from symbayes.explain.summary import number_cell, put_in
from symbayes.formula import tree as t
from symbayes.formula.source import to_source
from symbayes.formula.symbolic import Expr, to_sympy
from symbayes.inference.answers import absolute_loss, quadratic_loss
from symbayes.inference.moments import NamedLaw
from symbayes.inference.single.prediction import Prediction
from symbayes.inference.single.questions import Answer
from symbayes.inference.solve import value_at
from symbayes.model import densities
from symbayes.model.structure import Question


class _Formula(NamedTuple):
    step: Step
    requires: tuple[t.Node, ...] = ()


def questions_section(
    board: Board, answers: list[Answer], predictions: list[Prediction]
) -> Section | None:
    blocks = [block for answer in answers for block in _blocks(board, answer, predictions)]
    return Section("questions", say("title.questions"), tuple(blocks)) if blocks else None


def _name(question: Question, board: Board) -> t.Node:
    if question.kind == "estimate":
        return t.Quantity("estimate", (t.Sym(question.decision),))
    return board.quantity(question.kind, question.subject, *filter(None, [question.level]))


def _blocks(board: Board, answer: Answer, predictions: list[Prediction]) -> Iterator[Block]:
    question, value = answer.question, answer.value
    kind, subject = question.kind, question.subject
    if kind == "distribution":
        yield from function_blocks(board, answer)
        return
    if kind == "BF":
        yield from factor_blocks(answer, board.given)
        return
    if kind in ("interval", "hpd"):
        slots = {"subject": subject, "level": question.level or ""}
        if value is None:
            yield paragraph(say(f"ask.{answer.lack}", quantity=say(f"ask.{kind}_of", **slots)))
        else:
            ends = number_cell({kind: value}, kind, (value[1] - value[0]) / 3.9)
            yield paragraph(say("ask.is", quantity=say(f"ask.{kind}_of", **slots), value=ends))
        return
    name, formula = _name(question, board), None
    with suppress(Undecided):
        formula = _formula(board, question, name, predictions)
    if value is not None:
        step: Step | None = _with_value(board, name, formula, value)
    else:
        step = formula.step if formula else None
    is_worked = formula is not None and kind == "E"
    if not is_worked and (definition := _definition(board, question, predictions)):
        defined = board.verifier.stated("answer", t.relate(name, "=", definition))
        step = _joined(defined, step) if step else defined
    if step:
        yield paragraph(_lead(board, question))
        yield Display(((step,),))
    requires = board.unsettled(formula.requires) if formula and value is None else ()
    is_answered = value is not None or (step and answer.lack == "needs_values")
    yield paragraph(
        board.gloss(step),
        say("ask.provided", conditions=requires) if requires else None,
        None if is_answered else say(f"ask.{answer.lack}", quantity=name),
    )


def _future_in(question: Question, predictions: list[Prediction]) -> Prediction | None:
    names = t.free_names(question.subject)
    found = [prediction for prediction in predictions if prediction.future.variable in names]
    return found[0] if len(found) == 1 else None


def _definition(board: Board, question: Question, predictions: list[Prediction]) -> t.Node | None:
    """A probability or a mean as the integral or sum that it stands for."""
    facts, subject, names = board.facts, question.subject, t.free_names(question.subject)
    if question.kind == "estimate" and (target := absolute_loss(question)) is not None:
        return board.quantity("median", board.layout(target))
    if question.kind == "E" and names == {facts.name} and (terms := board.listed_terms(subject)):
        return terms
    if question.kind not in ("P", "E") or board.has_masses:
        return None
    if prediction := _future_in(question, predictions):
        future = prediction.future
        density = board.quantity("predictive", future.element)
        if question.kind == "P" and facts.name not in names and prediction.updated:
            range_ = _range_of(subject, prediction, board)
            if range_ is None or range_.lower == range_.upper:
                return None
            return integral(density, to_sympy(future.element), range_, board.layout)
        return board.averaged(t.Quantity(question.kind, (subject,), (board.unknown,)))
    if names & {draw.variable for draw in board.model.futures.values()}:
        return None
    if question.kind == "E":
        return None if subject == board.unknown else board.averaged(subject)
    whole = board.law.support() if board.law else facts.solution.kernel.support
    inside = _narrowed(whole, support_of([subject], facts.x, facts.discrete, board.context), board)
    return board.averaged(t.ONE, inside) if inside and inside.lower != inside.upper else None


def _range_of(event: t.Node, prediction: Prediction, board: Board) -> Support | None:
    future, context = prediction.future, board.context.knowing([])
    y, discrete = to_sympy(future.element), densities.is_discrete(future.law)
    whole = support_of(densities.draw_support(future, board.model), y, discrete, context)
    if board.facts.depends(whole.lower):
        whole = whole._replace(lower=-sympy.oo)
    if board.facts.depends(whole.upper):
        whole = whole._replace(upper=sympy.oo)
    return _narrowed(whole, support_of([event], y, discrete, context), board)


def _narrowed(whole: Support, event: Support, board: Board) -> Support | None:
    """The part of a range where an event holds, unless an end of the event lies outside it."""
    ends = [end for end in event[:2] if not end.is_infinite]
    gaps = [gap for end in ends for gap in (end - whole.lower, whole.upper - end)]
    tests = [t.relate(board.plain(gap), ">=", t.ZERO) for gap in gaps if not gap.has(sympy.oo)]
    if event.rest or whole.rest or not ends or not board.may_hold(tests):
        return None
    pairs = zip(whole[:2], event[:2], strict=True)
    lower, upper = (own if end.is_infinite else end for own, end in pairs)
    return whole._replace(lower=lower, upper=upper)


def _lead(board: Board, question: Question) -> Phrase:
    if question.kind != "estimate":
        level = {"level": question.level} if question.level else {}
        futures = {draw.variable for draw in board.model.futures.values()}
        which = say(
            "ask.predictive" if futures & t.free_names(question.subject) else "ask.posterior"
        )
        return say(f"ask.lead.{question.kind}", subject=question.subject, which=which, **level)
    shape = "quadratic" if quadratic_loss(question) else "general"
    shape = shape if absolute_loss(question) is None else "absolute"
    return say(f"ask.loss.{shape}", loss=question.subject, decision=t.Sym(question.decision))


def _with_value(board: Board, name: t.Node, formula: _Formula | None, value: float) -> Step:
    """The formula continued to its number, which must be the one that quadrature found."""
    spread = board.summary.get("sd") or 0
    is_place = spread and getattr(name, "role", "") in ("quantile", "estimate", "E")
    figures = min(max(4, len(str(int(abs(value) / spread))) + 2 if is_place else 0), 12)
    if formula is None:
        return worked_out("answer", name, value, figures=figures)
    head = formula.step.formula
    assert isinstance(head, t.Relation)
    known = board.model.values.number(board.expanded(head.operands[-1]))
    numbers = put_in(name, head.operands[-1], board, figures=figures)
    if numbers is None:
        alone = worked_out("answer", name, value, figures=figures)
        return _joined(formula.step, alone)
    if abs(known - value) > 1e-6 * abs(value) + 1e-9 * spread:
        raise VerificationError(f"{to_source(head)} does not come to {value}")
    return _joined(formula.step, numbers)


def _joined(first: Step, second: Step) -> Step:
    """a = b and a = c as a = b = c."""
    head, tail = first.formula, second.formula
    assert isinstance(head, t.Relation) and isinstance(tail, t.Relation)
    joined = t.Relation((*head.operands, *tail.operands[1:]), (*head.signs, *tail.signs))
    return replace(first, formula=joined)


def _formula(
    board: Board, question: Question, name: t.Node, predictions: list[Prediction]
) -> _Formula | None:
    """The answer in the posterior's parameters, where it has such a form."""
    law, verifier, layout, kind = board.closed_law, board.verifier, board.layout, question.kind
    if t.free_names(question.subject) & {d.variable for d in board.model.futures.values()}:
        prediction = _future_in(question, predictions)
        return _predicted(board, question, name, prediction) if prediction and kind == "P" else None
    if kind == "E" and (mixed := board.mixed(to_sympy(question.subject))):
        return _Formula(verifier.stated("moment", t.relate(name, "=", mixed[0])), mixed[1])
    if law is None:
        return None
    if kind == "P":
        event = support_of([question.subject], law.x, law.family.discrete, board.context)
        return _probability(board, name, law, event, board.posterior) if board.law else None
    is_median = kind == "estimate" and absolute_loss(question) == law.x
    if is_median and board.law and (median := board.declared("median")):
        verifier.means(name, law.summary("median"))
        return _Formula(verifier.equation("median", name, layout(median.value)))
    subject = to_sympy(question.subject)
    loss = quadratic_loss(question) if kind == "estimate" else None
    wanted = {"E": (subject,), "Var": (subject**2, subject)}.get(kind, loss[::-1] if loss else ())
    moments = [moment for part in wanted if (moment := law.expectation(part))]
    requires = tuple(dict.fromkeys(c for moment in moments for c in moment.requires))
    if not wanted or len(moments) < len(wanted) or not board.may_hold(requires):
        return None
    means = [
        board.expectation(layout(part), moment) if board.facts.depends(part) else layout(part)
        for part, moment in zip(wanted, moments, strict=True)
    ]
    meaning, value = means[0], moments[0].value
    if kind == "Var":
        meaning, value = (
            t.Add((meaning, t.Neg(t.Pow(means[1], t.TWO)))),
            value - moments[1].value ** 2,
        )
        if subject == law.x and (declared := law.declared("variance")):
            value = declared.value
    elif kind == "estimate" and means[1] != t.ONE:
        meaning, value = t.Div(meaning, means[1]), value / moments[1].value
    if meaning != name:
        verifier.means(name, meaning)
    sides = [*([meaning] if kind == "estimate" else []), layout(neatest(value))]
    return _Formula(verifier.equation("moment", name, *sides, given=requires), requires)


def _probability(
    board: Board, name: t.Node, law: NamedLaw, event: Support, density: t.Node
) -> _Formula | None:
    """An interval's probability from the family's cdf."""
    family, inside = law.family, _narrowed(law.support(), event, board)
    # Beside a number, a cdf is worth showing only where it is one that readers look up.
    is_tabled = not any(word in family.cdf for word in ("gamma", "betainc", "if("))
    is_shown = board.facts.distribution is None or (is_tabled and not family.discrete)
    if inside is None or law.change or not family.cdf or not is_shown:
        return None
    lower, upper = (None if end.is_infinite else board.layout(end) for end in event[:2])
    whole = law.support()
    tests = [whole.condition(end, board.plain) for end in (lower, upper) if end]
    requires = board.unsettled(part for test in filter(None, tests) for part in comparisons(test))
    board.verifier.means(name, integral(density, law.x, inside, board.plain))
    arguments = {key: board.plain(value) for key, value in law.arguments.items()}

    def at(text: str, end: t.Node) -> Expr:
        return to_sympy(family.formula(text, arguments, end))

    before = lower and board.layout(event.lower - int(family.discrete))
    if upper is None and before:
        formula = at(family.survival or f"1 - ({family.cdf})", before)
    else:
        formula = at(family.cdf, upper or t.ZERO) - (at(family.cdf, before) if before else 0)
    step = board.verifier.equation("probability", name, board.layout(formula), given=requires)
    return _Formula(step, requires)


def _predicted(
    board: Board, question: Question, name: t.Node, prediction: Prediction
) -> _Formula | None:
    """The predictive's mass at one point, or its cdf where it has a family."""
    future, density = prediction.future, prediction.density
    if density is None or board.facts.name in t.free_names(question.subject):
        return None
    y, inside = to_sympy(future.element), _range_of(question.subject, prediction, board)
    if inside is None:
        return None
    written = density.unconditional().tree(board.plain)
    if inside.discrete and inside.lower == inside.upper:
        if board.unsettled(
            t.substitute(c, {future.element: board.plain(inside.lower)}) for c in density.conditions
        ):
            return None
        there = value_at(density.unconditional(), y, inside.lower, board.context)
        board.verifier.means(
            name, t.substitute(written, {future.element: board.plain(inside.lower)})
        )
        return _Formula(board.verifier.equation("probability", name, there.tree(board.layout)))
    match = prediction.law and prediction.law.match
    if not match or inside.discrete:
        return None
    event = support_of([question.subject], y, False, board.context.knowing([]))
    return _probability(
        board, name, NamedLaw(match.family, match.arguments, y, board.context), event, written
    )
