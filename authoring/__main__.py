"""Pack new records, then bring up to date all that is derived from records, code or other pages."""

import sys
from pathlib import Path

from authoring import api, facts, ledger, mirror, notebooks, prose, rates
from authoring.setup_cell import with_setup
from skipnb.errors import SkipnbError
from skipnb.experiments.study import RATES
from skipnb.files import BOOK, BOOK_RECORDS, write_atomically
from skipnb.training.sweeps.store import pack


def update(path: Path, content: bytes) -> None:
    if not path.exists() or path.read_bytes() != content:
        write_atomically(path, content)
        print(f"Rewrote {path.relative_to(BOOK)}")


def sync() -> list[str]:
    """Gives what only an author can mend."""
    notebooks.refuse_unsaved_edits()
    for folder in BOOK_RECORDS.glob("*/*/"):
        if folder.parent.name != "shared":
            pack(folder)
    if (chosen := rates.chosen()) != RATES.read_bytes():
        update(RATES, chosen)
        return ["The studies read their rates on import. Run this again, to use the new ones."]
    update(ledger.PAGE, ledger.page().encode())
    update(api.PAGE, api.page().encode())
    faults = [fault for name in api.names() for fault in api.faults(name, api.find(name))]
    for path in prose.pages():
        text = prose.rewritten(path.read_text(encoding="utf-8"), facts.lookup)
        update(path, text.encode())
        faults += [f"{path.relative_to(BOOK)}:{fault}" for fault in prose.faults(path, text)]
    for script in notebooks.scripts():
        update(script, with_setup(script.read_text(encoding="utf-8")).encode())
        update(script.with_suffix(".ipynb"), notebooks.twin(script))
    for path, content in mirror.pages().items():
        update(path, content)
    return faults + [f"{path.relative_to(BOOK)}: its original is gone" for path in mirror.orphans()]


if __name__ == "__main__":
    try:
        sys.exit("\n".join(sync()) or None)
    except SkipnbError as error:
        sys.exit(str(error))
