"""All that `python run.py sync` derives is current, and the prose leans only on what is so."""

import re
from pathlib import Path

import jupytext
import pytest
from helpers import NOTEBOOKS, ROOT

from authoring import facts, ledger, mirror, notebooks, prose
from authoring.__main__ import sync
from skipnb import SkipnbError

pytestmark = pytest.mark.xdist_group("facts")  # so that they are computed once
STALE = "run: python run.py sync"


@pytest.mark.parametrize("path", prose.pages(), ids=lambda p: f"{p.parent.name}/{p.name}")
def test_the_prose_says_what_the_records_say(path):
    text = path.read_text(encoding="utf-8")
    assert prose.rewritten(text, facts.lookup) == text, STALE
    assert list(prose.faults(path, text)) == []


def test_every_fact_is_used():
    used = set().union(*(prose.names(p, p.read_text(encoding="utf-8")) for p in prose.pages()))
    assert {name for module in facts.MODULES for name in facts.of(module)} - used == set()


def test_the_ledger_and_the_copy_for_jupyterlab_are_current():
    assert ledger.PAGE.read_text(encoding="utf-8") == ledger.page(), STALE
    assert [path for path, new in mirror.pages().items() if path.read_bytes() != new] == [], STALE
    assert mirror.orphans() == []


def test_pages_read_the_records_that_their_claims_read():
    scripts = (path.with_suffix(".py") for path in NOTEBOOKS)
    assert [s.name for s in scripts if re.search(r"\.recorded\(\s*\)", s.read_text("utf-8"))] == []


KNOWN = {"a/error": "9.4%", "a/true": True, "a/false": False}.get
CHAPTER = Path("chapters/01-degradation.py")


def test_a_fact_is_rewritten_but_not_an_example_of_one():
    mark = '<data value="a/error">{}</data>'
    page = f"Is {mark.format('1%')}, as in `{mark.format('1%')}`; {mark.format('')}."
    new = f"Is {mark.format('9.4%')}, as in `{mark.format('1%')}`; {mark.format('9.4%')}."
    assert prose.rewritten(page, KNOWN) == new


@pytest.mark.parametrize(
    ("line", "fault"),
    [
        ("It gets 31.4% wrong.", "31.4% is neither a fact"),
        (r"It gets $31.4\%$ wrong.", "is neither a fact"),
        ('<data value="a/lost">3%</data>', "no fact gives a value for a/lost"),
        ("<!-- leans on: a/true, a/false -->", "a/false is no longer so"),
        ("<!-- leans on: a/error -->", "a/error is unknown"),
        ("<!-- leans on a/true -->", "malformed"),
    ],
)
def test_each_kind_of_fault_is_found_in_markdown_and_not_in_code(line, fault):
    text = f"# %%\n# {line}\n\n# %% [markdown]\n# The paper's 8.75%.\n# {line}\n"
    (found,) = prose.faults(CHAPTER, text, KNOWN)
    assert found.startswith("6: ") and fault in found


def test_a_verdict_is_looked_up_in_the_ledger():
    names = ("degradation=holds", "degradation=reversed", "no-such-claim=holds", "no/such")
    assert list(map(facts.lookup, names)) == [True, False, None, None]


def test_a_sync_that_finds_new_rates_stops_before_it_uses_the_old_ones(tmp_path, monkeypatch):
    rates = tmp_path / "rates.json"
    rates.write_text("{}")
    for name, path in {"BOOK": tmp_path, "BOOK_RECORDS": tmp_path, "RATES": rates}.items():
        monkeypatch.setattr(f"authoring.__main__.{name}", path)
    monkeypatch.setattr("authoring.rates.chosen", lambda: b'{"new": {}}')
    (fault,) = sync()
    assert "Run this again" in fault
    assert rates.read_text() == '{"new": {}}'


def test_an_edit_to_a_notebook_alone_is_not_overwritten(tmp_path, monkeypatch):
    monkeypatch.setattr(notebooks, "BOOK", tmp_path)
    (tmp_path / "chapters").mkdir()
    script = tmp_path / CHAPTER
    script.write_bytes((ROOT / CHAPTER).read_bytes())
    edited = jupytext.read(script)
    edited.cells[0].source += " Mine."
    jupytext.write(edited, script.with_suffix(".ipynb"))
    with pytest.raises(SkipnbError, match="has edits that its script lacks"):
        notebooks.refuse_unsaved_edits()
