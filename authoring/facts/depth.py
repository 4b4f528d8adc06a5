from authoring.facts.common import Facts

QUOTED: dict[str, str] = {}


def facts() -> Facts:
    yield from ()
