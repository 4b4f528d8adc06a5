// The view inside the two networks: layer by layer, and with layers deleted.

/** @param {Element} parent @param {State} state @param {(view: Partial<View>) => void} look */
function layerPanel(parent, state, look) {
  /** @param {number} layer */
  const toggle = (layer) => look({ deleted: state.deleted.includes(layer) ? state.deleted.filter((n) => n !== layer) : [...state.deleted, layer] });
  element("div", "skipnb-title", parent, "The layers. Click one to delete it from both networks.");
  const drawStrip = layerStrip(parent, toggle), bar = element("div", "skipnb-race-controls", parent);
  const showLayer = slider(bar, "Answer from layer", (position) => look({ layer: position + 1 }));
  const buttons = element("div", "skipnb-race-row", bar);
  const remove = button("", buttons, () => toggle(state.layer)), restore = button("Restore all", buttons, () => look({ deleted: [] }));

  const plots = element("div", "skipnb-race-plots", parent);
  const signal = linePlot(plots, "Signal → (typical size)", "Layer"), gradient = linePlot(plots, "← Gradient (norm)", "Layer");
  const gates = linePlot(plots, "How open the gates are", "Layer", true);
  const numbers = element("details", "skipnb-numbers", parent);
  element("summary", "", numbers, "The numbers");
  const tables = element("div", "", numbers);
  numbers.addEventListener("toggle", () => look({}));

  /** @param {Settings[]} runs @param {Standing[]} racers */
  return (runs, racers) => {
    const { depth, shortcut } = runs[1];
    drawStrip(depth, state, SOURCES.colours[shortcut]);
    showLayer(state.layer - 1, depth, String(state.layer));
    remove.textContent = `${state.deleted.includes(state.layer) ? "Restore" : "Delete"} layer ${state.layer}`;
    remove.disabled = state.layer === 1;
    restore.disabled = !state.deleted.length;
    signal(linesOf(runs, racers.map((racer) => racer.signal)), depth);
    gradient(linesOf(runs, racers.map((racer) => racer.gradient)), depth);
    gates(linesOf(runs, racers.map((racer) => racer.opening)), depth, shortcut === "gated" ? "" : "No gates here");

    tables.replaceChildren();
    if (!numbers.open || !racers.length) return;
    const [plain, other] = racers, layers = plain.signal.map((size, i) => [i + 1, size, other.signal[i], plain.gradient[i], other.gradient[i], other.opening[i]]);
    numberTable("By layer", [["Layer", "Signal, plain", `Signal, ${shortcut}`, "Gradient, plain", `Gradient, ${shortcut}`, "Gate"], ...layers], tables);
    const [first, second] = racers.map((racer) => smoothed(racer.losses));
    const steps = Array.from({ length: Math.max(first.length, second.length) / 50 }, (_, i) => 50 * (i + 1));
    numberTable("Training loss", [["Step", "Plain", shortcut], ...steps.map((step) => [step, first[step - 1], second[step - 1]])], tables);
  };
}

/** The plain network's line is dashed. @param {Settings[]} runs @param {number[][]} curves */
function linesOf(runs, curves) {
  return curves.map((values, i) => ({ values, colour: SOURCES.colours[runs[i].shortcut], dashed: i === 0 }));
}
