import re

import pytest

from symbayes.errors import InputError
from symbayes.notes.build import notes
from symbayes.notes.options import read_block
from symbayes.render.pdf import run_tex
from tests.render.tools import browse, require, tex_faults

COIN = "theta ~ Beta(a, b)\nx ~ Binomial(n, theta)\na = 2; b = 2; n = 10; x = 7\n"
SPECIAL = "50% & a_b #1 $5 < 6 > 4"
PROSE = f"""---
title: "{SPECIAL}"
author: A. Lecturer
---

$$\\newcommand{{\\mine}}{{\\alpha}}$$

# A part

## On {SPECIAL}

It costs {SPECIAL}, <i>or $10</i>, for *one* `a_b %` and $x^2$.[^n] <!-- not for students -->

3. A [link](https://example.org/a_b#c%20d), and [the coin](#coin).
4. Second
   - inner
     - and
       - deeper

[^n]: A footnote.

> A quotation

| Name | Value |
| --- | :-: |
| {SPECIAL} | $\\mine$ |

```python
print({{"a": 1}})  # 100%
```

```bayes title="{SPECIAL}" label=coin detail=result
{COIN}```
"""
ARTICLE = rf"""\documentclass[12pt]{{article}}
\usepackage{{hyperref}}
\newcommand{{\mine}}{{my own words}}
\begin{{document}}
\section{{Coins}} See Example~\ref{{coin}}, in \mine.
% \begin{{bayes}} not a model \end{{bayes}}
\begin{{verbatim}}
\begin{{bayes}} nor this \end{{bayes}}
\end{{verbatim}}
\begin{{bayes}}[title=Heads and 50\% tails, label=coin, sections={{posterior, numbers}}]
% a comment
{COIN}\end{{bayes}}
\end{{document}}
"""


def block(options="", model=COIN):
    return f"```bayes {options}\n{model}```\n"


@pytest.mark.parametrize(
    ("written", "in_tex", "expected"),
    [
        ('title="A, b" exercise', False, {"title": "A, b", "exercise": "true"}),
        ("sections=a,b detail=result", False, {"sections": "a,b", "detail": "result"}),
        (
            "title=An exercise in tact, exercise",
            True,
            {"title": "An exercise in tact", "exercise": "true"},
        ),
        ("title={a, b=c}", True, {"title": "a, b=c"}),
    ],
)
def test_options(written, in_tex, expected):
    assert read_block("", written, 1, 2, in_tex).options == expected


def test_markdown_keeps_the_lecturers_text():
    written = notes(PROSE)
    assert written.startswith(PROSE.partition("```bayes")[0])
    assert "```bayes" not in written
    assert r"\mathrm{Beta}" in written


@pytest.mark.parametrize("format", ["latex", "beamer"])
def test_each_footnote_is_printed_once(format):
    source = "[^a]: Apple[^a][^b]\n[^b]: Banana\n\nOne[^a], again[^a], and one more^[Cherry].\n"
    latex = notes(source, format)
    assert [latex.count(word) for word in ("Apple", "Banana", "Cherry")] == [1, 1, 1]


def test_full_slides_leave_room_for_their_footnotes():
    assert tex_faults(notes("## A\n\n" + "Some words. " * 90 + "^[A note.]\n\n", "beamer")) == []


def test_a_block_in_a_list_stays_in_the_list():
    source = "- first\n\n" + "".join(f"  {line}\n" for line in block().splitlines())
    assert all(line.startswith("  ") for line in notes(source).splitlines()[1:] if line)


@pytest.mark.parametrize("format", ["latex", "beamer"])
def test_prose_stays_text_in_tex(format):
    latex = notes(PROSE, format)
    assert latex.count(r"50\% \& a\_b \#1 \$5 \textless{} 6 \textgreater{} 4") >= 5
    assert "not for students" not in latex
    assert all(kept in latex for kept in ("A part", r"\footnote[1]{A footnote.}", "{lc}"))
    assert tex_faults(latex) == []


def test_prose_stays_text_in_html(tmp_path):
    seen = browse(notes(PROSE, "html"), tmp_path)
    assert seen["text"].count(SPECIAL) == 5
    assert "<i>or $10</i>" in seen["text"]
    assert "not for students" not in seen["text"]
    assert seen["errors"] == []


@pytest.mark.parametrize("options", ["12pt", "twocolumn"])
def test_latex_keeps_its_preamble_and_macros(options):
    source = ARTICLE.replace("12pt", options)
    latex = notes(source)
    assert latex.startswith(source.partition("\n")[0])
    assert source[source.index(r"\usepackage") : source.index(r"\begin{bayes}[")] in latex
    assert r"Example 1. Heads and 50\% tails" in latex
    assert tex_faults(latex) == []


def test_a_beamer_source_gets_frames():
    body = rf"\begin{{bayes}}{COIN}\end{{bayes}}"
    source = rf"\documentclass{{beamer}}\begin{{document}}{body}\end{{document}}"
    latex = notes(source)
    assert latex.count(r"\begin{frame}") > 2
    assert tex_faults(latex) == []


