import re

import pytest

from symbayes.errors import InputError
from symbayes.explain.document import Chain
from symbayes.formula.tree import Sym
from symbayes.render.formats import format_for, render, steps_of
from symbayes.render.pdf import compile_pdf, run_tex
from symbayes.render.renderer import Renderer
from symbayes.render.widths import columns_of
from tests.formula.random_trees import random_trees
from tests.render.documents import POSTERIOR, document, normal_mean, oversized, step, words
from tests.render.tools import browse, require, tex_faults, text_runs

SPECIAL = "100% of R&D_1 #2 $3 <b> *x* $4"


def random_chains():
    trees = random_trees(40, 5, seed=1)
    steps = [step("=", tree, words("why") if k % 3 else None) for k, tree in enumerate(trees)]
    return document(*(Chain(POSTERIOR, tuple(steps[k : k + 4])) for k in range(0, len(steps), 4)))


@pytest.mark.parametrize("format", ["latex", "beamer"])
def test_nothing_overflows_in_tex(format):
    documents = normal_mean(), oversized(), random_chains()
    body = "".join(render(each, format, fragment=True) for each in documents)
    assert tex_faults(Renderer(format).page(body)) == []


def test_english_needs_no_unicode_engine():
    require("pdflatex")
    pdf, log = run_tex(render(normal_mean(), "latex"))
    assert pdf.startswith(b"%PDF")
    assert log.startswith("This is pdfTeX")


@pytest.mark.parametrize("width", [50, 80, 100])
def test_text_fits_the_terminal(width):
    for each in (normal_mean(), oversized(), random_chains()):
        assert max(map(columns_of, render(each, "text", width=width).splitlines())) <= width


def test_breaking_a_line_adds_only_multiplication_signs():
    for tree in random_trees(60, 5, seed=2):
        chain = document(Chain(Sym("y"), (step("=", tree),)))
        narrow, wide = (render(chain, "text", width=width) for width in (40, 110))
        assert re.sub(r"[][(){}×\s]", "", narrow) == re.sub(r"[][(){}×\s]", "", wide)


def test_html_is_typeset_offline_and_fits_a_phone(tmp_path):
    documents = normal_mean(), oversized(), random_chains(), document(step_block(), title=SPECIAL)
    body = "".join(render(each, "html", fragment=True) for each in documents)
    seen = browse(Renderer("html").page(body, SPECIAL), tmp_path, width=375)
    assert seen["typeset"] == body.count('class="math"')
    assert (seen["errors"], seen["requests"], seen["blocked"], seen["spill"]) == ([], [], [], 0)
    assert SPECIAL in seen["text"]


def step_block():
    return Chain(POSTERIOR, (step("propto", "theta"),))


def test_a_title_stays_text():
    titled = document(step_block(), title=SPECIAL)
    assert SPECIAL in render(titled, "text")
    assert r"100\% of R\&D\_1 \#2 \$3 \textless{}b\textgreater{} *x* \$4" in render(titled, "latex")
    assert "".join(text_runs(render(titled, "markdown"))).startswith(SPECIAL)


def test_a_display_ends_its_sentence():
    latex = render(normal_mean(), "latex")
    assert r"{2/A}\right\}." + "\n" + r"\end{align*}" in latex


def test_json_steps():
    steps = steps_of(normal_mean())
    assert steps[6] == {
        "rule": "test",
        "latex": r"\pi(\theta \mid x) \propto p(x \mid \theta)\,\pi(\theta)",
        "verified": True,
    }
    assert steps[7]["latex"].startswith(r"\propto \exp")


def test_an_outline_joins_relations_and_keeps_definitions():
    outline = render(normal_mean(), "text", detail="outline", sections=["posterior"])
    assert "∝ exp{−(θ − B/A)²/(2/A)}" in outline
    assert "B²" not in outline
    assert "B = μ/γ² + nx̄/σ²" in outline
    assert "x̄ = (1/n)" in outline


def test_a_result_has_no_steps():
    result = render(normal_mean(), "text", detail="result")
    assert "∝" not in result
    assert "θ | x ~ N(μₙ, γₙ²)" in result
    assert "A = 1/γ² + n/σ²" in result


@pytest.mark.parametrize(
    ("name", "asked", "format"),
    [("a.tex", None, "latex"), ("a.tex", "beamer", "beamer"), ("a.PDF", "beamer", "beamer-pdf")],
)
def test_the_extension_picks_the_format(name, asked, format):
    assert format_for(name, asked) == format


@pytest.mark.parametrize(
    "options", [{"lang": "xx"}, {"detail": "some"}, {"sections": ["post"]}, {"width": -1}]
)
def test_a_bad_option_is_bad_input(options):
    with pytest.raises(InputError):
        render(normal_mean(), "text", **options)


def test_without_tex_the_message_says_what_to_do(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(InputError, match=r"(?s)texlive.*HTML"):
        render(normal_mean(), "pdf")


def test_a_missing_glyph_is_reported():
    require("xelatex")
    with pytest.raises(InputError, match="lack these characters: ☃"):
        render(document(step_block(), title="☃"), "pdf")


def test_shell_escape_is_off():
    require("pdflatex")
    check = r"\ifnum\pdfshellescape=0 \errmessage{escape is off}\fi"
    with pytest.raises(InputError, match="escape is off"):
        compile_pdf(rf"\documentclass{{article}}\begin{{document}}x{check}\end{{document}}")
