"""The manual's examples run, and print what it says they print."""

import inspect
import os
import re
import subprocess
import sys
from pathlib import Path

import matplotlib
import pytest

import hatmatrix as hm
from hatmatrix.formula.registry import FUNCTIONS

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLE = re.compile(r"```(python|console)\n(.*?)```\n(?:\n```text\n(.*?)```)?", re.S)


def marked(page):
    needs_r = page.name in ("README.md", "reproducibility.md")
    return pytest.param(page, id=page.name, marks=[pytest.mark.r] * needs_r)


def run_commands(block):
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    options = {"shell": True, "check": True, "capture_output": True, "encoding": "utf-8"}
    commands = re.findall(r"^\$ (hatmatrix .*)", block, re.M)
    return "".join(
        subprocess.run(c, env={**os.environ, "PATH": path}, **options).stdout for c in commands
    )


@pytest.mark.parametrize(
    "page", [marked(p) for p in PAGES if EXAMPLE.search(p.read_text(encoding="utf-8"))]
)
@pytest.mark.filterwarnings("error::hatmatrix.HatmatrixWarning")
def test_examples(page, tmp_path, monkeypatch, capsys):
    matplotlib.use("agg")
    monkeypatch.chdir(tmp_path)
    text, names = page.read_text(encoding="utf-8"), {}
    for kind, code, shown in EXAMPLE.findall(text):
        if kind == "python":
            exec(code, names)
        printed = capsys.readouterr().out if kind == "python" else run_commands(code)
        if shown and page.name != "reproducibility.md":  # that one shows versions
            assert [x.rstrip() for x in printed.strip("\n").split("\n")] == shown.strip("\n").split(
                "\n"
            )
    if page.name == "from-r.md":
        for cell in re.findall(r"^\| `.* \| (`.*`) \|$", text, re.M):
            assert all(eval(code, names) is not None for code in re.findall("`(.*?)`", cell))


def test_the_api_reference_matches_the_exports(kutner):
    page = (ROOT / "docs/api.md").read_text(encoding="utf-8")
    listed = set(re.findall(r"`([A-Za-z_]\w*)(?:\([^`]*\))?`", page))
    classes = [getattr(hm, name) for name in hm.__all__ if name.endswith(("Results", "Trace"))]
    members = {name for each in classes for name in dir(each) if not name.startswith("_")}
    assert set(hm.__all__) | members <= listed
    others = {
        "c",
        "rule",
        "help",
        "ValueError",
        "UserWarning",
        "fit",
        "lwr",
        "upr",
        "se_fit",
        "simultaneous",
    }
    assert listed <= set(hm.__all__) | members | others
    for name, arguments in re.findall(r"`(\w+)\(([^`]+)\)`", page):
        functions = [getattr(owner, name) for owner in (hm, *classes) if hasattr(owner, name)]
        real = [set(inspect.signature(each).parameters) for each in functions if callable(each)]
        assert any(set(re.findall(r"\w+", arguments)) <= each for each in real), name


def test_the_listed_formula_functions_exist():
    page = (ROOT / "docs/formulas.md").read_text(encoding="utf-8")
    table = page[page.index("| Row by row") : page.index("| Constants")]
    assert set(re.findall("`(.*?)`", table)) <= set(FUNCTIONS)
