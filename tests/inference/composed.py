"""Random models in which a link joins a prior to a likelihood, each with SciPy's answer."""

import numpy as np
from scipy import special, stats

W = np.array([1, 0.5, 2])
SHARES = (np.arange(60_000) + 0.5) / 60_000


def mixed(*laws):
    return lambda t: sum(law.pdf(t) for law in laws) / len(laws)


# For each range: a map from (0, 1) onto it, priors with their densities, and links to each range.
RANGES = {
    "positive": (
        lambda u: np.tan(np.pi * u / 2) ** 2,
        {
            "Gamma(2, 1)": stats.gamma(2).pdf,
            "InverseGamma(3, 2)": stats.invgamma(3, scale=2).pdf,
            "LogNormal(0, 1)": stats.lognorm(1).pdf,
            "HalfNormal(1)": stats.halfnorm.pdf,
            "Uniform(0.5, 4)": stats.uniform(0.5, 3.5).pdf,
            "Pareto(0.5, 3)": stats.pareto(3, scale=0.5).pdf,
            "Weibull(2, 1)": stats.weibull_min(2).pdf,
            "Truncated(N(1, 1), lower=0)": stats.truncnorm(-1, np.inf, 1).pdf,
            "0.5*Gamma(2, 1) + 0.5*Gamma(5, 1)": mixed(stats.gamma(2), stats.gamma(5)),
            "density(t^2*exp(-t^2), t > 0)": stats.maxwell(scale=0.5**0.5).pdf,
        },
        {
            "positive": ["t", "2*t", "1/t", "t^2", "sqrt(t)", "t + 1", "t*w[i]", "t/w[i]"],
            "unit": ["t/(1 + t)", "exp(-t)", "1 - exp(-t)"],
            "real": ["log(t)", "t", "t*w[i]"],
        },
    ),
    "unit": (
        lambda u: u,
        {
            "Beta(2, 3)": stats.beta(2, 3).pdf,
            "Uniform(0.2, 0.7)": stats.uniform(0.2, 0.5).pdf,
            "density(t*(2 - t), 0 < t < 1)": lambda t: 1.5 * t * (2 - t),
            "0.5*Beta(2, 2) + 0.5*Beta(8, 1)": mixed(stats.beta(2, 2), stats.beta(8, 1)),
            "Truncated(N(0.5, 1), lower=0, upper=1)": stats.truncnorm(-0.5, 0.5, 0.5).pdf,
        },
        {
            "positive": ["t", "t/(1 - t)", "-log(t)", "3*t"],
            "unit": ["t", "1 - t", "t^2", "t/2", "0.1 + 0.8*t", "2*t*(1 - t)"],
            "real": ["t", "logit(t)"],
        },
    ),
    "real": (
        lambda u: np.tan(np.pi * (u - 0.5)),
        {
            "N(0, 4)": stats.norm(0, 2).pdf,
            "Laplace(0, 1)": stats.laplace.pdf,
            "Cauchy(0, 2)": stats.cauchy(0, 2).pdf,
            "Uniform(-1, 3)": stats.uniform(-1, 4).pdf,
            "Logistic(0, 1)": stats.logistic.pdf,
            "0.5*N(-1, 1) + 0.5*N(2, 1)": mixed(stats.norm(-1), stats.norm(2)),
        },
        {
            "positive": ["exp(t)", "exp(t*w[i])", "1 + t^2"],
            "unit": ["expit(t)", "Phi(t)", "expit(t*w[i])"],
            "real": ["t", "2*t + 1", "t*w[i]", "t + w[i]", "-t"],
        },
    ),
}
SIZES, COUNTS, SIGNED, SMALL = [0.4, 1.2, 2], [1, 0, 4], [0.4, -1.2, 2], [0.4, 0.2, 0.9]
LIKELIHOODS = {
    "positive": [
        ("Poisson(#)", stats.poisson.pmf, COUNTS),
        ("Exponential(#)", lambda x, v: stats.expon.pdf(x, 0, 1 / v), SIZES),
        ("N(0, #)", lambda x, v: stats.norm.pdf(x, 0, v**0.5), SIGNED),
        ("Normal(1, sd=#)", lambda x, v: stats.norm.pdf(x, 1, v), SIGNED),
        ("Uniform(0, #)", lambda x, v: stats.uniform.pdf(x, 0, v), [1.4, 0.2, 0.3]),
        ("Gamma(2, #)", lambda x, v: stats.gamma.pdf(x, 2, 0, 1 / v), SIZES),
        ("Rayleigh(#)", lambda x, v: stats.rayleigh.pdf(x, 0, v), SIZES),
        ("Pareto(0.1, #)", lambda x, v: stats.pareto.pdf(x, v, 0, 0.1), SIZES),
        ("Laplace(0, #)", lambda x, v: stats.laplace.pdf(x, 0, v), SIGNED),
        ("Beta(#, 1)", stats.powerlaw.pdf, SMALL),
    ],
    "unit": [
        ("Bernoulli(#)", lambda x, v: v if x else 1 - v, [1, 0, 1]),
        ("Binomial(5, #)", lambda x, v: special.comb(5, x) * v**x * (1 - v) ** (5 - x), COUNTS),
        ("Geometric(#)", lambda x, v: stats.geom.pmf(x + 1, v), COUNTS),
        ("NegativeBinomial(2, #)", lambda x, v: (x + 1) * v**2 * (1 - v) ** x, COUNTS),
    ],
    "real": [
        ("N(#, 2)", lambda x, v: stats.norm.pdf(x, v, 2**0.5), SIGNED),
        ("LogNormal(#, 1)", lambda x, v: stats.norm.pdf(np.log(x), v) / x, SIZES),
        ("Laplace(#, 1)", stats.laplace.pdf, SIGNED),
        ("Logistic(#, 1)", stats.logistic.pdf, SIGNED),
        ("Uniform(# - 1, # + 1)", lambda x, v: stats.uniform.pdf(x, v - 1, 2), SMALL),
    ],
}
FUNCTIONS = {"exp": np.exp, "log": np.log, "sqrt": np.sqrt, "Phi": special.ndtr}
FUNCTIONS |= {"logit": special.logit, "expit": special.expit}


@np.errstate(all="ignore")
def composed(random):
    """The model without its values, the values, the evidence and P(t > 0.6)."""
    onto, priors, links = random.choice(list(RANGES.values()))
    prior, target = random.choice(list(priors)), random.choice(list(links))
    link, (law, density, data) = random.choice(links[target]), random.choice(LIKELIHOODS[target])
    t, widths = onto(SHARES), np.gradient(onto(SHARES))
    masses, law = priors[prior](t) * widths, law.replace("#", f"({link})")
    if "w[i]" in link or random.random() < 0.6:
        model, values = f"x[i] ~ {law}, i = 1..n", f"x = {data}"
        values += f"; w = {W.tolist()}" * ("w[i]" in link)
    else:
        model, values, data = f"x ~ {law}", f"x = {data[0]}", data[:1]
    for i, x in enumerate(data):
        linked = eval(link.replace("^", "**"), {**FUNCTIONS, "t": t, "w": W, "i": i})
        masses = masses * np.nan_to_num(density(x, linked), posinf=0)
    return f"t ~ {prior}; {model}", values, masses.sum(), masses[t > 0.6].sum() / masses.sum()
