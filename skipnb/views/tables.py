"""Tables and the claims ledger, as HTML in which all text stays text."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from html import escape
from typing import Any

from IPython.display import HTML

from skipnb.progress import building_site
from skipnb.views.canvas import static_text

_MARKS = ("verdict", "kind", "chapter", "interval")  # for the site's filters, links and drawings
_KINDS = {"replication": "What the papers claim", "question": "Questions of our own"}
_NOT_RUN = "No verdict yet: some or all of its runs have still to be trained."


def table(rows: Sequence[Mapping[str, Any]], *, caption: str = "") -> HTML:
    """Show a table. All text in it stays text, and is never read as HTML.

    Args:
        rows: For each row, a mapping from the columns' names to its cells.
        caption: The text below it.
    """
    columns = list(dict.fromkeys(name for row in rows for name in row))
    head = "".join(f'<th scope="col">{escape(str(name))}</th>' for name in columns)
    cells = ("".join(f"<td>{escape(str(row.get(c, '')))}</td>" for c in columns) for row in rows)
    body = "".join(f"<tr>{row}</tr>" for row in cells)
    return _styled(
        # A wide table scrolls, and the keyboard must be able to reach it to do that.
        f'<div class="skipnb-table" tabindex="0"><table><thead><tr>{head}</tr></thead>'
        f'<tbody>{body}</tbody></table></div><div class="skipnb-caption">{escape(caption)}</div>'
    )


def ledger(lines: Iterable[Mapping[str, Any]]) -> HTML:
    """Show judged claims, one card each. Questions of our own come after the papers' claims.

    Args:
        lines: What `Claim.judge` gives for each, or `experiments.judged` for a chapter.
    """
    return _styled("\n".join(cards(lines)))


def cards(lines: Iterable[Mapping[str, Any]]) -> Iterator[str]:
    lines = list(lines)
    for kind, heading in _KINDS.items():
        if own := [line for line in lines if line.get("kind", "replication") == kind]:
            yield f'<p class="skipnb-kind" data-kind="{kind}"><b>{heading}</b></p>'
            yield from map(_card, own)


def _card(judged: Mapping[str, Any]) -> str:
    interval = judged.get("interval") and json.dumps(judged["interval"])
    line = {k: escape(str(v or "")) for k, v in {**judged, "interval": interval}.items()}
    marks = "".join(f' data-{name}="{line[name]}"' for name in _MARKS if line.get(name))
    sample = line.get("sample") or f"{line['seeds']} seeds, {line['scale']} scale"
    ours = f"{sample}: {line['ours']}."
    parts = {
        "Paper": line["paper"],
        "Precondition": line.get("precondition") and f"{line['precondition']}.",
        "Ours": _NOT_RUN if line["verdict"] == "not run" else ours,
    }
    return (
        f'<div class="skipnb-claim" id="{line.get("id", "")}"{marks}>'
        f'<p><span class="skipnb-verdict">{line["verdict"].upper()}</span> '
        f"<b>{line['statement']}</b>"
        + "".join(f"<br><i>{name}.</i> {text}" for name, text in parts.items() if text)
        + "</p></div>"
    )


def _styled(markup: str) -> HTML:
    return HTML(
        markup if building_site() else f"<style>{static_text('figures.css')}</style>{markup}"
    )
