"""The `ask` lines, each with its formula where it has one, and its number."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from symbayes.algebra.rearrange import neatest
from symbayes.algebra.support import support_of
from symbayes.errors import Undecided, VerificationError
from symbayes.explain.document import Block, Display, Phrase, Section, Step, paragraph, say
from symbayes.explain.numbers import worked_out
from symbayes.explain.odds import factor_blocks
from symbayes.explain.single.board import Board
from symbayes.explain.single.events import (
    Formula,
    by_the_cdf,
    by_the_predictive,
    definition_of,
    future_in,
)
from symbayes.explain.single.function import function_blocks
from symbayes.explain.summary import lead_of, number_cell, put_in
from symbayes.formula import tree as t
from symbayes.formula.source import to_source
from symbayes.formula.symbolic import to_sympy
from symbayes.inference.answers import absolute_loss, quadratic_loss
from symbayes.inference.single.prediction import Prediction
from symbayes.inference.single.questions import Answer
from symbayes.model.structure import Question
from symbayes.patience import for_a_number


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
            key = (
                "ask.is_exactly"
                if all(float(end).is_integer() and abs(end) < 1e6 for end in value)
                else "ask.is"
            )
            yield paragraph(say(key, quantity=say(f"ask.{kind}_of", **slots), value=ends))
        return
    name, formula = _name(question, board), None
    with suppress(Undecided), for_a_number():
        formula = _formula(board, question, name, predictions)
    if value is not None:
        step: Step | None = _with_value(board, name, formula, value)
    else:
        step = formula.step if formula else None
    is_worked = formula is not None and kind == "E"
    if not is_worked and (definition := definition_of(board, question, predictions)):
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


def _lead(board: Board, question: Question) -> Phrase:
    if question.kind != "estimate":
        return lead_of(question, board.model)
    shape = "quadratic" if quadratic_loss(question) else "general"
    shape = shape if absolute_loss(question) is None else "absolute"
    return say(f"ask.loss.{shape}", loss=question.subject, decision=t.Sym(question.decision))


def _with_value(board: Board, name: t.Node, formula: Formula | None, value: float) -> Step:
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
) -> Formula | None:
    """The answer in the posterior's parameters, where it has such a form."""
    law, verifier, layout, kind = board.closed_law, board.verifier, board.layout, question.kind
    if t.free_names(question.subject) & {d.variable for d in board.model.futures.values()}:
        prediction = future_in(question, predictions)
        return (
            by_the_predictive(board, question, name, prediction)
            if prediction and kind == "P"
            else None
        )
    if kind == "E" and (mixed := board.mixed(to_sympy(question.subject))):
        return Formula(verifier.stated("moment", t.relate(name, "=", mixed[0])), mixed[1])
    if law is None:
        return None
    if kind == "P":
        event = support_of([question.subject], law.x, law.family.discrete, board.context)
        return by_the_cdf(board, name, law, event, board.posterior) if board.law else None
    is_median = kind == "estimate" and absolute_loss(question) == law.x
    if is_median and board.law and (median := board.declared("median")):
        verifier.means(name, law.summary("median"))
        return Formula(verifier.equation("median", name, layout(median.value)))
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
    return Formula(verifier.equation("moment", name, *sides, given=requires), requires)
