import asyncio
import os
from concurrent.futures import ThreadPoolExecutor
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image
from pypdf import PdfReader

from skipnb import SkipnbError, models
from skipnb.views import Chart, Explorer, Slider, block_diagram
from skipnb.views.browser import chromium_path

pytestmark = pytest.mark.skipif(not (chromium_path() or os.environ.get("CI")), reason="no Chromium")
LABEL = '5" <b>disk</b> & co'


def chart(depth=1):
    return Chart(f"Depth {depth}", x=LABEL, y="y").line([0, 1], [0, depth], "", "#ff0000", width=6)


def explorer():
    diagram = block_diagram(models.cifar_resnet(8).body[0], "A block")
    return Explorer(
        lambda depth: [chart(depth), diagram, "A line of text."], depth=Slider("D", [1, 2])
    )


def test_an_svg_and_a_pdf_hold_every_panel_of_the_chosen_state_as_text(tmp_path):
    explorer().save(tmp_path / "a.svg", depth=2)
    explorer().save(tmp_path / "a.PDF", depth=2)
    (page,) = PdfReader(tmp_path / "a.PDF").pages
    for text in (
        "".join(ElementTree.parse(tmp_path / "a.svg").getroot().itertext()),
        page.extract_text(),
    ):
        assert all(part in text for part in ("Depth 2", LABEL, "ReLU", "A line of text."))


def test_a_png_shows_the_line_and_can_be_saved_from_a_running_event_loop(tmp_path):
    async def as_in_a_notebook():
        chart().save(str(tmp_path / "a.png"))

    with ThreadPoolExecutor() as thread:  # this one may already have Playwright's loop
        thread.submit(asyncio.run, as_in_a_notebook()).result()
    rows, columns = (
        (np.array(Image.open(tmp_path / "a.png").convert("RGB")) == (255, 0, 0)).all(2).nonzero()
    )
    assert np.ptp(columns) > 2000 and np.corrcoef(rows, columns)[0, 1] < -0.8  # it rises


@pytest.mark.parametrize(
    ("name", "state", "message"),
    [
        ("a.jpg", {}, "'.svg', '.pdf', '.png'"),
        ("a.svg", {"depth": 3}, "1, 2"),
        ("a.svg", {"d": 1}, "depth"),
    ],
)
def test_a_mistake_is_named(tmp_path, name, state, message):
    with pytest.raises(SkipnbError, match=message):
        explorer().save(tmp_path / name, **state)
