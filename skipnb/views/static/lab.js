// The browser's half of views/canvas.py. It is joined to element.js, panels.js and export.js.

const named = (model, reference) => model.widget_manager.get_model(reference.replace("IPY_MODEL_", ""));

async function loadPlotly(model) {
  const script = await named(model, model.get("plotly"));
  const module = { exports: {} };
  globalThis.PlotlyConfig ??= { MathJaxConfig: "local" }; // leave Lab's MathJax alone
  new Function("module", "exports", "define", script.get("source"))(module, module.exports);
  return module.exports;
}

// ipywidgets shows a control's label and value, but does not tie them to it for a screen reader.
function nameControls(figure) {
  for (const control of figure.querySelectorAll(".widget-slider, .widget-toggle-buttons")) {
    const handle = control.querySelector(".noUi-handle");
    (handle ?? control).ariaLabel = control.querySelector(".widget-label").textContent;
    if (handle) handle.ariaValueText = control.querySelector(".widget-readout").textContent;
    else control.role = "group";
    for (const toggle of control.querySelectorAll("button")) {
      toggle.ariaPressed = toggle.classList.contains("mod-active");
    }
  }
}

// A busy kernel hears of a control only when its cells are done. It takes messages in order, so once
// it has answered one that was sent after the control's own, the panels agree with the controls.
async function showWaiting(model, el) {
  const sign = element("div", "skipnb-sign", el);
  sign.role = "status";
  function update() {
    const waiting = model.get("asked") > model.get("answered");
    el.classList.toggle("skipnb-waiting", waiting);
    const gone = el.closest(".jupyter-widgets-disconnected");
    sign.textContent = !waiting ? "" : gone ? "The kernel has stopped. Run the cells again." : "Waiting for the kernel…";
  }
  function ask() {
    model.set("asked", model.get("asked") + 1);
    model.save_changes();
  }
  const soon = () => setTimeout(ask);
  model.on("change:asked", update);
  model.on("change:answered", update);
  for (const reference of model.get("controls")) (await named(model, reference)).on("change:index", soon);
  return (event) => event.target.closest("button.widget-button") && soon();
}

export default {
  async render({ model, el }) {
    globalThis.skipnbPlotly ??= loadPlotly(model);
    const pressed = await showWaiting(model, el);
    const show = panelGrid(await globalThis.skipnbPlotly, el);
    element("div", "skipnb-caption", el, model.get("caption"));
    const figure = () => el.closest(".skipnb-figure");
    const name = () => figure() && nameControls(figure());
    // First called once the widget is on the page.
    new ResizeObserver(() => (name(), figure()?.addEventListener("click", pressed))).observe(el);
    model.on("change:panels", () => (show(model.get("panels")), name()));
    show(model.get("panels"));
  },
};
