"""Runs the manual's Python and shell. Its C++ is compiled, and tests/package uses its CMake."""

import os
import pathlib
import subprocess
import sys

import pytest
from snippets import ROOT, snippets

SNIPPETS = snippets()
RUNNABLE = [each for each in SNIPPETS if each.language in ("python", "sh")]


def test_no_snippet_goes_unchecked():
    assert {each.language for each in SNIPPETS} == {"cmake", "cpp", "python", "sh"}
    pages = [each.page.name for each in SNIPPETS if each.language == "cmake"]
    assert pages == ["installing.md", "installing.md", "mpi.md"]


@pytest.mark.parametrize("snippet", RUNNABLE, ids=lambda each: f"{each.page.name}:{each.line}")
def test_runs(snippet, tmp_path):
    if snippet.text.startswith("./dev"):
        ci = (ROOT / ".ci" / "run").read_text().splitlines()
        assert all(line.partition("#")[0].strip() in ci for line in snippet.text.splitlines())
        return
    programs = pathlib.Path(os.environ["FERRULE_PROGRAMS"])
    if "mpirun" in snippet.text and not (programs / "ferrule-mpi").exists():
        pytest.skip("this build has no MPI")
    runner = [sys.executable] if snippet.language == "python" else ["bash", "-e"]
    path = f"{programs}:{os.environ['PATH']}"
    subprocess.run(
        [*runner, "-c", snippet.text], cwd=tmp_path, env=os.environ | {"PATH": path}, check=True
    )
