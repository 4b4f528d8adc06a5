"""The ledger's cards, written into its page so that it reads the same in JupyterLab."""

from collections.abc import Iterator
from itertools import groupby

import jupytext

from authoring.facts.common import judged
from skipnb.experiments.claims import VERDICTS
from skipnb.files import BOOK
from skipnb.views.tables import cards

PAGE = BOOK / "book" / "ledger.md"
MARK = "<!-- `python run.py sync` writes the rest of this page. -->\n"


def page() -> str:
    introduction, _ = PAGE.read_text(encoding="utf-8").split(MARK)
    return introduction + MARK + "".join(f"\n{block}\n" for block in _blocks())


def _blocks() -> Iterator[str]:
    lines = sorted(judged().values(), key=lambda line: line["chapter"])
    chapters = {name: list(own) for name, own in groupby(lines, lambda line: line["chapter"])}
    rows = [["", *VERDICTS], ["---", *["--:"] * len(VERDICTS)]]
    for kind, label in (("replication", "The papers' claims"), ("question", "Our own questions")):
        verdicts = [line["verdict"] for line in lines if line["kind"] == kind]
        rows.append([label, *(str(verdicts.count(verdict)) for verdict in VERDICTS)])
    yield "\n".join(f"| {' | '.join(row)} |" for row in rows)
    for name, own in chapters.items():
        heading = jupytext.read(BOOK / "chapters" / f"{name}.py").cells[0].source.splitlines()[0]
        yield f"#{heading}"
        yield f"The experiments are in [chapter {int(name[:2])}](../chapters/{name}.ipynb)."
        yield from cards(own)
