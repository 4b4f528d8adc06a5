"""The browser's trainer against PyTorch, and the playground as a reader meets it."""

import json
import re

import pytest
import torch
from playwright.sync_api import expect
from torch.nn.functional import cross_entropy
from torch.nn.utils import parameters_to_vector

from skipnb import datasets
from skipnb.experiments import tour
from skipnb.models.mlp import SHORTCUTS
from skipnb.views import race
from skipnb.views.canvas import static_text

on_the_site = pytest.mark.xdist_group("site")
FIRST_STEPS = """async ([settings, packet, steps]) => {
    const examples = await unpack(packet), racer = new Racer(settings, examples);
    const all = (part) => racer.network.parameters.map((parameter) => [...parameter[part]]);
    const start = all("value"), outputs = [...racer.network.forward(racer.probe.x).outputs];
    const standing = racer.standing({ layer: settings.depth, deleted: [] });
    const gradients = all("gradient"), order = batches(examples, settings);
    const seen = [...order.take(steps)].map(({ x, y }) => [[...x], [...y]]);
    for (let step = 0; step < steps; step++) racer.step();
    const after = [...racer.network.forward(racer.probe.x).outputs];
    const end = all("value");
    return JSON.stringify({ start, outputs, gradients, seen, after, end, ...standing });
}"""


@pytest.fixture(scope="module")
def engine(browser):
    """The worker's code in a page of its own, where a test can call it."""
    page = browser.new_page()
    worker = static_text("playground/network.js", "playground/racer.js")
    page.add_script_tag(content=f"{static_text('element.js')}\n{race.script()}\n{worker}")
    yield page
    page.close()


def first_steps(engine, settings, steps):
    return json.loads(
        engine.evaluate(FIRST_STEPS, [settings, race.packet(settings["task"]), steps])
    )


def assert_close(browsers, torchs, tolerance=1e-4):
    expected = torchs.detach().flatten()
    scale = expected.abs().max().item()
    torch.testing.assert_close(torch.tensor(browsers), expected, rtol=0, atol=tolerance * scale)


def joined(parameters):
    return [value for values in parameters for value in values]


@pytest.mark.parametrize("shortcut", SHORTCUTS)
@pytest.mark.parametrize(
    "choices",
    [
        {"task": "spirals", "width": "2", "scale": "root"},
        {"task": "photograph", "norm": "layer", "activation": "relu", "scale": "0.5"},
        {"task": "digits", "norm": "batch", "width": "8", "seed": "3"},
    ],
    ids=lambda choices: choices["task"],
)
def test_copy_as_python_gives_the_same_outputs_gradients_and_steps(engine, shortcut, choices):
    choices = choices | {"shortcut": shortcut, "depth": "6", "bias": "-1", "rate": "0.1"}
    both = "c => [asPython({ ...STARTS, ...c }), runsOf({ ...STARTS, ...c })[1]]"
    source, settings = engine.evaluate(both, choices)
    exec(source, script := {"__name__": "copied"})
    got, network = first_steps(engine, settings, 12), script["Network"](shortcut)
    probe = torch.arange(64) * (len(script["x"]) - 1) // 63
    x, y = script["x"][probe], script["y"][probe]

    streams = []
    for block in network.body:
        block.register_forward_hook(lambda *seen: streams.append(seen[-1]))
    outputs = network(x)
    loss = script["loss_of"](outputs, y)
    gradients = torch.autograd.grad(loss, [*network.parameters(), *streams])
    assert_close(got["outputs"], outputs)
    assert_close(joined(got["gradients"]), parameters_to_vector(gradients[:-5]))
    assert_close(got["signal"][1:], torch.stack(streams).square().mean((1, 2)).sqrt())
    assert_close(got["gradient"][1:], torch.stack(gradients[-5:]).norm(dim=(1, 2)))
    assert_close(got["losses"], torch.tensor([*script["train"](network, 12)]))
    assert_close(got["after"], network(x), 1e-3)
    assert not torch.allclose(network(x), outputs, atol=1e-2)


@pytest.mark.parametrize("shortcut", SHORTCUTS)
def test_the_sites_train_button_trains_the_tours_network(engine, shortcut):
    config, settings = tour.playground(5, shortcut), tour.in_browser(5, shortcut)
    got = first_steps(engine, settings | {"seed": 1}, 4)
    network, recipe = config.build(), config.recipe
    for own, values in zip(network.parameters(), got["start"], strict=True):
        start = torch.tensor(values, dtype=own.dtype).view_as(own)
        assert_close([start.mean() + start.std()], own.mean() + own.std(), 0.15)
        own.data = start
    before = parameters_to_vector(network.parameters())
    optimiser = torch.optim.SGD(network.parameters(), 0, recipe.momentum, 0, recipe.weight_decay)
    digits = datasets.load(config.data)
    for step, (x, y) in enumerate(got["seen"]):
        x = torch.tensor(x).view(recipe.batch_size, -1)
        assert (digits.train_x - x[0]).abs().amax(1).min() < 1e-5
        optimiser.param_groups[0]["lr"] = recipe.rate(step, recipe.length(len(digits.train_y))[1])
        optimiser.zero_grad()
        cross_entropy(network(x), torch.tensor(y)).backward()
        optimiser.step()
    moved = parameters_to_vector(network.parameters()) - before
    assert_close((torch.tensor(joined(got["end"])) - before).tolist(), moved, 1e-2)


