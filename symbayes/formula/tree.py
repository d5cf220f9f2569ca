"""The formula tree. It keeps the order and grouping in which a formula is written.

Nothing here simplifies. Printers add the brackets that precedence needs, so the tree that is
verified is the formula that is read.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction
from itertools import chain
from typing import Any, TypeGuard, TypeVar, dataclass_transform


class Node:
    """The base of every node. Nodes are immutable and compare by structure."""

    # What would take a walk of the whole tree is kept once it is known.
    __slots__ = ("_below", "_free", "_hash")
    __match_args__: tuple[str, ...] = ()


_Kind = TypeVar("_Kind", bound=type)
_keep = object.__setattr__


@dataclass_transform(frozen_default=True)
def _node(plain: _Kind) -> _Kind:
    kind: Any = dataclass(frozen=True, slots=True)(plain)
    of_fields = kind.__hash__

    def kept_hash(self: Node) -> int:
        if (known := getattr(self, "_hash", None)) is None:
            _keep(self, "_hash", known := of_fields(self))
        return known

    kind.__hash__ = kept_hash
    return kind


@_node
class Num(Node):
    """A number that is not negative. `digits` is its decimal spelling, where it has one."""

    value: Fraction
    digits: str = ""


@_node
class Sym(Node):
    """A name: `theta`, `mu_n`, `nu0`, `x_new`, or `sigma^2` where the square is the variable."""

    name: str


@_node
class Const(Node):
    """`pi`, `e`, `oo`, or `I` for the identity matrix: never a user's name."""

    name: str


@_node
class Index(Node):
    """An element, entry or row, counted from 1."""

    base: Node
    indices: tuple[Node, ...]


@_node
class Neg(Node):
    operand: Node


@_node
class Add(Node):
    """A sum. `a - b` is `Add((a, Neg(b)))`."""

    terms: tuple[Node, ...]


@_node
class Mul(Node):
    """A product, in order. `sign` is "" for juxtaposition, "dot" or "times"."""

    factors: tuple[Node, ...]
    sign: str = ""


@_node
class Div(Node):
    """A quotient: stacked, or with a slash where `inline`."""

    top: Node
    bottom: Node
    inline: bool = False


@_node
class Pow(Node):
    base: Node
    exponent: Node


@_node
class Call(Node):
    """A function from `functions.py`, or any call in text that is parsed but not yet resolved."""

    name: str
    args: tuple[Node, ...]


@_node
class Range(Node):
    """`i = 1..n`."""

    index: str
    lower: Node
    upper: Node


@_node
class Big(Node):
    """`sum`, `prod`, `max` or `min` of `body` over a range, at the indices that meet `where`."""

    op: str
    body: Node
    over: Range
    where: Node | None = None


@_node
class Integral(Node):
    """A definite integral. Without limits it runs over the variable's whole space."""

    body: Node
    variable: Node
    lower: Node | None = None
    upper: Node | None = None


@_node
class Derivative(Node):
    body: Node
    variable: Node
    order: int = 1


@_node
class Relation(Node):
    """A chain such as `0 < x <= 1`. Signs: = != < <= > >= in approx propto implies."""

    operands: tuple[Node, ...]
    signs: tuple[str, ...]


@_node
class Array(Node):
    """`[a, b]`: a list, a column vector, or a matrix as a list of rows."""

    items: tuple[Node, ...]


@_node
class Pair(Node):
    """`key: value` in a frequency table or a finite law."""

    key: Node
    value: Node


@_node
class Keyword(Node):
    """`name=value` among the arguments of a law."""

    name: str
    value: Node


@_node
class Group(Node):
    """Brackets that are printed although precedence does not need them."""

    body: Node


@_node
class Brace(Node):
    """`body` with a brace under it that gives it the name `label`."""

    body: Node
    label: Node


