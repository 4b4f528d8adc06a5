// Small line plots that are redrawn many times a second, and the strip of layers.

const RAISED = Object.fromEntries([..."-0123456789"].map((digit, i) => [digit, "⁻⁰¹²³⁴⁵⁶⁷⁸⁹"[i]]));

/** @param {number} power */
const powerOfTen = (power) => (Math.abs(power) < 3 ? String(10 ** power).slice(0, 4) : `10${[...String(power)].map((c) => RAISED[c]).join("")}`);

/** Whole powers of ten around the values, within what can be read. @param {number[]} values */
function decades(values) {
  const powers = values.filter((value) => value > 0 && value < Infinity).map(Math.log10);
  const low = Math.max(-20, Math.floor(Math.min(-1, ...powers))), high = Math.min(36, Math.ceil(Math.max(0, ...powers)));
  const stride = Math.ceil((high - low) / 4), first = Math.floor(low / stride);
  return Array.from({ length: Math.ceil(high / stride) - first + 1 }, (_, i) => (first + i) * stride);
}

/**
 * @param {Element} parent @param {string} title @param {string} across The horizontal axis's name.
 * @param {boolean} shares Whether the values lie from 0 to 1. Otherwise the axis is logarithmic.
 */
function linePlot(parent, title, across, shares = false) {
  const cell = element("div", "skipnb-race-plot", parent);
  element("div", "skipnb-title", cell, title);
  const svg = shape("svg", { role: "img", "aria-label": `${title}, by ${across.toLowerCase()}` }, cell);

  /** @param {{values: number[], colour: string, dashed: boolean}[]} lines @param {number} last The last position. */
  return (lines, last, note = "") => {
    const right = svg.clientWidth - 12, bottom = svg.clientHeight - 20, left = 42, top = 10;
    const ticks = shares ? [0, 0.5, 1] : decades(lines.flatMap((line) => line.values));
    const [low, high] = [ticks[0], ticks[ticks.length - 1]];
    const y = (/** @type {number} */ v) => bottom - ((Math.min(high, Math.max(low, v)) - low) / (high - low)) * (bottom - top);
    const x = (/** @type {number} */ index) => left + (index / Math.max(1, last - 1)) * (right - left);
    svg.replaceChildren();
    const crowded = (bottom - top) / (ticks.length - 1) < 14;
    for (const tick of crowded ? [low, high] : ticks) {
      shape("path", { d: `M${left} ${y(tick)}H${right}`, stroke: "#8885" }, svg);
      shape("text", { x: left - 5, y: y(tick) + 4, "text-anchor": "end" }, svg, shares ? String(tick) : powerOfTen(tick));
    }
    for (const [at, anchor, text] of [[left, "start", "1"], [(left + right) / 2, "middle", across], [right, "end", String(last)]]) {
      shape("text", { x: at, y: bottom + 16, "text-anchor": anchor }, svg, String(text));
    }
    shape("text", { x: (left + right) / 2, y: y(0.7), "text-anchor": "middle" }, svg, note);
    const vanished = !shares && lines.some(({ values }) => values.some((value) => value < 10 ** low));
    if (vanished) shape("text", { x: right, y: bottom - 6, "text-anchor": "end" }, svg, "↓ zero, or off the scale");
    for (const { values, colour, dashed } of lines) {
      const points = values.flatMap((v, i) => (Number.isNaN(v) ? [] : `${x(i).toFixed(1)} ${y(shares ? v : Math.log10(v)).toFixed(1)}`));
      const style = { fill: "none", stroke: colour, "stroke-width": 2, "stroke-linecap": "round", "stroke-dasharray": dashed ? "4 4" : "none" };
      if (points.length) shape("path", { d: `M${points[0]}L${points.join("L")}`, class: "skipnb-race-line", ...style }, svg);
    }
  };
}

/** A running mean, since one batch's loss is noisy. @param {number[]} losses */
function smoothed(losses) {
  return losses.map((_, i) => losses.slice(Math.max(0, i - 19), i + 1).reduce((sum, loss, _i, all) => sum + loss / all.length, 0));
}

/** A bar for each layer. The keyboard does the same through a button. @param {Element} parent @param {(layer: number) => void} toggle */
function layerStrip(parent, toggle) {
  const strip = element("div", "skipnb-race-strip", parent);
  strip.ariaHidden = "true";
  /** @param {number} depth @param {View} view @param {string} colour */
  return (depth, { layer, deleted }, colour) => {
    strip.style.color = colour;
    while (strip.children.length > depth) strip.lastChild?.remove();
    for (let number = strip.children.length + 1; number <= depth; number++) {
      const bar = element("span", "", strip);
      bar.title = number > 1 ? `Layer ${number}` : "Layer 1 reads the input, and cannot be deleted";
      if (number > 1) bar.addEventListener("click", () => toggle(number));
    }
    [...strip.children].forEach((bar, index) => {
      bar.classList.toggle("deleted", deleted.includes(index + 1));
      bar.classList.toggle("unread", index >= layer);
    });
  };
}
