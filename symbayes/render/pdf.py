"""PDF through the TeX on PATH."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from symbayes.errors import InputError

SECONDS = 300
_PASSES = 4
_UNSETTLED = re.compile(r"Rerun to get (?!outlines)|Rerun LaTeX|Please rerun LaTeX")
_NEEDS_UNICODE = re.compile(r"[^\x00-\u017f\u2010-\u2026]|\{(?:fontspec|ctex\w*|xeCJK)\}")
_BY_HAND = "Mend that, or write LaTeX (-o FILE.tex) and compile it yourself."
_INSTALL = (
    "Install TeX Live or MiKTeX. On Debian or Ubuntu: apt install texlive-xetex "
    "texlive-latex-recommended texlive-pictures lmodern, and texlive-lang-chinese for Chinese. "
    "Or write HTML, which needs nothing: -o FILE.html"
)


class TexError(InputError):
    """`last_read` ends with the text at which TeX stopped."""

    last_read = ""

    def line_in(self, source: str) -> int | None:
        """The line of a source that this text came from, where there is no doubt of it."""
        for start in range(len(self.last_read) - 1):
            if count := source.count(ending := self.last_read[start:]):
                is_plain = count == 1 and len(ending) > 5
                if is_plain or (re.search(r"\\[A-Za-z]+$", ending) and "Undefined" in self.cause):
                    return source.count("\n", 0, source.index(ending) + len(ending)) + 1
                break
        return None


def compile_pdf(latex: str, folder: Path | None = None) -> bytes:
    """`folder` is where the document's own pictures, inputs and bibliography are."""
    pdf, log = run_tex(latex, folder)
    # XeLaTeX leaves out a character that its font lacks, and reports success.
    if missing := dict.fromkeys(re.findall(r"Missing character: There is no (\S+)", log)):
        fix = "Remove them, or write HTML, or write LaTeX and choose a font that has them."
        raise InputError(f"TeX's fonts lack these characters: {' '.join(missing)}", fix)
    return pdf


def run_tex(latex: str, folder: Path | None = None) -> tuple[bytes, str]:
    """The PDF and the log of the last pass."""
    engines = ["pdflatex"] * (not _NEEDS_UNICODE.search(latex)) + ["xelatex", "lualatex"]
    engine = next(filter(None, map(shutil.which, engines)), None)
    if engine is None:
        raise InputError(f"a PDF needs TeX, and there is no {engines[0]} on PATH", _INSTALL)
    inputs = [str(folder.resolve())] if folder else []
    environment = os.environ | {"max_print_line": "1000"}
    for name in ("TEXINPUTS", "BIBINPUTS", "BSTINPUTS"):
        environment[name] = os.pathsep.join([".", *inputs, os.environ.get(name, "")])
    command = [
        engine,
        "-no-shell-escape",
        "-interaction=batchmode",
        "-halt-on-error",
        "symbayes.tex",
    ]
    with tempfile.TemporaryDirectory() as scratch:
        source = Path(scratch, "symbayes.tex")
        source.write_text(latex, encoding="utf-8")
        for turn in range(_PASSES):
            lists = _lists(source, latex)
            log = _run(command, source, environment, ".log")
            if not turn and (program := _bibliographer(source)):
                _run([program, source.stem], source, environment, ".blg")
            if not _UNSETTLED.search(log) and _lists(source, latex) == lists:
                break
        return source.with_suffix(".pdf").read_bytes(), log


def _lists(source: Path, latex: str) -> list[bytes]:
    """The files that the next pass would print from: contents, references and a theme's bars."""
    suffixes = [".bbl", ".lof", ".lot"] + [".toc"] * ("\\tableofcontents" in latex)
    suffixes += [".nav"] * bool(re.search(r"\\use(outer)?theme|totalframenumber", latex))
    return [path.read_bytes() for path in map(source.with_suffix, suffixes) if path.exists()]


def _bibliographer(source: Path) -> str | None:
    """The program that the first pass asks for, if it cites anything."""
    aux = source.with_suffix(".aux")
    asked = aux.read_bytes() if aux.exists() else b""
    if source.with_suffix(".bcf").exists():
        name = "biber"
    elif b"\\bibdata" in asked and b"\\citation" in asked:
        name = "bibtex"
    else:
        return None
    if program := shutil.which(name):
        return program
    raise InputError(f"the bibliography needs {name}, which is not on PATH", _BY_HAND)


def _run(command: list[str], source: Path, environment: dict[str, str], log_suffix: str) -> str:
    try:
        done = subprocess.run(
            command,
            cwd=source.parent,
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=SECONDS,
        )
    except subprocess.TimeoutExpired:
        fix = "Look for a macro that calls itself."
        raise InputError(f"TeX did not finish in {SECONDS} seconds", fix) from None
    log_file = source.with_suffix(log_suffix)
    log = (log_file.read_bytes() if log_file.exists() else done.stderr).decode(errors="replace")
    if done.returncode or not source.with_suffix(".pdf").exists():
        raise _failure(log)
    return log


def _failure(log: str) -> InputError:
    if lacking := re.search(r"File `(\S+\.(?:sty|cls))' not found", log):
        return InputError(f"this TeX installation lacks {lacking[1]}", _INSTALL)
    if unread := re.search(r"(?m)^I couldn't open .*|ERROR - .*|^.*---line \d+ of file .*", log):
        return InputError(f"the bibliography failed: {unread[0]}", _BY_HAND)
    message = re.search(r"(?m)^! (.*)\n(.*)", log)
    place = re.search(r"(?m)^l\.\d+ (.*)", log)
    # In a frame or an argument, the line is only where that ends. An unknown command comes first.
    unknown = message and "Undefined control" in message[1] and re.search(r"\\\w+ ?$", message[2])
    last_read = (unknown[0] if unknown else place[1] if place else "").strip()
    cause = f"TeX stopped: {message[1] if message else 'it wrote no pages'}"
    error = TexError(cause + f" It had just read: {last_read}" * bool(last_read), _BY_HAND)
    error.last_read = last_read
    return error