@_node
class Quantity(Node):
    """Something that the model defines, and whose notation the house style chooses.

    Roles: prior π(θ), likelihood p(x | θ), joint p(x, θ), posterior π(θ | x), marginal m(x),
    predictive p(x̃ | x), density p(·), P, E, Var, SD, median, mle, map, estimate, information I(θ),
    risk R(d), loss L(d, θ), other_factors G(θ), BF and quantile (of the variable, at the level).
    """

    role: str
    of: tuple[Node, ...]
    given: tuple[Node, ...] = ()


@_node
class Named(Node):
    """A law by name, as in N(μ, σ²); with `at`, its density there, as in N(x | μ, σ²)."""

    family: str
    args: tuple[Node, ...]
    at: Node | None = None


@_node
class Follows(Node):
    """`subject | given ~ law`. `manner` is "", "iid" or "ind"."""

    subject: Node
    given: tuple[Node, ...]
    law: Node
    manner: str = ""


_LEAVES = frozenset({Sym, Num, Const})
ZERO, ONE, TWO = _SMALL = tuple(Num(Fraction(whole)) for whole in range(3))
HALF = Div(ONE, TWO)
PI, INFINITY, IDENTITY = Const("pi"), Const("oo"), Const("I")


def number(value: int | Fraction) -> Node:
    """An exact number, with its sign and fraction bar as nodes."""
    if value.numerator < 0:
        return Neg(number(-value))
    if value.denominator > 1:
        return Div(number(value.numerator), number(value.denominator))
    return _SMALL[value.numerator] if value.numerator < len(_SMALL) else Num(Fraction(value))


def add(terms: Iterable[Node]) -> Node:
    kept = tuple([term for term in terms if type(term) is not Num or term != ZERO])
    return Add(kept) if len(kept) > 1 else kept[0] if kept else ZERO


def multiply(factors: Iterable[Node], sign: str = "") -> Node:
    kept = tuple([factor for factor in factors if type(factor) is not Num or factor != ONE])
    return Mul(kept, sign) if len(kept) > 1 else kept[0] if kept else ONE


def call(name: str, *args: Node) -> Call:
    return Call(name, args)


def relate(left: Node, sign: str, right: Node) -> Relation:
    return Relation((left, right), (sign,))


def is_call(tree: object, *names: str) -> TypeGuard[Call]:
    return isinstance(tree, Call) and tree.name in names


def terms_of(tree: Node) -> tuple[Node, ...]:
    return tree.terms if isinstance(tree, Add) else (tree,)


def factors_of(tree: Node) -> tuple[Node, ...]:
    return tree.factors if isinstance(tree, Mul) else (tree,)


def signed_terms(tree: Node, negated: bool = False) -> list[Node]:
    """The terms of a sum, with inner sums opened and their signs carried in."""
    match tree:
        case Add(terms):
            return [part for term in terms for part in signed_terms(term, negated)]
        case Neg(operand):
            return signed_terms(operand, not negated)
        case Group(body):
            return signed_terms(body, negated)
    return [Neg(tree) if negated else tree]


def children(tree: Node) -> list[Node]:
    found: list[Node] = []
    for field in () if type(tree) in _LEAVES else tree.__match_args__:
        value = getattr(tree, field)
        if type(value) is tuple:
            found += [item for item in value if isinstance(item, Node)]
        elif isinstance(value, Node):
            found.append(value)
    return found


def walk(tree: Node) -> Iterator[Node]:
    """Every node, parents first, in reading order."""
    if (below := getattr(tree, "_below", None)) is None:
        below, stack = [], children(tree)[::-1]
        while stack:
            below.append(current := stack.pop())
            if type(current) not in _LEAVES:
                stack += children(current)[::-1]
        _keep(tree, "_below", below)
    return chain((tree,), below)


