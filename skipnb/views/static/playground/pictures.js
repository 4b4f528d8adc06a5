// What a network makes of its task. Each painter fills a square canvas of this side.

const SIDE = 480;
const ARMS = [[94, 60, 153], [240, 200, 60]]; // dark and light, so that they differ without colour too

/** @param {number} side @param {(pixel: number) => number[]} colourOf */
function raster(side, colourOf) {
  const image = new ImageData(side, side), canvas = new OffscreenCanvas(side, side);
  for (let pixel = 0; pixel < side * side; pixel++) image.data.set([...colourOf(pixel), 255], 4 * pixel);
  canvas.getContext("2d")?.putImageData(image, 0, 0);
  return canvas;
}

/** @type {Record<TaskName, (pen: CanvasRenderingContext2D, answers: Matrix, examples: Examples) => void>} */
const PAINTERS = {
  spirals(pen, logits, { x, y, shift }) {
    const background = raster(GRID, (pixel) => {
      const lean = Math.tanh((logits[2 * pixel + 1] - logits[2 * pixel]) / 2) || 0;
      return ARMS[Number(lean > 0)].map((channel) => 240 + 0.6 * Math.abs(lean) * (channel - 240));
    });
    pen.drawImage(background, 0, 0, SIDE, SIDE);
    const place = (/** @type {number} */ value) => (SIDE / GRID) * (0.5 + ((GRID - 1) * (value / shift[0] + 1)) / 2);
    y.forEach((label, n) => {
      pen.beginPath();
      pen.arc(place(x[2 * n]), place(x[2 * n + 1]), 5.5, 0, 2 * Math.PI);
      pen.fillStyle = `rgb(${ARMS[label]})`;
      pen.fill();
      pen.stroke();
    });
  },

  photograph(pen, colours, { y, count }) {
    const side = Math.sqrt(count), corner = SIDE / 4;
    pen.drawImage(raster(side, (pixel) => [0, 1, 2].map((c) => 127.5 * (colours[3 * pixel + c] + 1))), 0, 0, SIDE, SIDE);
    pen.fillStyle = "white";
    pen.fillRect(SIDE - corner - 4, SIDE - corner - 4, SIDE, SIDE);
    pen.drawImage(raster(side, (pixel) => [...y.subarray(3 * pixel, 3 * pixel + 3)]), SIDE - corner, SIDE - corner, corner, corner);
  },

  digits(pen, logits, { x, y, scale, shift, outputs }) {
    Object.assign(pen, { fillStyle: "black", font: "bold 34px sans-serif", textAlign: "center" }).fillRect(0, 0, SIDE, SIDE);
    for (let n = 0; n < DIGITS_SHOWN; n++) {
      const left = 96 * (n % 5), top = 120 * Math.floor(n / 5), own = logits.subarray(n * outputs, (n + 1) * outputs);
      pen.drawImage(raster(28, (pixel) => Array(3).fill((x[784 * n + pixel] + shift[pixel]) / scale)), left + 8, top, 80, 80);
      const answer = own.indexOf(Math.max(...own)), right = answer === y[n];
      pen.fillStyle = right ? "#9fd8ff" : "#ff6be0";
      pen.fillText(answer < 0 ? "?" : right ? String(answer) : `${answer} ✗`, left + 48, top + 108);
    }
  },
};

/** One racer's name, picture and score. @param {Element} parent */
function lane(parent) {
  const cell = element("div", "skipnb-race-lane", parent), name = element("div", "skipnb-title", cell);
  const canvas = Object.assign(element("canvas", "", cell), { width: SIDE, height: SIDE, role: "img" });
  const result = element("div", "skipnb-race-score", cell), pen = canvas.getContext("2d");

  /** @param {Settings} run @param {{standing: Standing, examples: Examples}} [now] */
  return ({ shortcut, task }, now) => {
    name.textContent = shortcut === "none" ? "No shortcuts" : `Shortcut: ${shortcut}`;
    cell.style.setProperty("--racer", SOURCES.colours[shortcut]);
    canvas.style.opacity = now && Number.isFinite(now.standing.error) && !now.standing.divergedAt ? "1" : "0.3";
    result.textContent = now ? wordsFor(now.standing, task) : "Starting…";
    canvas.ariaLabel = `${name.textContent}, on the ${task}: ${result.textContent}`;
    if (now && pen) PAINTERS[task](pen, now.standing.answers, now.examples);
  };
}

/** @param {Standing} standing @param {TaskName} task */
function wordsFor({ divergedAt, error, answers, losses }, task) {
  if (divergedAt) return `Diverged at step ${divergedAt}: its numbers overflowed`;
  if (!Number.isFinite(error) || !answers.every(Number.isFinite)) return "Its numbers overflow";
  const exploded = losses[losses.length - 1] > 1e6 ? ": its loss has exploded" : "";
  return `${error > 9.99 ? "Over 999" : Math.round(100 * error)}% ${TASKS[task].error}${exploded}`;
}
