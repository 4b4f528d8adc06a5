"""The subcommands for instructors. Each imports late, since `skipnb run` needs no Jupyter."""

import argparse
import tempfile
from collections import Counter
from pathlib import Path

from skipnb.errors import OptionError

NO_SOLUTIONS = "the students' edition, which has no solutions"


def grade(arguments: argparse.Namespace) -> None:
    """mark a folder of notebooks. This RUNS THEIR CODE: use a machine that you can throw away"""
    from skipnb.exercises import grading

    rows = grading.grade(
        arguments.dir.expanduser(),
        arguments.out.expanduser(),
        exercises=arguments.exercises,
        seconds=arguments.seconds,
        gigabytes=arguments.memory,
        jobs=arguments.jobs,
    )
    counts = Counter(row["status"].partition(":")[0] for row in rows)
    print(f"{', '.join(f'{n} {status}' for status, n in counts.most_common())}: {arguments.out}")


def site(arguments: argparse.Namespace) -> None:
    """run the chapters, and build the site; needs the site extra"""
    from skipnb.publishing.site import build_site

    built = build_site(arguments.dir, solutions=not arguments.no_solutions)
    print(f"The site starts at {built / 'index.html'}")


def pdf(arguments: argparse.Namespace) -> None:
    """print the book; needs the site extra, and Chrome, Edge or Chromium"""
    from skipnb.publishing.pdf import print_site
    from skipnb.publishing.site import build_site
    from skipnb.views.browser import in_browser

    if arguments.file.suffix.lower() != ".pdf":
        raise OptionError(f"FILE ends in .pdf, and {arguments.file} does not.")
    if arguments.site and arguments.no_solutions:
        raise OptionError("--site is printed as it is. Build that site with --no-solutions.")
    with tempfile.TemporaryDirectory() as folder:
        if not arguments.site:
            in_browser(lambda page: None)  # fail now, and not after the build
            build_site(Path(folder), solutions=not arguments.no_solutions)
        pages = print_site(arguments.site or Path(folder), arguments.file)
    print(f"{pages} pages: {arguments.file}")


def add_options(*parsers: argparse.ArgumentParser) -> None:
    """Of `grade`, `site` and `pdf`."""
    marking, building, printing = (parser.add_argument for parser in parsers)
    marking("dir", metavar="DIR", type=Path, help="every .ipynb under it gets a row")
    marking("--out", metavar="CSV", type=Path, default=Path("marks.csv"), help="default: marks.csv")
    about = "such as 0.3 1.1 (default: all of a notebook's chapters')"
    marking("--exercises", metavar="N", nargs="+", default=(), help=about)
    about = "for a cell or an answer; a notebook gets five times that (default: 120)"
    marking("--seconds", metavar="S", type=float, default=120, help=about)
    marking("--memory", metavar="GB", type=float, default=4, help="for a notebook (default: 4)")
    marking("--jobs", metavar="N", type=int, help="notebooks at once (default: one a core)")
    building("dir", metavar="DIR", type=Path, help="a new folder, or an older site")
    printing("file", metavar="FILE", type=Path, help="the PDF to write")
    printing("--site", metavar="DIR", type=Path, help="print this built site, and build none")
    for add in (building, printing):
        add("--no-solutions", action="store_true", help=NO_SOLUTIONS)
