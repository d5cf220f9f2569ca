"""TeX and Chromium, for the tests that look at what a reader would get."""

import html
import json
import os
import re
import shutil
import subprocess

import pytest
from markdown_it import MarkdownIt

from symbayes.render.pdf import run_tex

# Reports on a page once it has loaded, from a frame of the wanted width.
PROBE = """<script>addEventListener("load", async () => {
  await document.fonts.ready;
  const all = (selector) => [...document.querySelectorAll(selector)];
  parent.postMessage({
    typeset: all(".katex").length,
    errors: all(".unparsed, .katex-error").map((each) => each.title),
    requests: performance.getEntriesByType("resource").map((each) => each.name),
    blocked,
    spill: document.documentElement.scrollWidth - innerWidth,
    scrolling: all(".display").filter((each) => each.scrollWidth > each.clientWidth + 2).length,
    text: document.body.innerText,
  }, "*");
});</script>"""
WATCH = """<script>const blocked = [];
addEventListener("securitypolicyviolation", (event) => blocked.push(event.blockedURI));</script>"""
HOLDER = """<body><pre></pre><script>addEventListener("message", (event) => {
  document.querySelector("pre").textContent = JSON.stringify(event.data);
});</script><iframe src="page.html" width="%d" height="900"></iframe>"""


def require(program):
    """A missing program skips the test, except in CI."""
    if shutil.which(program) is None:
        if os.environ.get("CI") == "true":
            pytest.fail(f"CI needs {program}")
        pytest.skip(f"{program} is not installed")


def tex_faults(latex, folder=None):
    """Overfull boxes, missing glyphs and undefined references. An error in TeX raises."""
    require("xelatex")
    _, log = run_tex(latex, folder)
    return re.findall(r"Overfull \\[hv]box.*|Missing character.*|Reference .* undefined", log)


def text_runs(markdown):
    """The text that is left between tags by a parser that knows nothing of mathematics."""
    page = MarkdownIt().enable(["table", "strikethrough"]).render(markdown)
    return [html.unescape(run) for run in re.split(r"<[^>]*>", page)]


def browse(page, folder, width=1000):
    """What headless Chromium makes of a page, with every network name made unresolvable."""
    require("chromium")
    page = page.replace("<title>", WATCH + "<title>", 1).replace("</body>", PROBE + "</body>")
    (folder / "page.html").write_text(page, encoding="utf-8")
    (folder / "holder.html").write_text(HOLDER % width, encoding="utf-8")
    command = [
        "chromium",
        "--headless",
        "--no-sandbox",
        "--disable-gpu",
        "--disable-dev-shm-usage",
        "--disable-background-networking",
        "--hide-scrollbars",
        "--host-resolver-rules=MAP * ~NOTFOUND",
        f"--user-data-dir={folder / 'profile'}",
        "--virtual-time-budget=20000",
        "--dump-dom",
        (folder / "holder.html").as_uri(),
    ]
    shown = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120, check=True)
    return json.loads(html.unescape(re.search(r"<pre>(.*?)</pre>", shown.stdout, re.DOTALL)[1]))
