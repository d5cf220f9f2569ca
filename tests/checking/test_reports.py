"""What a report says: verdicts, fixes, numbers, and the several formats."""

import json
import re

import pytest

import symbayes
from symbayes.api.checked import check_files

MODEL = "theta ~ N(mu, gamma^2); x ~ N(theta, 1)"
WORK = r"""\begin{align}
p(\theta|x) &\propto e^{-(x-\theta)^2/2} e^{-(\theta-\mu)^2/(2\gamma^2)} \\
&= \exp\left(-\frac{(x-\theta)^2}{2} - \frac{(\theta-\mu)^2}{2\mu^2}\right) \\
&\propto \exp\left(-\frac{\theta^2}{2}(1+\mu^{-2}) + \theta(x+1/\mu)\right) \\
\text{Var}(\theta|x) &= 1/(1+\mu^{-2})
\end{align}"""


def verdicts(work, model=None):
    return [finding["verdict"] for finding in symbayes.check(work, model).to_dict()["findings"]]


@pytest.fixture(scope="module")
def marked():
    return symbayes.check(WORK, MODEL)


def test_a_slip_is_named_fixed_and_carried(marked):
    result = marked.to_dict()
    assert [each["verdict"] for each in result["findings"]] == ["ok", "wrong", "carried", "carried"]
    slip = result["findings"][1]
    assert "denominator" in slip["message"] and "γ², not μ²" in slip["message"]
    assert r"{2\gamma^2}" in slip["fix"]
    assert result["result"] == {"line": 5, "right": False}


def test_the_fix_is_right_when_put_back(marked):
    lines = WORK.split("\n")
    mended = [*lines[:2], marked.to_dict()["findings"][1]["fix"], lines[-1]]
    assert symbayes.check("\n".join(mended), MODEL).verdict == "correct"


def test_the_numbers_shown_are_those_of_the_two_sides():
    message = symbayes.check("$$(a+b)^2 = a^2 + b^2$$").to_dict()["findings"][0]["message"]
    a, b, left, right = map(float, re.findall(r"(?:= |is )(\d+\.\d+)", message))
    assert (left, right) == pytest.approx(((a + b) ** 2, a**2 + b**2), rel=1e-4)


@pytest.mark.parametrize(
    ("work", "expected"),
    [
        ("2/3 = 0.667", ["rounded"]),
        ("2/3 ≈ 0.66", ["wrong"]),
        ("1/4 = 25%", ["ok"]),
        ("n = 10\nn/4 = 2.5", ["definition", "ok"]),
        (r"$$(a+b)^2 = a^2 + 2ab + b^2)$$", ["ok"]),
        (r"$$\log(1+a) \approx a$$", ["undecided"]),
        (r"$$\exp\left\{-\begin{cases} a, & 1 < 2 \end{cases}\right\} = e^{-a}$$", ["ok"]),
        (r"$$a + a = \mystery$$", ["unread"]),
    ],
)
def test_verdicts(work, expected):
    assert verdicts(work) == expected


def test_a_work_without_claims_is_incomplete():
    assert symbayes.check("Nothing to see.").verdict == "incomplete"


def test_text_gives_file_and_line(tmp_path):
    path = tmp_path / "work.tex"
    path.write_text(WORK, encoding="utf-8")
    result = symbayes.check(path, MODEL)
    assert f"{path}:3: wrong:" in result.render()
    assert "\033[" in result.render(colour=True) and "\033[" not in result.render()
    assert "分母" in result.render("text", "zh")
    assert json.loads(result.render("json")) == result.to_dict()


def test_the_page_shows_the_work_as_text_only():
    page = symbayes.check("<b onclick=alert(1)>\n$$a + a = 3a$$").render("html")
    assert "&lt;b onclick=alert(1)&gt;" in page and 'class="finding wrong"' in page


def test_a_notebook_shows_it(marked):
    assert "**wrong**" in marked._repr_markdown_()


def test_one_bad_file_does_not_stop_the_rest(tmp_path):
    paths = [tmp_path / name for name in ("right.md", "missing.md", "wrong.md")]
    paths[0].write_text("$a + a = 2a$")
    paths[2].write_text("$a + a = 3a$")
    marked = check_files(paths)
    assert [each["verdict"] for each in marked.to_dict()] == ["correct", "error", "wrong"]
    assert len(marked.render().splitlines()) == 3
    assert marked.exit_status == 1


def test_a_density_near_zero_is_not_mended_by_adding_a_constant():
    work = (
        r"$$p(x|\theta) = (2\pi\sigma^2)^{-n/2}"
        r"\exp\{-\frac{1}{2\sigma^2}\sum_{i=1}^n(-\theta)^2\}$$"
    )
    model = "theta ~ N(0, 1); x[i] ~ N(theta, sigma^2), i = 1..n"
    (slip,) = symbayes.check(work, model).to_dict()["findings"]
    assert slip["verdict"] == "wrong"
    assert "x_i" in slip["fix"].replace("{i}", "i")
    assert "const" not in slip["fix"]
