"""Priors, links and likelihoods in random combination, against SciPy on a fine grid."""

import math
from random import Random

import pytest

import symbayes
from tests.inference.composed import composed


@pytest.mark.parametrize("seed", range(24))
def test_a_random_model(seed):
    model, values, evidence, chance = composed(Random(seed))
    assert symbayes.derive(model).status in ("closed-form", "numeric")
    text = f"{model}; {values}; ask P(t > 0.6)"
    if not evidence:
        with pytest.raises(symbayes.InputError):
            symbayes.derive(text)
        return
    found = symbayes.derive(text).to_dict()
    assert found["log_evidence"] == pytest.approx(math.log(evidence), abs=2e-3)
    assert found["answers"] == [pytest.approx(chance, abs=2e-3)]


@pytest.mark.parametrize(
    "model",
    [
        "t ~ 0.5*N(-1, 1) + 0.5*N(2, 1); x[i] ~ Poisson(exp(t)), i = 1..n",
        "t ~ 0.5*N(-1, 1) + 0.5*N(2, 1); x ~ Uniform(0, 1 + t^2)",
        "t ~ 0.3*Discrete(0.5: 1) + 0.7*Beta(2, 2); x ~ N(logit(t), 2)",
        "t ~ Beta(a, b); x[i] ~ LogNormal(logit(t), 1), i = 1..n",
        "t ~ Uniform(0.2, 0.7); x ~ Uniform(logit(t) - 1, logit(t) + 1); ask distribution(2*t)",
        "t ~ Beta(2, 3); x[i] ~ N(0, t), i = 1..n",
        "t ~ Pareto(0.5, 3); x[i] ~ Beta(sqrt(t), 1), i = 1..n",
        "t ~ N(0, 4); x ~ Uniform(0, 1 + t^2); ask distribution(exp(t))",
        "t ~ StudentT(4, 0, 1); x ~ Beta(exp(t), 1); x = 0.4",
    ],
)
def test_a_kernel_of_no_family_has_true_steps(model):
    assert symbayes.derive(model).status == "numeric"


def test_a_flat_top_at_zero_is_zero():
    found = symbayes.derive("t ~ Logistic(0, 1); x ~ Laplace(0, 1 + t^2); x = 0.4").to_dict()
    assert (found["summary"]["t"]["mle"], found["summary"]["t"]["mode"]) == (0, 0)


def test_data_in_the_prior_are_not_written_as_given_the_unknown():
    model = "b ~ Gamma(1, 1); t ~ Gamma(2, b); x ~ Poisson(t); b = 2; x = 3"
    page = symbayes.derive(model).render("text")
    assert "π(t | b, x) ∝ G(t) π(t | b)" in page and "p(b, x | t)" not in page


def test_a_ratio_of_gammas_that_is_an_exponential_joins_the_exponent():
    # The likelihood is e^t x^(e^t - 1), so e^t is Gamma(2, 1 - log x).
    model = "t ~ density(exp(t - exp(t))); x ~ Beta(exp(t), 1); x = 0.4; ask E(exp(t))"
    assert symbayes.derive(model).to_dict()["answers"] == [pytest.approx(2 / (1 - math.log(0.4)))]


def test_a_difference_of_squares_is_factored_where_the_unknown_has_both_signs():
    # (1 + r)/2 is Beta(3, 2) a priori, and each c = 1 adds one to its first shape.
    model = "r ~ density((1 - r^2)*(1 + r), -1 < r < 1); c ~ Bernoulli((1 + r)/2); c = 1"
    found = symbayes.derive(model).to_dict()
    assert found["status"] == "closed-form"
    assert found["summary"]["r"]["mean"] == pytest.approx(2 * 4 / 6 - 1)
    assert found["log_evidence"] == pytest.approx(math.log(3 / 5))
