"""GitHub reads a file as Markdown, and only then looks for formulas in the text that is left."""

import re
from pathlib import Path

import pytest
from markdown_it import MarkdownIt
from mdit_py_plugins.dollarmath import dollarmath_plugin

from symbayes.explain.document import Display, Table
from symbayes.formula.tree import Sym
from symbayes.render.formats import render
from tests.formula.random_trees import random_trees
from tests.render.documents import document, normal_mean, oversized, step
from tests.render.tools import text_runs

COURSE = Path(__file__).parents[2] / "derivations" / "course"
# A display is a whole paragraph. Any other formula follows a space, and no letter follows it.
FORMULA = re.compile(r"\A\$\$([^$]+)\$\$\Z|(?<![^\s(])\$([^\s$][^$\n]*)(?<!\s)\$(?!\w)")
REFUSED = re.compile(r"\\(operatorname|phantom|mbox|newcommand|def)\b")


def assert_github_sees_every_formula(markdown):
    blocks = MarkdownIt().enable("table").use(dollarmath_plugin).parse(markdown)
    tokens = (token for block in blocks for token in block.children or [block])
    meant = [token.content.strip() for token in tokens if token.type.startswith("math")]
    seen = ["".join(found).strip() for run in text_runs(markdown) for found in FORMULA.findall(run)]
    assert len(meant) > 20
    assert seen == meant
    assert not REFUSED.search(markdown)


@pytest.mark.parametrize("lang", ["en", "zh"])
def test_derivations(lang):
    documents = normal_mean(), oversized()
    assert_github_sees_every_formula("\n".join(render(d, "markdown", lang) for d in documents))


def test_random_formulas_in_displays_and_in_cells():
    trees = [*random_trees(60, 4, seed=3), Sym("long_name_of_mine")]
    cells = tuple(((tree, "$5 or $6", tree), ("per", tree)) for tree in trees)
    displays = (Display(((step("", tree),), (step("", tree),))) for tree in trees)
    assert_github_sees_every_formula(
        render(document(Table(("a", "b"), cells), *displays), "markdown")
    )


@pytest.mark.parametrize("lang", ["en", "zh"])
def test_the_text_of_the_course(lang):
    assert_github_sees_every_formula((COURSE / f"{lang}.md").read_text(encoding="utf-8"))
