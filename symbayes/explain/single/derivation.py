"""The whole derivation for one scalar unknown."""

from __future__ import annotations

from symbayes.explain.document import Document, Section, run_together
from symbayes.explain.opening import opening
from symbayes.explain.priors import prior_sections
from symbayes.explain.single.board import Board
from symbayes.explain.single.estimates import estimates_section
from symbayes.explain.single.evidence import evidence_section
from symbayes.explain.single.likelihood import likelihood_section
from symbayes.explain.single.numbers import numbers_section
from symbayes.explain.single.posterior import posterior_section
from symbayes.explain.single.prediction import prediction_section
from symbayes.explain.single.questions import questions_section
from symbayes.explain.single.title import title_of
from symbayes.inference.findings import Findings
from symbayes.inference.single.posterior import Posterior
from symbayes.inference.single.prediction import futures_of, predict
from symbayes.inference.single.questions import answer_to
from symbayes.inference.single.report import findings_of
from symbayes.model.structure import Model


def derive_single(model: Model) -> tuple[Findings, Document]:
    facts = Posterior(model)
    board = Board(facts)
    sections: list[Section | None] = [opening(facts.resolution, board)]
    sections += prior_sections(facts.resolution, board)
    board.fix_meanings()
    sections += [likelihood_section(board), posterior_section(board)]
    predictions, answers = {}, []
    if facts.status != "improper":
        for name, future in futures_of(facts).items():
            predictions[name] = predict(future, facts, board.closed_law, board.expanded)
        answers = [answer_to(question, facts, predictions) for question in model.questions]
        sections += [
            estimates_section(board),
            evidence_section(board),
            prediction_section(board, list(predictions.values())),
            numbers_section(board, list(predictions.values())),
            questions_section(board, answers, list(predictions.values())),
        ]
    document = board.document(title_of(model), map(run_together, filter(None, sections)))
    return findings_of(facts, board.summary, predictions, answers), document
