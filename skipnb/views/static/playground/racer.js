// One network in training: its loss, its optimiser and its measurements.

/**
 * Cross-entropy for classes; for colours, the mean squared error, and as the error its share of their variance.
 * @param {Matrix} outputs @param {Examples} examples
 */
function score(outputs, { y, count, outputs: size, colours }) {
  const gradient = new Float32Array(outputs.length);
  let loss = 0, error = 0;
  if (colours) {
    const means = [0, 0, 0];
    y.forEach((value, i) => { means[i % 3] += value / count; });
    y.forEach((value, i) => {
      const miss = outputs[i] - (value / 127.5 - 1);
      loss += miss ** 2 / y.length;
      error += ((value - means[i % 3]) / 127.5) ** 2 / y.length;
      gradient[i] = (2 * miss) / y.length;
    });
    return { loss, error: loss / error, gradient };
  }
  y.forEach((label, n) => {
    const logits = outputs.subarray(n * size, (n + 1) * size), top = Math.max(...logits);
    const total = logits.reduce((sum, logit) => sum + Math.exp(logit - top), 0);
    loss += (Math.log(total) + top - logits[label]) / count;
    error += Number(logits.indexOf(top) !== label) / count;
    logits.forEach((logit, k) => { gradient[n * size + k] = (Math.exp(logit - top) / total - Number(k === label)) / count; });
  });
  return { loss, error, gradient };
}

/** @type {Record<Settings["optimiser"], (parameter: Parameter) => (rate: number, step: number) => void>} */
const OPTIMISERS = {
  sgd({ value, gradient }) {
    const velocity = new Float32Array(value.length);
    return (rate) => {
      for (let i = 0; i < value.length; i++) {
        velocity[i] = 0.9 * velocity[i] + gradient[i];
        value[i] -= rate * velocity[i];
      }
    };
  },
  adam({ value, gradient }) {
    const mean = new Float32Array(value.length), square = new Float32Array(value.length);
    return (rate, step) => {
      const first = rate / (1 - 0.9 ** step), second = 1 / (1 - 0.999 ** step);
      for (let i = 0; i < value.length; i++) {
        mean[i] = 0.9 * mean[i] + 0.1 * gradient[i];
        square[i] = 0.999 * square[i] + 0.001 * gradient[i] * gradient[i];
        value[i] -= (first * mean[i]) / (Math.sqrt(second * square[i]) + 1e-8);
      }
    };
  },
};

/** @param {Examples} examples @param {Settings} settings @returns {Generator<Examples, never>} */
function* batches(examples, { seed, batch }) {
  const random = uniform(seed, 2);
  while (true) {
    const keys = Array.from({ length: examples.count }, random);
    const order = [...keys.keys()].sort((a, b) => keys[a] - keys[b]);
    for (let at = 0; at < order.length; at += batch) yield subset(examples, order.slice(at, at + batch));
  }
}

class Racer {
  /** @param {Settings} settings @param {Examples} examples */
  constructor(settings, examples) {
    this.settings = settings;
    this.network = new Network(settings, examples.inputs, examples.outputs);
    this.updates = this.network.parameters.map(OPTIMISERS[settings.optimiser]);
    this.batches = batches(examples, settings);
    this.probe = spaced(examples, 64);
    this.scored = examples.colours ? examples : spaced(examples, SCORED);
    this.shown = examples.colours ? null : inputsShown(examples);
    /** @type {number[]} */
    this.losses = [];
    /** @type {number | null} */
    this.divergedAt = null;
  }

  step() {
    if (this.divergedAt !== null) return;
    const batch = this.batches.next().value, pass = this.network.forward(batch.x);
    const { loss, gradient } = score(pass.outputs, batch);
    if (!Number.isFinite(Math.fround(loss))) {
      this.divergedAt = this.losses.length + 1;
      return;
    }
    pass.backward(gradient);
    const step = this.losses.push(loss), done = (step - 0.5) / this.settings.steps;
    const rate = this.settings.rate * Math.min(done / 0.25, (1 - done) / 0.75);
    for (const update of this.updates) update(rate, step);
  }

  /** @param {View} view @returns {Standing} */
  standing(view) {
    const { network, probe, scored, shown, losses, divergedAt } = this;
    const { outputs, streams, gates, backward } = network.forward(probe.x, view.deleted);
    const length = (/** @type {Matrix} */ values) => Math.sqrt(values.reduce((sum, value) => sum + value * value, 0));
    const answers = network.answer(scored.x, view, false); // batch norm then keeps these examples' statistics
    return {
      losses,
      divergedAt,
      error: score(answers, scored).error,
      signal: streams.map((stream) => length(stream) / Math.sqrt(stream.length)),
      gradient: backward(score(outputs, probe).gradient).map(length),
      opening: [NaN, ...gates.map((t) => (t ? t.reduce((sum, value) => sum + value) / t.length : NaN))],
      answers: shown ? network.answer(shown, view, true) : answers,
    };
  }
}