@pytest.mark.parametrize(
    ("lesson", "changes", "racer", "learns"),
    [
        ("Shallow", {}, 0, True),
        ("Half a shortcut", {}, 1, False),
        ("Explosion", {}, 1, False),
        ("Explosion", {"norm": "layer"}, 1, True),
        ("Paint", {}, 1, True),
    ],
)
def test_a_lesson_shows_what_it_says(engine, lesson, changes, racer, learns):
    run = """async ([name, changes, index, packets]) => {
        const { choices } = PRESETS.find((preset) => preset.name === name);
        const run = runsOf({ ...STARTS, ...choices, ...changes })[index];
        const racer = new Racer(run, await unpack(packets[run.task]));
        for (let step = 0; step < run.steps; step++) racer.step();
        return racer.standing({ layer: run.depth, deleted: [] }).error;
    }"""
    packets = {task: race.packet(task) for task in ("spirals", "photograph")}
    error = engine.evaluate(run, [lesson, changes, racer, packets])
    assert error < 0.2 if learns else error > 0.3


def finish(page):
    """The two scores at the end of the race, as percentages."""
    expect(page.get_by_role("button", name="Again")).to_be_visible(timeout=120_000)
    return scores(page)


def scores(page):
    return [
        int(text.split("%")[0]) for text in page.locator(".skipnb-race-score").all_inner_texts()
    ]


def pictures(page):
    return page.locator(".skipnb-race canvas").evaluate_all("all => all.map(c => c.toDataURL())")


def copied(page, label):
    page.get_by_role("button", name=label).click()
    return page.get_by_label("The copied text").input_value()


@on_the_site
def test_a_visitor_sees_degradation_cures_it_breaks_the_cure_and_sends_the_link(page, site):
    page.goto((site / "book" / "welcome.html").as_uri())
    plain, residual = finish(page)
    assert plain > 30 and residual < 5
    page.get_by_role("button", name="gated").click()
    assert finish(page)[1] < 5
    page.get_by_label("Gate bias").fill("8")
    link = copied(page, "Copy link")
    page.goto(link)
    expect(page.get_by_role("button", name="Open gates")).to_have_attribute("aria-pressed", "true")
    assert finish(page)[1] > 30


@on_the_site
def test_a_link_holds_the_step_the_deleted_layers_and_the_layer_that_answers(page, site):
    page.goto((site / "book" / "playground.html").as_uri() + "?depth=4&task=photograph&step=300")
    expect(page.get_by_text("Step 300 of 1500")).to_be_visible(timeout=60_000)
    page.get_by_role("button", name="Step", exact=True).click()
    expect(page.get_by_text("Step 301 of 1500")).to_be_visible()

    def changes_both_pictures(action):
        before = pictures(page)
        action()
        different = "old => [...document.querySelectorAll('.skipnb-race canvas')].every((c, i) => c.toDataURL() !== old[i])"  # noqa: E501
        page.wait_for_function(different, arg=before)

    whole = pictures(page), scores(page)
    changes_both_pictures(page.get_by_title("Layer 2", exact=True).click)
    assert all(after > before for after, before in zip(scores(page), whole[1], strict=True))
    changes_both_pictures(lambda: page.get_by_label("Answer from layer").fill("2"))
    shown, link = pictures(page), copied(page, "Copy link")
    assert link == page.url

    page.goto("about:blank")
    page.goto(link)
    expect(page.get_by_text("Step 301 of 1500")).to_be_visible(timeout=60_000)
    assert pictures(page) == shown
    changes_both_pictures(page.get_by_role("button", name="Restore all").click)
    changes_both_pictures(lambda: page.get_by_label("Answer from layer").fill("3"))
    assert pictures(page) == whole[0]


@on_the_site
def test_divergence_a_damaged_link_and_the_largest_network_leave_the_page_working(page, site):
    address = (site / "book" / "playground.html").as_uri()
    page.goto(f"{address}?shortcut=projected&activation=relu&depth=128&width=8&rate=1")
    page.locator(".skipnb-race-score", has_text="its loss has exploded").wait_for()
    page.get_by_label("Width").fill("4")
    page.locator(".skipnb-race-score", has_text=re.compile(r"^Diverged at step \d+")).wait_for()

    page.goto(f"{address}?depth=1e9&task=<b>&deleted=1.x&width=64&shortcut=gated")
    expect(page.get_by_text("The link's depth, task, deleted made no sense")).to_be_visible()
    page.get_by_label("Depth").fill("13")
    page.get_by_role("button", name="digits").click()
    page.get_by_label("Depth").fill("0")
    page.get_by_label("Width").fill("3")
    assert max(finish(page)) < 20
    page.get_by_role("button", name="Reset").click()
    expect(page.get_by_text("Step 0 of 512")).to_be_visible()
    assert 'task="digits"' in copied(page, "Copy as Python")


@on_the_site
def test_the_tours_train_button_lands_on_the_recorded_curves(page, site):
    page.goto((site / "chapters" / "00-tour.html").as_uri())
    figure = page.locator("#figure-1")
    figure.get_by_role("button", name="Train").click()
    figure.get_by_role("button", name="Stop").click()
    expect(figure).to_contain_text("Run 1 stopped")
    figure.get_by_label("Depth").fill("1")
    figure.get_by_role("button", name="Train").click()
    expect(figure).to_contain_text("Run 2 finished", timeout=120_000)
    lines = figure.locator(".js-plotly-plot").first.evaluate("plot => plot.data")
    curves = {line.get("name"): line["y"] for line in lines}
    assert curves["2: gated (bias −6), 5 layers"] == pytest.approx(curves["gated"], rel=0.25)
