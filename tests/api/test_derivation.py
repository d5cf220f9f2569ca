"""What a derivation hands to Python: SymPy expressions and a SciPy distribution."""

import pytest
import sympy
from scipy import stats

import symbayes

a, b, n, x, theta = sympy.symbols("a b n x theta")


def test_sympy_expressions():
    result = symbayes.derive("theta ~ Beta(a, b); x ~ Binomial(n, theta)")
    assert result.family() == "Beta" and result.statistics == [x]
    assert result.parameters() == {"alpha": a + x, "beta": b + n - x}
    value = result.joint.subs({a: 2, b: 3, n: 10, x: 7, theta: 0.4})
    assert float(value) == pytest.approx(stats.beta.pdf(0.4, 2, 3) * stats.binom.pmf(7, 10, 0.4))
    assert result.joint.subs({a: 2, b: 3, n: 10, x: 7, theta: 2}) == 0
    with pytest.raises(symbayes.InputError, match="no numbers"):
        result.distribution()


def test_a_statistic_is_a_symbol():
    result = symbayes.derive("theta ~ Gamma(a, b); x[i] ~ Poisson(theta), i = 1..n")
    assert result.statistics == [sympy.Symbol("sum(x)")]
    assert result.parameters("theta")["shape"] == a + result.statistics[0]


@pytest.mark.parametrize(
    ("model", "law"),
    [
        ("t ~ Gamma(2, 1); x ~ Poisson(t); x = 3", stats.gamma(5, scale=0.5)),
        ("t ~ Uniform(0, 2); x ~ N(t, 1); x = 0", stats.truncnorm(0, 2)),
    ],
)
def test_frozen_distribution(model, law):
    frozen = symbayes.derive(model).distribution()
    assert frozen.cdf(1.2) == pytest.approx(law.cdf(1.2))
    assert frozen.mean() == pytest.approx(law.mean())


@pytest.mark.parametrize("size", [3, 50, 10**4, 10**7, 10**9])
def test_predictive_quantiles_as_the_posterior_narrows(size):
    model = "v^2 ~ InverseGamma(2, 3); x[i] ~ Rayleigh(v), i = 1..n; ask interval(x_new, 0.95)"
    (ends,) = symbayes.derive(f"{model}; n = {size}; sum(x^2) = {8 * size}").to_dict()["answers"]
    # The square of a new draw is Lomax.
    squares = stats.lomax(2 + size, scale=2 * (3 + 4 * size)).ppf([0.025, 0.975])
    assert ends == pytest.approx(squares**0.5, rel=1e-8)
