"""The likelihood as a product, down to its statistics."""

from __future__ import annotations

from collections.abc import Sequence

from symbayes.algebra.context import involving
from symbayes.explain.document import Section, Step, paragraph, say
from symbayes.explain.opening import density_name
from symbayes.explain.single.board import Board
from symbayes.explain.witnesses import density_on
from symbayes.formula import tree as t
from symbayes.formula.symbolic import to_sympy
from symbayes.inference.priors.factors import one_element
from symbayes.model import densities
from symbayes.model.structure import Draw


def likelihood_section(board: Board) -> Section | None:
    facts, model, verifier = board.facts, board.model, board.verifier
    draws = facts.data_draws
    censored = any(densities.censoring(draw, model) for draw in draws)
    is_product = len(draws) > 1 or any(draw.plates for draw in draws)
    if not (censored or is_product) or any(e.variable not in model.data for e in model.events):
        return None  # the opening has said all there is to say
    names = [_name(draw, board) for draw in draws]
    written = [_written(draw, board) for draw in draws]
    kept = tuple(c for c in facts.likelihood.conditions if c not in facts.restriction)
    pushed = facts.likelihood._replace(conditions=kept).tree(board.plain, facts.depends)

    def product(factors: Sequence[t.Node]) -> t.Node:
        pairs = zip(draws, factors, strict=True)
        return t.multiply((densities.over(draw.plates, f) for draw, f in pairs), "times")

    lines = {product(written): "density"}
    # Statements that share out one variable would give two densities the same name.
    if len(set(names)) == len(names) and product(names) != board.likelihood:
        lines = {product(names): "independence", **lines}
        for name, draw in zip(names, draws, strict=True):
            verifier.means(name, densities.draw_density(draw, model))
    if not isinstance(pushed, t.Big) or len(draws) > 1:
        lines.setdefault(pushed, "product")
    chain = verifier.chain(
        board.likelihood, [Step(rule, "=", line) for line, rule in lines.items()]
    )
    if not facts.restriction:
        range_ = density_on(t.ONE, facts.solution.kernel, board, facts.allowed)
        verifier.same_zeros(chain, board.unknown, range_)
    is_chained = any(t.free_names(t.Array(name.given)) & {*model.data} for name in names)
    is_counted = all(densities.is_discrete(d.law) or densities.censoring(d, model) for d in draws)
    key = "likelihood.independent_mass" if is_counted else "likelihood.independent"
    why = say("likelihood.chain") if is_chained else say(key, unknown=board.unknown)
    if board.prior.given:
        why = say("likelihood.others", name=board.likelihood)
    sentences = paragraph(
        say("likelihood.censored") if censored else None, why if is_product else None
    )
    return Section("likelihood", say("title.likelihood"), (sentences, chain))


def _name(draw: Draw, board: Board) -> t.Quantity:
    name, seen = (
        density_name(draw, board.model, draw.element),
        densities.censoring(draw, board.model),
    )
    return t.Quantity("P", seen, name.given) if seen else name


def _written(draw: Draw, board: Board) -> t.Node:
    """One element's density, with those conditions that the likelihood keeps."""
    facts, model = board.facts, board.model
    product = one_element(draw, model, board.context)
    kept = [
        c
        for c in product.conditions
        if c in facts.likelihood.conditions or {facts.name} < t.free_names(c)
    ]
    focus = facts.depends if densities.censoring(draw, model) else involving(to_sympy(draw.element))
    return product._replace(conditions=tuple(kept)).tree(board.plain, focus)
