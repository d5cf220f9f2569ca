"""Each command in each format, at a usual size and ten times that: python benchmarks/notes.py"""

import os
import shutil
import subprocess
import sys
import tempfile
from itertools import cycle, islice
from pathlib import Path

from timing import fresh

FORMATS = {
    "text": "out.txt",
    "latex": "out.tex",
    "markdown": "out.md",
    "html": "out.html",
    "beamer": "out.tex",
} | ({"pdf": "out.pdf"} if shutil.which("pdflatex") else {})
# Each is derived symbolically and with its values, so half of the models have figures.
PAIRS = [
    ("theta ~ Beta(a, b); x ~ Binomial(n, theta)", "a = 2; b = 2; n = 10; x = 7"),
    ("theta ~ Gamma(a, b); x[i] ~ Poisson(theta), i = 1..n", "a = 2; b = 1; x = [3, 1, 4]"),
    ("theta ~ Gamma(a, b); x[i] ~ Exponential(theta), i = 1..n", "a = 2; b = 1; x = [0.3, 1.2]"),
    ("theta ~ Beta(a, b); x[i] ~ Geometric(theta), i = 1..n", "a = 3; b = 2; x = [0, 4, 1]"),
    ("theta ~ N(m, v); x[i] ~ N(theta, w), i = 1..n", "m = 0; v = 9; w = 4; x = [1.2, 0.4]"),
    ("v ~ InverseGamma(a, b); x[i] ~ N(m, v), i = 1..n", "a = 3; b = 2; m = 0; x = [1.2, -0.4]"),
    ("theta ~ Pareto(c, a); x[i] ~ Uniform(0, theta), i = 1..n", "c = 1; a = 3; x = [0.4, 2.1]"),
]


def source(count: int) -> str:
    models = cycle(text for laws, values in PAIRS for text in (laws, f"{laws}\n{values}"))
    return "".join(f"Some prose.\n\n```bayes\n{model}\n```\n\n" for model in islice(models, count))


def counts(size: int, prior: str = "") -> str:
    return f"{prior}x[i] ~ Poisson(theta), i = 1..n; x = {[k % 7 for k in range(size)]}"


def cost(*arguments: str) -> tuple[float, float]:
    """The CPU seconds and peak megabytes of one command, TeX included."""
    process = subprocess.Popen([sys.executable, "-m", "symbayes", *arguments])
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"symbayes {arguments[0]} failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def main() -> None:
    baseline = fresh("-c", "import sympy")
    print(f"Time over that of import sympy ({baseline:.2f} s of CPU), and peak memory\n")
    print("| Work | " + " | ".join(FORMATS) + " |\n" + "| --- " * (1 + len(FORMATS)) + "|")
    jobs = [
        *(("derive", n, "counts", counts(n, "theta ~ Gamma(2, 1); ")) for n in (100, 1000)),
        *(("explore", n, "counts", counts(n)) for n in (100, 1000)),
        *(("notes", n, "models", source(n)) for n in (30, 300)),
    ]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "source")
        for command, size, unit, text in jobs:
            path.write_text(text)
            cells = []
            for format, name in FORMATS.items():
                words = command, str(path), "--format", format, "-o", str(Path(folder, name))
                seconds, megabytes = min(cost(*words) for _ in range(1 if size == 300 else 2))
                cells.append(f"{seconds / baseline:.1f}, {megabytes:.0f} MB")
            print(f"| `{command}`, {size} {unit} | " + " | ".join(cells) + " |", flush=True)


if __name__ == "__main__":
    main()
