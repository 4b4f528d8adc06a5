"""Keeps a page light even where no server compresses it, as when it is opened from a file."""

import re

from skipnb.views.canvas import deflated

_STATES = re.compile(r'(class="skipnb-figure"><script type=)"application/json">(.*?)(</script>)')
# The theme draws its icons with this script, ten times the size of the font that it also has.
_ICONS = re.compile(r'<script defer src="[^"]*fontawesome\.js[^"]*"></script>')
_INDEX = re.compile(r'<script src="[^"]*(searchindex|searchtools|language_data)\.js"></script>')


def packed_script(source: str, name: str) -> str:
    """A script that unpacks itself. The global `name` is a promise that it has run."""
    return f'globalThis.{name} = runPacked("{deflated(source.encode())}");\n'


def lightened(page: str, *, searches: bool) -> str:
    def packed(found: re.Match[str]) -> str:
        return f'{found[1]}"application/gzip">{deflated(found[2].encode())}{found[3]}'

    page = page if searches else _INDEX.sub("", page)
    return _ICONS.sub("", _STATES.sub(packed, page))