def test_an_exercise_shows_its_solution_only_when_asked():
    source = block("exercise", COIN + "ask P(theta > 0.5)\n")
    question, solved = notes(source, "text"), notes(source, "text", solutions=True)
    assert "Derive the posterior distribution of θ" in question
    assert "Find P(θ > 0.5 | x)" in question
    assert "x = 7" in question
    # 1 - I_0.5(9, 5) = 7099/8192.
    assert "0.866" not in question
    assert "0.866" in solved
    assert solved.startswith(question.rstrip())


def test_the_parts_of_an_exercise_are_answered_in_order():
    model = "a ~ Gamma(1, 1); b ~ Gamma(2, a); x ~ Poisson(b); x = 3\nask E(b)\n"
    solved = notes(block("exercise", model), "text", solutions=True)
    asked = re.findall(r"(?m)^\((\w)\) ", solved)
    assert len(asked) > 2
    assert re.findall(r"Solution to \((\w)\)", solved) == asked


def test_a_short_introduction_shares_a_slide_and_a_solution_does_not():
    source = "## Coins\n\nOne line.\n\n" + block("exercise")
    first, second, *_ = notes(source, "beamer", solutions=True).split(r"\end{frame}")
    assert all(words in first for words in ("Coins", "One line.", "Exercise 1", "(b)"))
    assert "Solution to (a)" in second


@pytest.mark.parametrize("format", ["pdf", "beamer-pdf"])
def test_an_error_in_tex_names_its_line_in_the_source(format):
    require("pdflatex")
    with pytest.raises(InputError, match="Undefined") as raised:
        notes("## Title\n\nFine $x$.\n\nNot $\\nosuch x$ fine.\n", format)
    assert raised.value.line == 5


def test_a_bibliography_is_made(tmp_path):
    require("bibtex")
    (tmp_path / "books.bib").write_text("@misc{key, author={A. Writer}, title={Coins}}")
    body = r"\cite{key}\bibliographystyle{plain}\bibliography{books}"
    latex = rf"\documentclass{{article}}\begin{{document}}{body}\end{{document}}"
    assert "undefined" not in run_tex(latex, tmp_path)[1]


def test_the_table_of_pairs_is_derived():
    models = "t ~ Gamma(a, b); x[i] ~ Poisson(t), i = 1..n\n---\n" + COIN
    table = notes(block("pairs", models), "text")
    assert "Gamma(a + ∑ᵢ₌₁ⁿ xᵢ, b + n)" in table.replace("nx̄", "∑ᵢ₌₁ⁿ xᵢ")
    assert "Beta(a + x, b + n − x)" in table


def test_a_block_reads_its_table_from_beside_the_source(tmp_path):
    (tmp_path / "calls.csv").write_text("x\n3\n4\n")
    model = "t ~ Gamma(1, 1); x[i] ~ Poisson(t), i = 1..n\n"
    (tmp_path / "notes.md").write_text(block("data=calls.csv", model))
    assert re.search(r"Posterior +2\.6[67]", notes(tmp_path / "notes.md", "text"))


def test_progress_is_reported():
    calls = []
    notes(block() * 2, progress=lambda done, total: calls.append((done, total)))
    assert calls == [(0, 2), (1, 2), (2, 2)]


@pytest.mark.parametrize(
    ("source", "line", "message"),
    [
        ("text\n\n" + block("", "t ~ Gamma(1, 1)\nx ~ Poison(t)\n"), 5, "Poisson"),
        ("text\n\n" + block("titel=A"), 3, "Did you mean title"),
        ("text\n\n" + block("", "#| detail\n" + COIN), 4, "needs a value"),
        ("text\n\n" + block("detail=all"), 3, "result, outline, steps"),
        ("text\n\n" + block('title="open'), 3, "cannot be read"),
        ("text\n\n```bayes\n" + COIN, 3, "never ends"),
        ("A[^a]\n\n[^a]: B\n\n    ```bayes\n    x ~ N(0, 1)\n    ```\n", 5, "in a footnote"),
        (block("label=a") + block("label=a"), 6, "used twice"),
        (block("pairs", COIN + "---\nt ~ Gama(1, 1)\nx ~ Poisson(t)\n"), 6, "Gamma"),
        (ARTICLE.replace("Binomial", "Binomail"), 13, "Binomial"),
        ("\\documentclass{article}\n\\begin{bayes}\n" + COIN, 2, "never ends"),
    ],
)
def test_an_error_names_its_line_in_the_source(source, line, message):
    with pytest.raises(InputError, match=message) as raised:
        notes(source)
    assert raised.value.line == line


def test_latex_cannot_become_html():
    with pytest.raises(InputError, match="Markdown"):
        notes(ARTICLE, "html")


def test_a_block_in_a_list_is_fitted_to_it():
    nested = "1. first\n\n" + "".join(f"   {line}\n" for line in block().splitlines())
    assert tex_faults(notes(nested, "latex")) == []


def test_pictures_are_found_beside_the_source(tmp_path):
    (tmp_path / "dot.svg").write_text('<svg xmlns="http://www.w3.org/2000/svg"/>')
    (tmp_path / "notes.md").write_text("![A dot](dot.svg)")
    assert '<img src="data:image/svg+xml;base64,' in notes(tmp_path / "notes.md", "html")
    (tmp_path / "notes.md").write_text("text\n\n![A dot](lost.png)")
    with pytest.raises(InputError, match="line 3: there is no picture"):
        notes(tmp_path / "notes.md", "html")
