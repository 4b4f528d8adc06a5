"""The chapters in a real JupyterLab, started by an installed `skipnb lab` on its copy."""

import json
import re

import jupytext
import pytest
from helpers import BLANK, PLOTS, SHOWN, wait_until
from lab_server import LAB_CHAPTERS, follow_to_the_back_matter, serving_lab
from nbformat.v4 import new_code_cell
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
    before = figure.evaluate(SHOWN)
    assert control.get_attribute("aria-label")
    if (position := control.get_attribute("aria-valuenow")) is None:
        control.locator("button:not(.mod-active)").last.press("Enter")
    else:
        control.press("ArrowLeft" if float(position) else "ArrowRight")
    changed = f"([figure, before]) => ({SHOWN})(figure) !== before"
    page.wait_for_function(changed, arg=[figure.element_handle(), before])


def ask_server(page, lab, method, path):
    headers = {"Authorization": f"token {lab['token']}"}
    return page.request.fetch(f"{lab['url']}api/{path}", method=method, headers=headers)


def end_sessions(page, lab):
    for session in ask_server(page, lab, "GET", "sessions").json():
        ask_server(page, lab, "DELETE", f"sessions/{session['id']}")


@pytest.fixture(autouse=True)
def _no_kernel_is_left(page, lab):
    """Each holds PyTorch and a chapter's data."""
    end_sessions(page, lab)


@pytest.mark.parametrize("chapter", LAB_CHAPTERS)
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
    if chapter == "00-tour":
        race = page.locator(".skipnb-race")
        race.get_by_role("button", name="Shallow").click()
        expect(race).to_contain_text("Step 600 of 600", timeout=60_000)
        assert race.locator(".skipnb-race-line").count() == 6
        follow_to_the_back_matter(page, lab["folder"], "00-tour.ipynb")
        tabs = page.locator("#jp-main-dock-panel .lm-TabBar-tabLabel", has_text="00-tour")
        assert sorted(tabs.all_inner_texts()) == ["00-tour.ipynb", "solutions-00-tour.ipynb"]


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


LIVE = """from dataclasses import replace
from skipnb.experiments import Experiment

quick = [replace(playground(2, "none", seed=n), recipe=training.Recipe(steps=2)) for n in (0, 1)]
about = {"chapter": "", "question": "", "cost": {"live": ""}, "arms": ()}
Experiment(name="first", grid=lambda _: quick[:1], **about).run(out="runs", jobs=1)
Experiment(name="second", grid=lambda _: quick, **about).run(out="runs", jobs=1)
print("not " + "attempted")"""
BUSY = "import os, time\nwhile os.path.exists('busy'): time.sleep(0.05)"
# JupyterLab logs this itself, whatever the page then shows.
QUIET = """const log = console.error;
console.error = (...parts) => parts[0]?.message === "widget model not found" || log(...parts);"""


def test_a_sitting_with_the_playground(page, lab):
    """One kernel serves for all, since starting it is what takes the time."""
    notebook = jupytext.read(lab["folder"] / "00-tour.py")
    last = next(n for n, cell in enumerate(notebook.cells) if "Workbench" in cell.source)
    notebook.cells[last + 1 :] = [new_code_cell(LIVE)]
    jupytext.write(notebook, lab["folder"] / "train.ipynb")
    run_all(page, lab, "train")
    figure = page.locator(".skipnb-figure")
    train_seven_times(figure)
    use_controls_while_the_kernel_is_busy(page, lab, figure)
    run_the_live_cell_again(page)
    save_and_reopen_without_the_kernel(page, lab)


def train_seven_times(figure):
    def press(name, then):
        figure.get_by_role("button", name=name).click()
        expect(figure).to_contain_text(then, timeout=120_000)

    press("Train", then="Run 1: epoch")
    press("Stop", then="Run 1 stopped")
    for _ in range(5):
        figure.get_by_role("slider", name="Depth").press("ArrowLeft")
    expect(figure).to_contain_text("gated (bias −6), 2 layers")
    for number in range(2, 8):
        press("Train", then=f"Run {number} finished")

    runs = [curve for curve in json.loads(figure.evaluate(PLOTS))[0] if curve["name"][:1].isdigit()]
    assert 0 < len(runs[0]["y"]) < len(runs[1]["y"]) == 8
    assert len({run["line"]["color"] for run in runs}) == len(runs) == 7
    assert runs[-1]["line"]["width"] > max(run["line"]["width"] for run in runs[:-1])
    plot = figure.locator(".js-plotly-plot").first
    assert plot.locator(".textpoint").all_text_contents() == list("1234567")
    assert plot.locator(".legendtext").first.text_content() == "7: gated (bias −6), 2 layers"
    legend = plot.locator(".legend .bg").bounding_box()
    lowest = plot.locator(".legendtext").last.bounding_box()
    assert lowest["y"] + lowest["height"] <= legend["y"] + legend["height"]


def use_controls_while_the_kernel_is_busy(page, lab, figure):
    sign, busy = figure.get_by_text("Waiting for the kernel"), lab["folder"] / "busy"
    kernel = "jupyterapp.shell.currentWidget.sessionContext.session.kernel"
    for button, then in (("identity", "Shortcut: identity"), ("Clear my runs", "Cleared.")):
        expect(sign).to_be_hidden(timeout=30_000)
        busy.touch()
        page.evaluate(f"code => void {kernel}.requestExecute({{code}})", BUSY)
        figure.get_by_role("button", name=button).click()
        expect(sign).to_be_visible(timeout=30_000)
        expect(figure).not_to_contain_text(then)
        busy.unlink()
        expect(figure).to_contain_text(then, timeout=30_000)
    expect(sign).to_be_hidden(timeout=30_000)


def run_the_live_cell_again(page):
    cell = page.locator(".jp-CodeCell", has_text="quick")
    outputs, notes = cell.locator(".jp-OutputArea"), cell.get_by_text("Stored earlier")
    expect(outputs).to_contain_text("training 1 networks: 100%")
    expect(notes).to_have_text([re.compile("not trained again: 1 of 2 runs")])  # the first's
    cell.locator(".cm-content").click()
    command(page, "notebook:run-cell")
    expect(notes).to_have_text([re.compile("1 of 1 run,"), re.compile("2 of 2")], timeout=30_000)
    expect(outputs).not_to_contain_text("training")


def save_and_reopen_without_the_kernel(page, lab):
    command(page, "docmanager:save")
    wait_until(lambda: b"Stored earlier" in (lab["folder"] / "train.ipynb").read_bytes())
    page.wait_for_function("!jupyterapp.shell.currentWidget.context.model.dirty")
    page.goto("about:blank")
    end_sessions(page, lab)
    page.add_init_script(QUIET)
    open_notebook(page, lab, "train")
    expect(page.get_by_text("To draw this figure, choose Run")).to_be_visible(timeout=60_000)
    expect(page.get_by_text("model not found")).to_have_count(0)
