"""Every derivation of the gallery is right by the checker's own, independent evaluator."""

from pathlib import Path

import pytest

import symbayes

MODELS = sorted((Path(__file__).parents[2] / "derivations").glob("*.bayes"))


def claims(result):
    return [finding["verdict"] for finding in result.to_dict()["findings"]]


@pytest.mark.parametrize("path", MODELS, ids=lambda path: path.stem)
def test_gallery_reads_back_as_correct(path):
    """The languages share their formulas, so each goes with one format, in turn."""
    derivation = symbayes.derive(path)
    languages = ("en", "zh") if MODELS.index(path) % 2 else ("zh", "en")
    for format, lang in zip(("latex", "markdown"), languages, strict=True):
        result = symbayes.check(derivation.render(format, lang), path)
        assert result.verdict == "correct", result.render()
        assert claims(result).count("ok") >= 3


def test_a_derivation_states_its_own_model():
    derivation = symbayes.derive("theta ~ Gamma(a, b); x[i] ~ Poisson(theta), i = 1..n")
    result = symbayes.check(derivation.render("latex"))
    assert result.verdict == "correct", result.render()
    assert claims(result).count("ok") >= 15


@pytest.mark.parametrize(
    "model",
    [
        "dim(theta[d]) = K; theta[d] ~ Dirichlet(alpha), d = 1..M\n"
        "z[i] ~ Categorical(theta[doc[i]]), i = 1..n",
        "b ~ N(0, 1); z[i] ~ N(b, 1), i = 1..n; y[i] = if(z[i] > 0, 1, 0), i = 1..n; y = [0, 0, 1]",
        "z[i,k] ~ N(0, 1), i = 1..n, k = 1..K; w[j,k] ~ N(0, 1), j = 1..D, k = 1..K\n"
        "x[i,j] ~ N(sum(z[i,k]*w[j,k], k = 1..K), 1), i = 1..n, j = 1..D",
    ],
    ids=["an unusual index", "elements picked out in a sentence", "two indices"],
)
def test_indices_raise_no_false_alarm(model):
    assert symbayes.check(symbayes.derive(model).render("latex"), model).verdict != "wrong"


def test_a_letter_may_name_two_tables():
    model = (
        "dim(theta[d]) = K; dim(phi[k]) = V\n"
        "theta[d] ~ Dirichlet(alpha), d = 1..M; phi[k] ~ Dirichlet(eta), k = 1..K\n"
        "z[i] ~ Categorical(theta[doc[i]]), i = 1..n; w[i] ~ Categorical(phi[z[i]]), i = 1..n"
    )
    assert symbayes.check(symbayes.derive(model).render("latex"), model).verdict != "wrong"
