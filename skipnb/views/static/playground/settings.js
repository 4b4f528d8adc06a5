// What the reader can set, the lessons, and how both are written into an address.

/** @type {Record<TaskName, {steps: number, batch: number, error: string}>} */
const TASKS = {
  spirals: { steps: 600, batch: 32, error: "of the points wrong" },
  photograph: { steps: 1500, batch: 64, error: "of the error of a blank canvas" },
  digits: { steps: 512, batch: 32, error: "of the digits wrong" },
};

const labelled = (/** @type {(string | number)[]} */ ...values) => values.map((v) => [String(v), String(v).replace("-", "−")]);

/**
 * Each option is its value and its label.
 * @type {Record<string, {label: string, start: string, options: string[][], slider?: boolean, only?: string[]}>}
 */
const CONTROLS = {
  depth: { label: "Depth", start: "64", slider: true, options: labelled(1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128) },
  shortcut: { label: "Shortcut", start: "identity", options: labelled("none", "identity", "scaled", "projected", "gated") },
  bias: { label: "Gate bias", start: "-4", slider: true, only: ["gated"], options: labelled(-10, -8, -6, -5, -4, -3, -2, -1, 0, 2) },
  task: { label: "Task", start: "spirals", options: labelled(...Object.keys(TASKS)) },
  scale: { label: "Branch scale", start: "1", only: ["identity", "scaled", "projected"], options: [...labelled(1, 0.5), ["root", "1/√depth"], ...labelled(0.01)] },
  norm: { label: "Normalisation", start: "none", options: labelled("none", "layer", "batch") },
  activation: { label: "Activation", start: "tanh", options: [["tanh", "tanh"], ["relu", "ReLU"]] },
  width: { label: "Width", start: "16", slider: true, options: labelled(2, 4, 8, 16, 32, 64) },
  rate: { label: "Learning rate", start: "0.01", slider: true, options: labelled(0.0003, 0.001, 0.003, 0.01, 0.03, 0.1, 1) },
  seed: { label: "Seed", start: "0", slider: true, options: labelled(...Array(20).keys()) },
};

/** @typedef {Record<string, string>} Choices */
/** @type {Choices} */
const STARTS = Object.fromEntries(Object.entries(CONTROLS).map(([name, { start }]) => [name, start]));

/** @type {{name: string, choices: Choices, lesson: string, chapter: string}[]} */
const PRESETS = [
  { name: "Shallow", choices: { depth: "6" }, chapter: "00-tour",
    lesson: "At six layers, a plain network needs no help. Now slide the depth up." },
  { name: "Degradation", choices: {}, chapter: "01-degradation",
    lesson: "Each must colour the plane to match the dots. They differ by one addition in each layer. Afterwards, try another shortcut." },
  { name: "Shut gates", choices: { shortcut: "gated" }, chapter: "02-highway",
    lesson: "A gate shuts out a layer's own output, and passes its input on instead. These start nearly shut. Now slide the gate bias up." },
  { name: "Open gates", choices: { shortcut: "gated", bias: "0" }, chapter: "02-highway",
    lesson: "Gates that start half open halve the shortcut in every layer, and after 64 layers nothing is left of it." },
  { name: "Half a shortcut", choices: { shortcut: "scaled" }, chapter: "03-residual-algebra",
    lesson: "Every layer halves its shortcut, so after ten layers only a thousandth of the input is left." },
  { name: "Explosion", choices: { activation: "relu", depth: "128" }, chapter: "07-branch-scale",
    lesson: "Each ReLU branch enlarges the sum, so the loss is enormous from the first step. Turn normalisation on." },
  { name: "Paint", choices: { task: "photograph", depth: "32", scale: "root", rate: "0.03" }, chapter: "08-paths",
    lesson: "Each network learns a pixel's colour from its position. Afterwards, slide “Answer from layer” to see the picture form." },
];

/** What to say of choices that are no preset's. @param {Settings} run */
function lessonOf({ depth, shortcut, bias }) {
  const layers = `${depth} layer${depth > 1 ? "s" : ""}`;
  if (shortcut !== "gated") return { lesson: `Both networks have ${layers}, the same start and the same examples.`, chapter: "" };
  const carry = 1 / (1 + Math.exp(bias)), left = 100 * carry ** (depth - 1);
  const share = left < 0.1 ? "under 0.1" : left.toFixed(left < 10 ? 1 : 0);
  const lesson = `At this bias, each gate starts by passing on about ${(100 * carry).toFixed(1)}% of its input. After ${layers}, ${share}% is left.`;
  return { lesson, chapter: "02-highway" };
}

/** The two runs of a race. @param {Choices} choices @returns {Settings[]} */
function runsOf(choices) {
  const { task, shortcut, norm, activation } = /** @type {Settings} */ (/** @type {unknown} */ (choices));
  const [depth, width, bias, rate, seed] = ["depth", "width", "bias", "rate", "seed"].map((name) => Number(choices[name]));
  const scale = choices.scale === "root" ? depth ** -0.5 : Number(choices.scale), { steps, batch } = TASKS[task];
  /** @type {Settings} */
  const run = { task, depth, width, shortcut, bias, scale, norm, activation, optimiser: "adam", rate, batch, steps, seed };
  return [{ ...run, shortcut: "none" }, run];
}

/** @typedef {View & {choices: Choices, pausedAt: number | null}} State */

/** The state in a query, and the names of the parts that made no sense. @param {URLSearchParams} query */
function readState(query) {
  /** @type {string[]} */
  const refused = [];
  /** @type {(name: string, allowed: (text: string) => boolean) => string | null} */
  const read = (name, allowed) => {
    const text = query.get(name);
    if (text === null || allowed(text)) return text;
    refused.push(name);
    return null;
  };
  const choices = { ...STARTS };
  for (const [name, { options, start }] of Object.entries(CONTROLS)) {
    choices[name] = read(name, (text) => options.some(([value]) => value === text)) ?? start;
  }
  const [{ depth, steps }] = runsOf(choices);
  /** @type {(least: number, most: number) => (text: string) => boolean} */
  const between = (least, most) => (text) => /^\d+$/.test(text) && least <= Number(text) && Number(text) <= most;
  const layer = Number(read("layer", between(1, depth)) ?? depth), step = read("step", between(0, steps));
  const deleted = read("deleted", (text) => text.split(".").every(between(2, depth)))?.split(".").map(Number) ?? [];
  return { state: { choices, layer, deleted, pausedAt: step === null ? null : Number(step) }, refused };
}

/** Writes every choice, so that a link outlives a change of the defaults. @param {State} state @param {URL} url */
function withState({ choices, layer, deleted, pausedAt }, url) {
  const view = { layer: layer < Number(choices.depth) ? layer : "", deleted: deleted.join("."), step: pausedAt ?? "" };
  for (const [name, value] of Object.entries({ ...choices, ...view })) {
    url.searchParams.delete(name);
    if (value !== "") url.searchParams.set(name, String(value));
  }
  return url;
}

/** @param {Choices} choices */
function asPython(choices) {
  const { optimiser: _, ...run } = runsOf(choices)[1];
  const lines = Object.entries(run).map(([name, value]) => `    ${name}=${JSON.stringify(value)},\n`);
  return SOURCES.python.replace(/SimpleNamespace\(\) .*/, `SimpleNamespace(\n${lines.join("")})`);
}