def map_children(tree: Node, change: Callable[[Node], Node]) -> Node:
    if type(tree) in _LEAVES:
        return tree
    parts = []
    for field in tree.__match_args__:
        value = getattr(tree, field)
        if type(value) is tuple:
            value = tuple([change(item) if isinstance(item, Node) else item for item in value])
        elif isinstance(value, Node):
            value = change(value)
        parts.append(value)
    return type(tree)(*parts)


def bound_name(tree: Node) -> str | None:
    """The name that a sum, product or integral runs over."""
    if isinstance(tree, Big):
        return tree.over.index
    if isinstance(tree, Integral) and isinstance(tree.variable, Sym):
        return tree.variable.name
    return None


def free_names(tree: Node) -> set[str]:
    if (known := getattr(tree, "_free", None)) is not None:
        return set(known)
    names, stack = set(), [tree]
    while stack:
        current = stack.pop()
        if type(current) is Sym:
            names.add(current.name)
        elif type(current) in (Big, Integral):
            inside = set().union(*map(free_names, children(current)))
            names |= inside - {bound_name(current)}
        else:
            stack += children(current)
    _keep(tree, "_free", tuple(names))
    return names


def substitute(tree: Node, replacements: Mapping[Node, Node]) -> Node:
    """Replace whole subtrees, all at once. A bound name is left alone, and never captures."""
    kinds = set(map(type, replacements))

    def replaced(part: Node) -> Node:
        # Hashing a node walks all of it, so only those that could be a key are looked up.
        if type(part) in kinds and part in replacements:
            return replacements[part]
        if (name := bound_name(part)) is None:
            return map_children(part, replaced)
        kept = {k: v for k, v in replacements.items() if name not in free_names(k)}
        inside = free_names(part)
        arriving = [free_names(v) for k, v in kept.items() if free_names(k) <= inside]
        if any(name in names for names in arriving):
            part = rename_bound(part, fresh_name("jklmrs", inside.union(*arriving)))
        return map_children(part, lambda child: substitute(child, kept))

    return replaced(tree)


def written_out(tree: Node, definitions: Mapping[str, Node]) -> Node:
    """With each defined name replaced, also where one definition uses another."""
    while used := free_names(tree) & definitions.keys():
        tree = substitute(tree, {Sym(name): definitions[name] for name in used})
    return tree


def rename_bound(tree: Node, name: str) -> Node:
    """The same sum, product or integral, over another letter."""
    swap: dict[Node, Node] = {Sym(str(bound_name(tree))): Sym(name)}
    if isinstance(tree, Big):
        where = tree.where and substitute(tree.where, swap)
        over = Range(name, tree.over.lower, tree.over.upper)
        return Big(tree.op, substitute(tree.body, swap), over, where)
    assert isinstance(tree, Integral)
    return Integral(substitute(tree.body, swap), Sym(name), tree.lower, tree.upper)


def fresh_name(wishes: Iterable[str], taken: Iterable[str]) -> str:
    """The first wish that is free, or else the first with a number under it."""
    wishes = list(wishes)
    # mu1, mu_1 and mu_1^2 all print with the same letter and subscript.
    used = {name.removesuffix("^2").replace("_", "") for name in taken}
    stem, square = wishes[0].removesuffix("^2"), "^2" * wishes[0].endswith("^2")
    numbered = [f"{stem.partition('_')[0]}_{k}{square}" for k in range(1, len(used) + 2)]
    return next(w for w in wishes + numbered if w.removesuffix("^2").replace("_", "") not in used)


def is_linear(tree: Node, name: str) -> bool:
    """Whether the tree is written as a + b*name."""
    if tree == Sym(name) or name not in free_names(tree):
        return True
    match tree:
        case Add(terms):
            return all(is_linear(term, name) for term in terms)
        case Neg(inner) | Group(inner):
            return is_linear(inner, name)
        case Mul(factors):
            moving = [factor for factor in factors if name in free_names(factor)]
            return len(moving) == 1 and is_linear(moving[0], name)
        case Div(top, bottom):
            return name not in free_names(bottom) and is_linear(top, name)
    return False
