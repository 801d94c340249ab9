"""Finds the manual's snippets. As a program, it writes the C++ ones to one file for compiling."""

import re
import sys
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[1]


class Snippet(NamedTuple):
    page: Path
    line: int
    language: str
    text: str


def snippets_in(pages: list[Path]) -> list[Snippet]:
    found = []
    for page in pages:
        text = page.read_text(encoding="utf-8")
        for block in re.finditer(r"^```(\w*)\n(.*?)^```$", text, re.MULTILINE | re.DOTALL):
            found.append(Snippet(page, text.count("\n", 0, block.start(2)) + 1, block[1], block[2]))
    return found


def snippets() -> list[Snippet]:
    """Today's, and each release's Python and shell that today's manual no longer has."""
    today = snippets_in([ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))])
    texts = {each.text for each in today}
    released = snippets_in(sorted((ROOT / "tests" / "release").glob("*/manual.md")))
    return today + [
        each for each in released if each.language != "cmake" and each.text not in texts
    ]


def as_cpp(number: int, snippet: Snippet) -> str:
    """Put a whole program in a namespace, and a fragment in a function."""
    includes = "".join(re.findall(r"^#include.*\n", snippet.text, re.MULTILINE))
    body = re.sub(r"^#include.*", "", snippet.text, flags=re.MULTILINE)
    opening = f"namespace snippet_{number}" if "int main(" in body else f"void snippet_{number}()"
    condition = "FERRULE_SNIPPETS_WITH_MPI" if "MPI_" in body else "1"
    place = f'#line {snippet.line} "{snippet.page.name}"'
    return f"#if {condition}\n{includes}{opening} {{\n{place}\n{body}}}\n#endif\n"


def main(output: str) -> None:
    parts = [as_cpp(k, each) for k, each in enumerate(snippets()) if each.language == "cpp"]
    Path(output).write_text('#include "manual_names.hpp"\n' + "".join(parts), encoding="utf-8")


if __name__ == "__main__":
    main(sys.argv[1])
