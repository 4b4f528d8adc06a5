// The tasks' examples, which both the page and its worker read.

const SCORED = 512; // examples, except that a photograph is scored whole
const GRID = 48; // pixels a side of a picture of the plane
const DIGITS_SHOWN = 20;

/** @param {Examples} examples @param {number[]} chosen @returns {Examples} */
function subset(examples, chosen) {
  const { inputs, colours } = examples, size = colours ? 3 : 1;
  const x = new Float32Array(chosen.length * inputs), y = new Uint8Array(chosen.length * size);
  chosen.forEach((index, n) => {
    x.set(examples.x.subarray(index * inputs, (index + 1) * inputs), n * inputs);
    y.set(examples.y.subarray(index * size, (index + 1) * size), n * size);
  });
  return { ...examples, x, y, count: chosen.length };
}

/** So many examples, at even intervals. @param {Examples} examples @param {number} count */
function spaced(examples, count) {
  const length = Math.min(count, examples.count);
  return subset(examples, Array.from({ length }, (_, n) => Math.floor((n * (examples.count - 1)) / (length - 1))));
}

/** The inputs whose answers are drawn: a few digits, or a grid over the plane. @param {Examples} examples */
function inputsShown({ x, inputs, shift }) {
  if (inputs > 2) return x.slice(0, DIGITS_SHOWN * inputs);
  const along = (/** @type {number} */ index) => shift[0] * ((2 * index) / (GRID - 1) - 1);
  return new Float32Array(2 * GRID * GRID).map((_, i) => along(i % 2 ? Math.floor(i / 2 / GRID) : (i / 2) % GRID));
}
