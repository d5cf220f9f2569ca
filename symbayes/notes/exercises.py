"""A model worded as a question."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from symbayes.explain.document import Block, Document, Paragraph, Phrase, Section, paragraph, say
from symbayes.formula import tree as t
from symbayes.model.structure import Model, Question
from symbayes.render.outline import abridged

USUAL_SECTIONS = ("prior", "likelihood", "posterior", "conditionals", "numbers", "questions")
_TASKS = ("prior", "posterior", "conditionals", "estimates", "evidence", "prediction", "numbers")


def exercise(
    model: Model, worked: Document, sections: Sequence[str], detail: str | None, solutions: bool
) -> Document:
    """The question asks for what the chosen sections work out, and the solution is those."""
    shown = abridged(worked, ["model", *sections], detail)
    setting = [block for s in shown.sections if s.name == "model" for block in s.blocks]
    answer = [section for section in shown.sections if section.name != "model"]
    tasks = list(_tasks(model, list(dict.fromkeys(section.name for section in answer))))
    question = (*setting, *_given(model), *_lettered([task for _, task in tasks]))
    parts = [Section("model", say("blank"), question)]
    if solutions:
        parts += _solutions(answer, [name for name, _ in tasks])
    return replace(shown, sections=tuple(parts))


def _letter(k: int) -> str:
    return chr(ord("a") + k % 26) * (1 + k // 26)


def _solutions(answer: list[Section], asked: list[str]) -> Iterator[Section]:
    """Each section under the parts that it answers. Groundwork goes with the part after it."""
    blocks: list[Block] = []
    for name, run in groupby(answer, lambda section: section.name):
        blocks += [block for section in run for block in section.blocks]
        letters = tuple(
            say("exercise.letter", letter=_letter(k)) for k, n in enumerate(asked) if n == name
        )
        if letters or name == answer[-1].name:
            title = (
                say("exercise.solution_to", parts=letters)
                if letters and asked[1:]
                else say("exercise.solution")
            )
            yield Section("solution", title, tuple(blocks))
            blocks = []


def _given(model: Model) -> Iterator[Block]:
    given = model.values.given
    written = tuple(t.relate(g.left, "=", g.right) for g in given if g.right is not None)
    tabled = tuple(g.left for g in given if g.right is None)
    if given:
        yield paragraph(
            say("exercise.given", values=written) if written else None,
            say("exercise.tabled", names=tabled) if tabled else None,
        )


def _lettered(tasks: list[Phrase]) -> Iterator[Paragraph]:
    for k, task in enumerate(tasks):
        letter = say("exercise.letter", letter=_letter(k))
        yield paragraph(say("exercise.part", letter=letter, task=task) if tasks[1:] else task)


def _tasks(model: Model, sections: list[str]) -> Iterator[tuple[str, Phrase]]:
    """Each thing to do, with the section that does it, in the order of the solution."""
    unknowns = tuple(map(t.Sym, model.unknowns))
    tasks = _TASKS if set(_TASKS) & set(sections) else ("likelihood",)
    for name in sections:
        if name in tasks:
            yield name, say(f"exercise.find.{name}", unknowns=unknowns)
        elif name == "questions":
            yield from ((name, _asked(question, model)) for question in model.questions)


def _asked(question: Question, model: Model) -> Phrase:
    kind, subject = question.kind, question.subject
    if kind in ("P", "E", "Var"):
        data = tuple(map(t.Sym, model.data))
        return say("exercise.ask.value", quantity=t.Quantity(kind, (subject,), data))
    if kind == "estimate":
        return say("exercise.ask.estimate", loss=subject, decision=t.Sym(question.decision))
    return say(f"exercise.ask.{kind}", subject=subject, level=question.level or "0.95")
