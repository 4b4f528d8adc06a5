"""The chapters in a real JupyterLab, started by an installed `skipnb lab` on its copy."""

import json

import jupytext
import pytest
from helpers import BLANK, CHAPTERS, PLOTS, wait_until
from lab_server import serving_lab
from playwright.sync_api import expect


@pytest.fixture(scope="session")
def lab(tmp_path_factory, installed, live_results):
    home = tmp_path_factory.mktemp("lab")
    environment = installed | {"SKIPNB_RESULTS": live_results}
    with serving_lab(home, ["skipnb", "lab", "mon cahier é"], environment) as info:
        yield info | {"folder": home / "mon cahier é"}


def command(page, name):
    page.evaluate(f"jupyterapp.commands.execute('{name}').then(() => {{}})")


def open_notebook(page, lab, name):
    page.goto(f"{lab['url']}lab/workspaces/{name}/tree/{name}.ipynb?token={lab['token']}")
    page.wait_for_function(
        "window.jupyterapp?.shell.currentWidget?.sessionContext?.kernelDisplayStatus === 'idle'"
    )


def run_all(page, lab, name):
    open_notebook(page, lab, name)
    command(page, "notebook:run-all-cells")
    last_output = "tensor([[" if name == "your-idea" else "not attempted"
    expect(page.get_by_text(last_output).last).to_be_attached(timeout=300_000)
    assert not page.locator("[data-mime-type='application/vnd.jupyter.stderr']").all_inner_texts()


def move_by_keyboard(page, figure, control):
    before = figure.evaluate(PLOTS)
    assert control.get_attribute("aria-label")
    if (position := control.get_attribute("aria-valuenow")) is None:
        control.locator("button:not(.mod-active)").last.press("Enter")
    else:
        control.press("ArrowLeft" if float(position) else "ArrowRight")
    changed = f"([figure, before]) => ({PLOTS})(figure) !== before"
    page.wait_for_function(changed, arg=[figure.element_handle(), before])


def ask_server(page, lab, method, path):
    headers = {"Authorization": f"token {lab['token']}"}
    return page.request.fetch(f"{lab['url']}api/{path}", method=method, headers=headers)


@pytest.fixture(autouse=True)
def _no_kernel_is_left(page, lab):
    """Each holds PyTorch and a chapter's data, and there are fourteen."""
    for session in ask_server(page, lab, "GET", "sessions").json():
        ask_server(page, lab, "DELETE", f"sessions/{session['id']}")


@pytest.mark.parametrize("chapter", CHAPTERS)
def test_a_chapter_runs_draws_answers_its_controls_and_opens_after_saving(page, lab, chapter):
    run_all(page, lab, chapter)
    page.locator("mjx-container").first.wait_for()
    assert not page.locator("mjx-merror").count()
    figures = page.locator(".skipnb-figure").all()
    assert figures
    for figure in figures:
        figure.locator(".js-plotly-plot, .skipnb-svg svg").first.wait_for()
        for control in figure.locator(".noUi-handle, .widget-toggle-buttons").all():
            move_by_keyboard(page, figure, control)
    assert not page.locator("body").evaluate(BLANK)

    script = lab["folder"] / f"{chapter}.py"
    before = script.read_bytes(), script.stat().st_mtime_ns
    command(page, "docmanager:save")
    wait_until(lambda: script.stat().st_mtime_ns != before[1])
    reopened = ask_server(page, lab, "GET", f"contents/{chapter}.ipynb")
    assert reopened.ok, reopened.text()
    assert any(cell.get("outputs") for cell in reopened.json()["content"]["cells"])
    assert script.read_bytes() == before[0]


TWO_WIDGETS = """# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# Some maths: $e^x$.

# %%
import plotly.graph_objects as go
from skipnb.views import Chart, Explorer, Slider

line = Explorer(lambda n: Chart("", x="x", y="y").line([0, 1], [0, n]), n=Slider("N", [1, 2, 3]))
line

# %%
go.FigureWidget(go.Bar(y=[1, 2]))

# %%
line

# %%
print("not " + "attempted")
"""


def test_a_second_widget_leaves_the_first_drawn_and_working(page, lab):
    jupytext.write(jupytext.reads(TWO_WIDGETS, "py:percent"), lab["folder"] / "two.ipynb")
    run_all(page, lab, "two")
    expect(page.locator(".js-plotly-plot")).to_have_count(3, timeout=60_000)
    first, second = page.locator(".skipnb-figure").all()
    for moved, other in ((second, first), (first, second)):
        before = other.evaluate(PLOTS)
        move_by_keyboard(page, moved, moved.get_by_role("slider", name="N"))
        assert other.evaluate(PLOTS) == before and not page.locator("body").evaluate(BLANK)


def test_the_train_button(page, lab):
    jupytext.write(jupytext.read(lab["folder"] / "00-tour.py"), lab["folder"] / "train.ipynb")
    run_all(page, lab, "train")
    figure = page.locator(".skipnb-figure")

    def lengths():
        curves = json.loads(figure.evaluate(PLOTS))[0]
        return [len(curve["y"]) for curve in curves if curve["name"][:1].isdigit()]

    def press(name, then):
        figure.get_by_role("button", name=name).click()
        expect(figure).to_contain_text(then, timeout=120_000)

    press("Train", then="Run 1: epoch")
    press("Stop", then="Run 1 stopped")
    figure.get_by_role("button", name="identity").click()
    press("Train", then="Run 2 finished")
    expect(figure).to_contain_text("2: identity, 100 layers")
    stopped, finished = lengths()
    assert 0 < stopped < finished == 8
