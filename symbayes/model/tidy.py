"""What anyone does when putting arguments into a formula: x - 0 is x, and 2 - 1 is 1."""

from __future__ import annotations

import math
from collections.abc import Iterable
from fractions import Fraction

from symbayes.formula.evaluate import evaluate
from symbayes.formula.memo import memoised
from symbayes.formula.tree import (
    ONE,
    TWO,
    ZERO,
    Add,
    Array,
    Big,
    Call,
    Div,
    Index,
    Mul,
    Neg,
    Node,
    Num,
    Pow,
    Relation,
    add,
    free_names,
    map_children,
    multiply,
    number,
    walk,
)

_MOST_PLACES = 12


def literal(tree: Node) -> Fraction | None:
    """The value of a number written as 2, -0.5 or 1/3."""
    match tree:
        case Num(value):
            return value
        case Neg(operand) if (inner := literal(operand)) is not None:
            return -inner
        case Div(Num(top), Num(bottom)) if bottom:
            return top / bottom
    return None


def decimal(value: Fraction) -> Node:
    """An exact number, as a decimal where that ends soon and as a fraction otherwise."""
    if value < 0:
        return Neg(decimal(-value))
    if value.denominator == 1 or 10**_MOST_PLACES % value.denominator:
        return number(value)
    whole, part = divmod(int(value * 10**_MOST_PLACES), 10**_MOST_PLACES)
    return Num(value, f"{whole}.{part:0{_MOST_PLACES}}".rstrip("0"))


def shifted(tree: Node, by: int | Fraction) -> Node:
    return tidy(Add((tree, number(by)))) if by else tree


def offset(tree: Node) -> tuple[Node, Fraction]:
    """A formula as the sum of its other terms and a number: (t, -1) for t - 1."""
    terms = tree.terms if isinstance(tree, Add) else (tree,)
    rest = [term for term in terms if literal(term) is None]
    return add(rest), _total(terms)


@memoised
def tidy(tree: Node) -> Node:
    """An equal formula in the same order, without idle numbers or stacked reciprocals."""
    tree = map_children(tree, tidy)
    match tree:
        case Add(terms):
            return _sum(terms)
        case Mul(factors):
            return _product(factors)
        case Div(top, bottom):
            return _quotient(top, bottom)
        case Pow(base, exponent):
            return _power(base, exponent)
        case Neg(Neg(operand)) | Call("inv", (Call("inv", (operand,)),)):
            return operand
        case Neg(Num(0)) | Call("log", (Num(1),)):
            return ZERO
        case Call("sqrt", (Pow(Num() as root, Num(2)),)):
            return root
        case Call("sqrt", (Num(square),)) if (size := _root(square)) is not None:
            return decimal(size)
        case Relation((Div(Num(1), inner), Num(0)), (">",) as signs):
            return Relation((inner, ZERO), signs)
        case Call("Gamma" | "factorial", (Num(1),)) | Call("exp", (Num(0),)):
            return ONE
        case Call("factorial", (Num(0),)) | Call("Beta", (Num(1), Num(1))):
            return ONE
        case Call("binomial", (top, Num(0 | 1) as bottom)):
            return top if bottom.value else ONE
        case Call("indicator", (Relation(operands) as test,)) if None not in map(literal, operands):
            return ONE if evaluate(test, {}) else ZERO
        case Index(Array(items), (Num(k), *rest)) if k.denominator == 1 and 1 <= k <= len(items):
            return tidy(Index(items[int(k) - 1], tuple(rest))) if rest else items[int(k) - 1]
        case Big("sum" | "prod" as op, body, over, None) if over.index not in free_names(body):
            count = _sum((over.upper, Neg(over.lower), ONE))
            return _product((count, body)) if op == "sum" else _power(body, count)
    return tree


def _total(terms: Iterable[Node]) -> Fraction:
    return sum(filter(None, map(literal, terms)), Fraction(0))


def _root(square: Fraction) -> Fraction | None:
    root = Fraction(math.isqrt(square.numerator), math.isqrt(square.denominator))
    return root if root * root == square else None


def _in_style_of(value: Fraction, parts: list[Node]) -> Node:
    pointed = any(isinstance(node, Num) and node.digits for part in parts for node in walk(part))
    return decimal(value) if pointed else number(value)


def _sum(terms: tuple[Node, ...]) -> Node:
    flat = [part for term in terms for part in (term.terms if isinstance(term, Add) else (term,))]
    numbers = [term for term in flat if literal(term) is not None]
    if len(numbers) > 1:
        total = _in_style_of(_total(numbers), numbers)
        rest = [term for term in flat if literal(term) is None]
        leads = rest and isinstance(rest[0], Neg) and not isinstance(total, Neg)
        flat = [total, *rest] if leads else [*rest, total]
    return add(term for term in flat if literal(term) != 0)


def _product(factors: tuple[Node, ...]) -> Node:
    flat = [part for f in factors for part in (f.factors if isinstance(f, Mul) else (f,))]
    numbers = [factor for factor in flat if isinstance(factor, Num)]
    if any(not factor.value for factor in numbers):
        return ZERO
    if len(numbers) > 1:
        total = _in_style_of(math.prod((n.value for n in numbers), start=Fraction(1)), [*numbers])
        flat = [total, *(factor for factor in flat if not isinstance(factor, Num))]
    match flat:
        case [*before, Div(Num(1), bottom)] if before and literal(bottom) is None:
            return _quotient(multiply(before), bottom)
    return multiply(flat)


def _quotient(top: Node, bottom: Node) -> Node:
    match top, bottom:
        case _, Num(1):
            return top
        case _, Div(inner_top, inner_bottom):
            if isinstance(top, Neg):
                return Neg(_quotient(top.operand, bottom))
            return _quotient(_product((inner_bottom, top)), inner_top)
        case Num(a, ""), Num(b, "") if b:
            return number(a / b)
    return Div(top, bottom)


def _power(base: Node, exponent: Node) -> Node:
    if exponent == ZERO or base == ONE:
        return ONE
    match base:
        case Call("sqrt", (square,)) if exponent == TWO:
            return square
        case Div(Num(1), Call("sqrt", (square,))) if exponent == TWO:
            return Div(ONE, square)
    return base if exponent == ONE else Pow(base, exponent)
