"""Write the tables of results.json into the manual: python -m benchmarks.manual

A page asks for one with a line such as `<!-- results: hog.speed -->`, and gets it below that line.
A number after the name picks one of several tables, and a name without a dot is a summary.
"""

import re
from pathlib import Path

from benchmarks import results, summaries

ROOT = Path(__file__).parents[1]
_SLOWER = "\nThese times are from a slower processor, with AVX2.\n"
_TIME = re.compile(r"\b(ms|s|[Ss]econds)\b")
_REQUEST = re.compile(
    rf"^(<!-- results: (\S+) ?(\d*) -->\n)(?:\n?(?:\|.*\n)+)?(?:{_SLOWER})?", re.MULTILINE
)


def pages():
    return [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def filled(text, measured):
    def table(match):
        request, name, number = match.groups()
        remark = ""
        if "." in name:
            own = measured[name][int(number or 1) - 1]
            header, rows = own["header"], own["rows"]
            if own["title"].endswith(results.WITH_AVX2) and _TIME.search(" ".join(header)):
                remark = _SLOWER
        else:
            header, rows = getattr(summaries, name)(measured)
        return request + "".join(f"{line}\n" for line in results.markdown(header, rows)) + remark

    return _REQUEST.sub(table, text)


def write_pages():
    measured = results.read()
    for page in pages():
        page.write_text(filled(page.read_text("utf-8"), measured), "utf-8")


if __name__ == "__main__":
    write_pages()
