"""Products, inverses and determinants, by the factorisation that suits each formula.

X'WX + V⁻¹ is never formed in order to be solved with: the rows of its terms are stacked and
reduced by QR. Where the right side is X'Wy + ..., y rides along, and the solve is least squares.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from symbayes.formula import tree as t
from symbayes.formula.tree import Node
from symbayes.numerics.arrays import factorised
from symbayes.numerics.arrays.factorised import Floats, NotDefinite, Root
from symbayes.numerics.arrays.value import NotInBulk, Value, check_size

Result = TypeVar("Result")
Word = tuple[Node, ...]


class LinearAlgebra(ABC):
    def __init__(self, definitions: Mapping[t.Sym, Node]) -> None:
        self.definitions = definitions
        self.bound: dict[str, Any] = {}
        """Each index's value, or all of its values where a plate is taken in bulk."""
        self._memory: dict[tuple[Any, ...], Any] = {}

    @abstractmethod
    def value(self, tree: Node) -> Value: ...

    @contextmanager
    def binding(self, indices: Mapping[str, Any]) -> Iterator[None]:
        before, self.bound = self.bound, {**self.bound, **indices}
        try:
            yield
        finally:
            self.bound = before

    def remembered(self, kind: str, tree: Any, work: Callable[[Any], Result]) -> Result:
        key = self._key(kind, tree)
        if key is None:
            return work(tree)
        if key not in self._memory:
            # It is the same for the whole of any plate that is being taken in bulk.
            with self.binding({}):
                self.bound = {name: k for name, k in self.bound.items() if not np.ndim(k)}
                self._memory[key] = work(tree)
        return self._memory[key]

    def _key(self, kind: str, tree: Node) -> tuple[Any, ...] | None:
        used = sorted(self._names(tree) & self.bound.keys()) if self.bound else []
        at = tuple((name, self.bound[name]) for name in used)
        return None if any(np.ndim(place) for _, place in at) else (kind, tree, at)

    def _names(self, tree: Node) -> set[str]:
        names = t.free_names(tree)
        meanings = (self.definitions.get(t.Sym(name)) for name in names)
        return names.union(*(self._names(meaning) for meaning in meanings if meaning))

    def is_scalar(self, tree: Node) -> bool:
        return self._axes(tree) == (False, False)

    def _axes(self, tree: Node) -> tuple[bool, bool]:
        """Whether it has rows and columns, found without forming a product or an inverse."""
        match tree:
            case t.Call("inv", (inside,)) | t.Neg(inside) | t.Group(inside):
                return self._axes(inside)
            case t.Call("transpose", (inside,)):
                return self._axes(inside)[::-1]
            case t.Sym() if tree in self.definitions:
                return self._axes(self.definitions[tree])
            case t.Add(parts):
                rows, columns = zip(*map(self._axes, parts), strict=True)
                return any(rows), any(columns)
            case t.Mul(parts):
                arrays = [axes for axes in map(self._axes, parts) if any(axes)]
                return (arrays[0][0], arrays[-1][1]) if arrays else (False, False)
        value = self.value(tree)
        return value.has_rows, value.has_columns

    def _monomial(self, tree: Node) -> tuple[Value, Word]:
        """The scalars of a product, multiplied, and its other factors."""
        if not isinstance(tree, (t.Mul, t.Neg)):
            is_scalar = self.is_scalar(tree)
            if is_scalar and (inside := _argument(tree, "inv")):
                return Value(1 / self.value(inside).data), ()
            return (self.value(tree), ()) if is_scalar else (Value.of(1), (tree,))
        weight = Value.of(-1 if isinstance(tree, t.Neg) else 1)
        word: list[Node] = []
        letters: Word
        for factor in t.children(tree):
            if isinstance(factor, t.Mul) and self.is_scalar(factor):
                scale, letters = self.value(factor), ()
            else:
                scale, letters = self._monomial(factor)
            weight = weight @ scale
            word += letters
        return weight, tuple(word)

    def _terms(self, tree: Node) -> list[tuple[float, Word]]:
        if isinstance(tree, t.Sym) and tree in self.definitions:
            return self._terms(self.definitions[tree])
        if isinstance(tree, t.Add):
            return [term for addend in tree.terms for term in self._terms(addend)]
        weight, word = self._monomial(tree)
        if len(word) == 1 and word[0] != tree:
            return [(weight.number * c, letters) for c, letters in self._terms(word[0])]
        return [(weight.number, word)]

    def product(self, tree: Node) -> Value:
        weight, word = self._monomial(tree)
        return weight @ self._applied(word)

    def _applied(self, word: Word) -> Value:
        """From the right, so that a matrix meets a vector wherever there is one."""
        result = Value(np.ones((1, 1)), True, True, True) if word else Value.of(1)
        for k in reversed(range(len(word))):
            inverted = _argument(word[k], "inv")
            if inverted is None:
                result = self.value(word[k]) @ result if k < len(word) - 1 else self.value(word[k])
            elif k < len(word) - 1 and not result.has_columns and not result.in_bulk:
                result = self._solved_for_column(inverted, word[k + 1 :], result)
            else:
                result = self._solved(inverted, result)
        return result

    def _solved(self, matrix: Node, right: Value) -> Value:
        try:
            root = self.root(matrix).inverse
        except NotDefinite:
            root = None
        if root is not None and root.is_diagonal:
            return right.scaled(root.times(np.ones((1, 1))))
        entries = self.value(matrix).dense().one if root is None else root.upper
        data = right.dense(len(entries)).data
        columns = np.moveaxis(data, -2, 0).reshape(len(entries), -1)
        if root is not None:
            solution = root.times(columns)
        elif np.linalg.matrix_rank(entries) == len(entries):
            solution = np.linalg.solve(entries, columns)
        else:
            raise NotDefinite
        shaped = solution.reshape((len(entries), *data.shape[:-2], data.shape[-1]))
        return Value(np.moveaxis(shaped, 0, -2), True, right.has_columns)

    def _solved_for_column(self, matrix: Node, right: Word, column: Value) -> Value:
        terms = self._terms(matrix)
        if not any(_is_gram(word) and weight > 0 for weight, word in terms):
            return self._solved(matrix, column)
        others = self._terms(t.multiply(right))
        blocks = []
        try:
            for weight, word in terms:
                start = word[:-1] if _is_gram(word) else None
                paired = [(c, x) for c, x in others if start and x[: len(start)] == start]
                others = [term for term in others if term not in paired]
                blocks.append(self._rows_with_targets(weight, word, paired))
            root = factorised.root_of_rows([block[:, :-1] for block in blocks])
        except NotDefinite:
            return self._solved(matrix, column)
        solution = factorised.least_squares(blocks)
        for weight, word in others:
            solution = solution + root.inverse.times(weight * self._applied(word).one)
        return replace(column, data=solution)

    def _rows_with_targets(self, weight: float, word: Word, paired: list[Any]) -> Floats:
        """[G b], reduced, for the term c X'WX and the terms c' X'Wy that go with it."""
        if not paired:
            rows = self._rows(weight, word, None)
            return np.hstack([rows, np.zeros((len(rows), 1))])
        if weight <= 0:
            raise NotDefinite
        targets = sum(c * self._applied(x[len(word) - 1 :]).one for c, x in paired) / weight
        middle = self._middle(word)
        both = factorised.reduced(middle(self.value(word[-1]).one), middle(np.asarray(targets)))
        if key := self._key("rows", t.multiply(word)):
            self._memory.setdefault(key, both[:, :-1])
        return both * np.sqrt(weight)

    def _middle(self, word: Word) -> Callable[[Floats], Floats]:
        return self.root(t.multiply(word[1:-1])).whiten if word[1:-1] else lambda block: block

    def _rows(self, weight: float, word: Word, order: int | None) -> Floats:
        """A matrix G with G'G equal to the term."""
        if weight < 0:
            raise NotDefinite
        if _is_gram(word):

            def reduce_rows(_: Node) -> Floats:
                return factorised.reduced(self._middle(word)(self.value(word[-1]).dense().one))

            return np.sqrt(weight) * self.remembered("rows", t.multiply(word), reduce_rows)
        root = self.root(t.multiply(word))
        order = max(order or 1, len(root.upper))
        check_size(order * order)
        return np.sqrt(weight) * root.whiten(np.eye(order))

    def root(self, tree: Node) -> Root:
        """Raises NotDefinite unless the matrix is symmetric and positive definite."""
        if self._key("root", tree) is None:
            raise NotInBulk
        return self.remembered("root", tree, self._factorised)

    def _factorised(self, tree: Node) -> Root:
        terms = self._terms(tree)
        (weight, word), *others = terms
        if not others and len(word) == 1 and (inside := _argument(word[0], "inv")):
            return self.root(inside).inverse.scaled(weight)
        grams = [(c, word) for c, word in terms if _is_gram(word)]
        if grams and all(c > 0 for c, _ in terms):
            try:
                blocks = [self._rows(c, word, None) for c, word in grams]
                order = blocks[0].shape[1]
                blocks += [self._rows(c, word, order) for c, word in terms if not _is_gram(word)]
            except NotDefinite:
                pass  # A term may be singular, or indefinite, though the sum is neither.
            else:
                return factorised.root_of_rows(blocks)
        if (thin := self._diagonal_and_thin(terms)) is not None:
            return thin
        value = self.value(tree)
        if not value.is_diagonal:
            return factorised.root_of_entries(value.one)
        if not np.all(value.one > 0):
            raise NotDefinite
        return Root(np.sqrt(value.one), is_diagonal=True)

    def _diagonal_and_thin(self, terms: list[tuple[float, Word]]) -> Root | None:
        """D + XVX' for a tall X, which is a regression's marginal covariance, in linear memory."""
        thin = [(c, x) for c, x in terms if x[1:] and _argument(x[-1], "transpose") == x[0]]
        others = [term for term in terms if term not in thin]
        if not thin or len(others) != 1 or any(c <= 0 for c, _ in thin):
            return None
        ((weight, word),) = others
        try:
            diagonal = self.root(t.multiply(word)).scaled(weight)
            rows = [np.sqrt(c) * self._middle(x)(self.value(x[-1]).one) for c, x in thin]
        except NotDefinite:
            return None
        return diagonal.plus(np.vstack(rows).T) if diagonal.is_diagonal else None

    def signed_log_determinant(self, tree: Node) -> tuple[float, float]:
        try:
            return 1.0, self.root(tree).log_determinant
        except NotDefinite:
            entries = self.value(tree).dense().one
            if np.linalg.matrix_rank(entries) < len(entries):
                return 0.0, -np.inf
            sign, logarithm = np.linalg.slogdet(entries)
            return float(sign), float(logarithm)


def _argument(tree: Node, name: str) -> Node | None:
    return tree.args[0] if t.is_call(tree, name) else None


def _is_gram(word: Word) -> bool:
    """Whether a product is X'X or X'WX."""
    return len(word) > 1 and _argument(word[0], "transpose") == word[-1]
