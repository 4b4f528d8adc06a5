import base64
import io
import json
import math
import threading

import numpy as np
import plotly.graph_objects as go
import pytest
from helpers import wait_until
from PIL import Image

from skipnb.models import shortcut_mlp
from skipnb.views import (
    Chart,
    Choice,
    Explorer,
    Slider,
    Workbench,
    block_diagram,
    figure,
    ledger,
    table,
)

MARKUP = "</script><img src=x>"


def explorer(**options):
    return Explorer(
        lambda n, kind: [f"{n} {kind}", Chart("fixed", x="x", y="y").line([0, 1], [1, math.nan])],
        n=Slider("N", [1, 2, 3], 2, applies=lambda state: state["kind"] == "a"),
        kind=Choice("Kind", {"First": "a", "Second": "b"}),
        **options,
    )


def test_controls_redraw_and_grey_each_other_out():
    bar, canvas = explorer()._widget().children
    slider, choice = bar.children
    assert json.loads(canvas.panels[0]) == {"text": "2 a"}
    choice.index = 1
    assert json.loads(canvas.panels[0]) == {"text": "2 b"} and slider.disabled


def test_a_failing_state_shows_its_error_not_the_last_plot():
    bar, canvas = Explorer(lambda n: str(1 / n), n=Slider("N", [1, 0]))._widget().children
    with pytest.raises(ZeroDivisionError):
        bar.children[0].index = 1
    assert "ZeroDivisionError" in canvas.panels[0]


def test_the_page_holds_every_state_and_each_panel_once():
    page = explorer()._page()
    stored = json.loads(page.split('json">')[1].split("</script>")[0])
    texts = [json.loads(stored["panels"][state["panels"][0]])["text"] for state in stored["states"]]
    assert texts == ["1 a", "1 b", "2 a", "2 b", "3 a", "3 b"]
    assert len(stored["panels"]) == 7


def test_a_readers_text_stays_text():
    line = dict.fromkeys(["verdict", "statement", "paper", "ours", "seeds", "scale"], MARKUP)
    chart = Chart(MARKUP, x=MARKUP, y=MARKUP).line([0], [0], MARKUP).level(1, MARKUP)
    for markup in (
        Explorer(lambda a: [a, chart], a=Choice(MARKUP, [MARKUP]), caption=MARKUP)._page(),
        table([{MARKUP: MARKUP}], caption=MARKUP).data,
        ledger([line]).data,
        block_diagram(shortcut_mlp(2).body[0], MARKUP).svg,
        json.dumps(chart.to_panel()["plot"]),
    ):
        assert "<img" not in markup


def test_seeds_are_drawn_as_their_mean_and_range_with_no_survivor_bias():
    runs = [[1, 2, 5, 3], [100, 8, math.nan, 3]]
    band, mean = Chart("", x="", y="", log="y").seeds([1, 2, 3, 4], runs).data
    assert (mean["y"], band["y"]) == ([10, 4, None, 3], [1, 2, 8, 100])


def test_a_plotly_figure_is_a_panel_and_a_number_is_not():
    (panel,) = figure(go.Figure(go.Bar(y=[1, 2]))).panels()
    assert json.loads(panel)["plot"]["data"][0]["y"] == [1, 2]
    with pytest.raises(ValueError, match="not a int"):
        figure(3).panels()


def test_the_workbench_trains_the_chosen_state_stops_and_keeps_earlier_runs():
    release = threading.Event()

    def train(run, report):
        for epochs in (1, 2, 3):
            release.wait()
            if not report([1.0] * epochs):
                return

    bench = Workbench(train)
    bar, buttons, _ = explorer(workbench=bench)._widget().children
    start, stop, clear, _ = buttons.children
    start.click(), start.click(), stop.click(), release.set()
    wait_until(lambda: not start.disabled)
    bar.children[0].index = 2
    start.click()
    wait_until(lambda: not start.disabled)
    runs = [(run.state["n"], len(run.curve), run.status) for run in bench.runs]
    assert runs == [(2, 1, "stopped"), (3, 3, "finished")]
    clear.click()
    assert not bench.runs


def test_rows_and_bars_keep_their_labels_as_text():
    rows = Chart("", x="", y="").row("first", [1, 3]).row(MARKUP, [5])
    bars = Chart("", x="", y="").bars([MARKUP], [2])
    assert "<" not in json.dumps([rows.to_panel(), bars.to_panel()])
    ticks = [(trace["x"], trace["y"]) for trace in rows.data[::2]]
    assert ticks == [([2], [0]), ([5], [1])] and rows.layout["yaxis"]["ticktext"][0] == "first"


def test_a_chart_explains_its_bands_and_ticks_only_where_it_has_them():
    def key(chart):
        return " ".join(chart.to_panel().get("key", []))

    lone = Chart("", x="", y="").row("paper", [5]).seeds([1, 2], [[3, 4]])
    assert not key(lone) and len(lone.data) == 2
    several = Chart("", x="", y="", log="x").row("a", [1, 4]).row("b", [2, 8])
    assert key(several).count("tick") == key(several).count("geometric") == 1
    banded = Chart("", x="", y="", log="x").seeds([1, 2], [[3, 4], [5, 6]])
    assert "band" in key(banded) and "geometric" not in key(banded)


def test_a_photograph_holds_its_pixels():
    pixels = np.arange(18).reshape(3, 2, 3)
    source = Chart.photograph("", pixels / 255).data[0]["source"]
    picture = Image.open(io.BytesIO(base64.b64decode(source.split(",")[1])))
    assert np.array_equal(picture, pixels.transpose(1, 2, 0))


@pytest.mark.parametrize("length", [3, 5])
def test_seeds_of_another_length_than_x_are_refused(length):
    with pytest.raises(ValueError, match=r"must be \(seeds, 4\)"):
        Chart("", x="", y="").seeds(range(4), [range(length)] * 2)


def test_a_heatmaps_labels_make_categories_and_its_words_stay_text():
    chart = Chart("", x="", y="").heatmap([[0, 1]], "", x=["<b>", "7"], text=[["<a>", "&"]])
    assert [chart.layout[f"{axis}axis"]["type"] for axis in "xy"] == ["category", "linear"]
    assert chart.data[0]["x"][0] == "&lt;b&gt;" and chart.data[0]["text"] == [
        ["&lt;a&gt;", "&amp;"]
    ]


def test_a_quote_in_a_label_is_left_for_plotly_to_draw():
    """It would draw the entity letter by letter."""
    chart = Chart("", x='5" <disk>', y="").line([0], [0], 'the "best"', "#000")
    assert chart.layout["xaxis"]["title"]["text"] == '5" &lt;disk&gt;'
    assert chart.data[0]["name"] == 'the "best"'
