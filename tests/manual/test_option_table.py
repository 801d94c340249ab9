"""Holds the manual's table of options to the library's."""

import fnmatch
import json
import os
import pathlib
import re
import subprocess

from snippets import ROOT


def test_the_manual_lists_exactly_the_keys_of_the_command():
    command = [pathlib.Path(os.environ["FERRULE_PROGRAMS"]) / "ferrule", "options", "--json"]
    keys = [row["key"] for row in json.loads(subprocess.check_output(command))]
    page = (ROOT / "docs" / "solvers.md").read_text(encoding="utf-8")
    section = page.partition("\n## Options\n")[2].partition("\n## ")[0]
    first_table = re.search(r"(^\|.*\n)+", section, re.MULTILINE)[0]
    cells = re.findall(r"^\| (`[^|]+`) \|", first_table, re.MULTILINE)
    patterns = [name.strip("`") for cell in cells for name in cell.split(", ")]
    matched = [key for pattern in patterns for key in fnmatch.filter(keys, pattern) or [pattern]]
    assert sorted(matched) == sorted(keys)
