"""Huge arguments end quickly, in little memory, and never in a wrong verdict."""

import subprocess
import sys

import pytest

import symbayes

HUGE = ["10^{12}", "(-10^{12})", "10^{300}", "9^{9^{9^9}}"]
FORMS = [
    *(r"(#)!", r"\Gamma(#)", r"\binom{#}{#/2}", "B(#,#)", r"\Gamma_{#}(3)", r"\Gamma(#,#)"),
    *("K_{#}(2)", "I_{#}(#)", "D_{#}(2)", "U(#,2,3)", "{}_1F_1(#;2;3)", "{}_2F_1(#,#;3;-0.99)"),
    *(r"\zeta(2,#)", r"\psi'(#)", r"\Phi(#)", "2^{#}", "e^{e^{e^{#}}}", r"\det(I_{#})"),
    *(r"\sum_{k=1}^{#} 1/k^2", r"\prod_{k=1}^{#} k", r"\int_0^{#} e^{-t}dt"),
]
CAPPED = """
import resource, sys
import symbayes
symbayes.check("1 = 2")
with open("/proc/self/statm") as status:
    cap = int(status.read().split()[0]) * resource.getpagesize() + 2**29
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
for work in sys.stdin:
    print(symbayes.check(work).verdict)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="the cap on memory is Linux's")
def test_no_function_of_a_huge_number_is_three():
    works = [f"$${form.replace('#', number)} = 3$$" for form in FORMS for number in HUGE]
    done = subprocess.run(
        [sys.executable, "-c", CAPPED],
        input="\n".join(works),
        capture_output=True,
        text=True,
        check=True,
    )
    verdicts = dict(zip(works, done.stdout.split(), strict=True))
    assert [work for work, verdict in verdicts.items() if verdict == "correct"] == []


@pytest.mark.parametrize(
    ("left", "right"),
    [
        (r"\frac{\Gamma(10^9+1)}{\Gamma(10^9)}", "10^9"),
        (r"\binom{10^9}{2}", r"\frac{10^9(10^9-1)}{2}"),
        (r"\frac{B(10^8+1, 3 \times 10^8)}{B(10^8, 3 \times 10^8)}", r"\frac14"),
        (r"\frac{K_{100}(1) - K_{98}(1)}{K_{99}(1)}", "198"),
    ],
)
def test_large_values_that_cancel(left, right):
    assert symbayes.check(f"$${left} = {right}$$").verdict == "correct"
    assert symbayes.check(rf"$${left} = \frac{{101}}{{100}} \cdot {right}$$").verdict == "wrong"


@pytest.mark.parametrize(
    "work",
    [
        r"$$(10^{14})! = 2 (10^{14})!$$",
        r"$$\sum_{k=1}^n \frac{x_k}{k} = \sum_{k=1}^n \frac{x_k}{k-1}$$",
        r"$$\int_0^1\int_0^1\int_0^1 U(a,b,c)\,da\,db\,dc = 3$$",
    ],
    ids=["no digits left", "an index of zero below a bar", "a costly integrand"],
)
def test_what_cannot_be_computed_is_left_open(work):
    assert symbayes.check(work).verdict == "incomplete"
