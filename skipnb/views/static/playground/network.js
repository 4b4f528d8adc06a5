// A deep, thin network and its backward pass, written out. race.py is the same network in PyTorch.

/**
 * Park and Miller's generator, as in skipnb/playground.py.
 * @param {number} seed @param {number} stream
 */
function uniform(seed, stream) {
  const modulus = 2 ** 31 - 1;
  let state = (seed * 2654435761 + stream * 1013904223 + 12345) % modulus;
  return () => {
    state = (state * 48271) % modulus;
    return state / modulus;
  };
}

/**
 * c += a b. The strides say where each factor's entries lie, so either may be a transpose.
 * It keeps 2 × 4 sums in registers, so that it reads each number less often.
 * @param {Matrix} c @param {Matrix} a @param {Matrix} b
 * @param {number[]} shape The rows and columns of c, and the length of each sum.
 * @param {number[]} strides Along a's rows and columns, then along b's.
 */
function multiply(c, a, b, [rows, columns, length], [aRow, aStep, bStep, bColumn]) {
  for (let i = 0; i < rows; i += 2) {
    const below = i + 1 < rows ? aRow : 0;
    for (let j = 0; j < columns; j += 4) {
      const room = columns - j;
      const b1 = room > 1 ? bColumn : 0, b2 = room > 2 ? 2 * bColumn : 0, b3 = room > 3 ? 3 * bColumn : 0;
      let s0 = 0, s1 = 0, s2 = 0, s3 = 0, t0 = 0, t1 = 0, t2 = 0, t3 = 0;
      for (let k = 0, p = i * aRow, q = j * bColumn; k < length; k++, p += aStep, q += bStep) {
        const u = a[p], v = a[p + below], w0 = b[q], w1 = b[q + b1], w2 = b[q + b2], w3 = b[q + b3];
        s0 += u * w0; s1 += u * w1; s2 += u * w2; s3 += u * w3;
        t0 += v * w0; t1 += v * w1; t2 += v * w2; t3 += v * w3;
      }
      addFour(c, i * columns + j, room, s0, s1, s2, s3);
      if (below) addFour(c, (i + 1) * columns + j, room, t0, t1, t2, t3);
    }
  }
}

/** @type {(c: Matrix, at: number, room: number, w: number, x: number, y: number, z: number) => void} */
function addFour(c, at, room, w, x, y, z) {
  c[at] += w;
  if (room > 1) c[at + 1] += x;
  if (room > 2) c[at + 2] += y;
  if (room > 3) c[at + 3] += z;
}

class Parameter {
  /** @param {Float32Array} value */
  constructor(value) {
    this.value = value;
    this.gradient = new Float32Array(value.length);
  }
}

class Linear {
  /**
   * @param {number} inputs @param {number} outputs @param {() => number} random
   * @param {number} gain On the variance of Xavier's start. @param {number | null} bias
   */
  constructor(inputs, outputs, random, gain = 1, bias = 0) {
    const spread = Math.sqrt((2 * gain) / (inputs + outputs));
    const normal = () => Math.sqrt(-2 * Math.log(random())) * Math.cos(2 * Math.PI * random());
    this.inputs = inputs;
    this.outputs = outputs;
    this.weight = new Parameter(Float32Array.from({ length: inputs * outputs }, () => spread * normal()));
    this.bias = bias === null ? null : new Parameter(new Float32Array(outputs).fill(bias));
    this.parameters = this.bias ? [this.weight, this.bias] : [this.weight];
  }

  /** @param {Matrix} x */
  forward(x) {
    const { inputs, outputs, bias } = this, count = x.length / inputs;
    const y = new Float32Array(count * outputs);
    if (bias) for (let n = 0; n < count; n++) y.set(bias.value, n * outputs);
    multiply(y, x, this.weight.value, [count, outputs, inputs], [inputs, 1, 1, inputs]);
    return y;
  }

  /**
   * Adds to the parameters' gradients, and to `dx`.
   * @param {Matrix} x @param {Matrix} dy @param {Matrix} [dx]
   */
  backward(x, dy, dx) {
    const { inputs, outputs, weight, bias } = this, count = x.length / inputs;
    multiply(weight.gradient, dy, x, [outputs, inputs, count], [1, outputs, inputs, 1]);
    if (bias) for (let i = 0; i < dy.length; i++) bias.gradient[i % outputs] += dy[i];
    if (dx) multiply(dx, dy, weight.value, [count, inputs, outputs], [outputs, 1, inputs, 1]);
  }
}

/** Each changes its first argument. A slope is found from the output, `f`. */
const ACTIVATIONS = {
  tanh: {
    /** @param {Matrix} z */
    forward(z) {
      for (let i = 0; i < z.length; i++) z[i] = 1 - 2 / (Math.exp(2 * z[i]) + 1); // quicker than Math.tanh
      return z;
    },
    /** @param {Matrix} df @param {Matrix} f */
    backward(df, f) {
      for (let i = 0; i < f.length; i++) df[i] *= 1 - f[i] * f[i];
      return df;
    },
  },
  relu: {
    /** @param {Matrix} z */
    forward(z) {
      for (let i = 0; i < z.length; i++) z[i] = (z[i] + Math.abs(z[i])) / 2; // no branch to mispredict
      return z;
    },
    /** @param {Matrix} df @param {Matrix} f */
    backward(df, f) {
      for (let i = 0; i < f.length; i++) df[i] *= Number(f[i] > 0);
      return df;
    },
  },
};

/** Standardises each example ("layer") or each unit ("batch"). The next layer can learn a scale and shift. */
class Norm {
  /** @param {"layer" | "batch"} kind @param {number} width */
  constructor(kind, width) {
    this.byUnit = kind === "batch";
    this.width = width;
    /** @type {number[][]} The mean and the spread of each group that was last seen. */
    this.statistics = [];
  }

  /** @param {Matrix} x @param {boolean} frozen Whether batch norm keeps its last statistics. */
  forward(x, frozen) {
    const { width, byUnit } = this, count = x.length / width;
    const [groups, start, size, stride] = byUnit ? [width, 1, count, width] : [count, width, width, 1];
    /** @type {(group: number, term: (i: number) => number) => number} */
    const meanOf = (group, term) => {
      let sum = 0;
      for (let k = 0; k < size; k++) sum += term(group * start + k * stride);
      return sum / size;
    };
    if (!(frozen && byUnit)) {
      this.statistics = Array.from({ length: groups }, (_, group) => {
        const mean = meanOf(group, (i) => x[i]);
        return [mean, Math.sqrt(meanOf(group, (i) => (x[i] - mean) ** 2) + 1e-5)];
      });
    }
    const { statistics } = this, z = new Float32Array(x.length);
    statistics.forEach(([mean, spread], group) => {
      for (let k = 0, i = group * start; k < size; k++, i += stride) z[i] = (x[i] - mean) / spread;
    });

    /** @param {Matrix} dz @param {Matrix} dx */
    const backward = (dz, dx) =>
      statistics.forEach(([, spread], group) => {
        const shift = meanOf(group, (i) => dz[i]), stretch = meanOf(group, (i) => dz[i] * z[i]);
        for (let k = 0, i = group * start; k < size; k++, i += stride) {
          dx[i] += (dz[i] - shift - z[i] * stretch) / spread;
        }
      });
    return { z, backward };
  }
}

class Block {
  /** @param {Settings} settings @param {Linear} layer @param {() => number} random */
  constructor({ width, shortcut, bias, scale, norm, activation }, layer, random) {
    this.layer = layer;
    this.activation = ACTIVATIONS[activation];
    this.norm = norm === "none" ? null : new Norm(norm, width);
    this.gate = shortcut === "gated" ? new Linear(width, width, random, 1, bias) : null;
    this.projection = shortcut === "projected" ? new Linear(width, width, random, 1, null) : null;
    this.branchScale = shortcut === "none" ? 1 : scale;
    this.shortcutScale = shortcut === "none" ? 0 : shortcut === "scaled" ? 0.5 : 1;
    this.parameters = [layer, this.gate, this.projection].flatMap((part) => part?.parameters ?? []);
  }

  /** @param {Matrix} x @param {boolean} frozen */
  forward(x, frozen) {
    const { layer, activation, gate, projection, branchScale, shortcutScale } = this, size = x.length;
    const normed = this.norm?.forward(x, frozen), z = normed?.z ?? x;
    const f = activation.forward(layer.forward(z));
    const carried = projection?.forward(x) ?? x, t = gate?.forward(x), y = new Float32Array(size);
    if (t) {
      for (let i = 0; i < size; i++) t[i] = 1 / (1 + Math.exp(-t[i]));
      for (let i = 0; i < size; i++) y[i] = t[i] * f[i] + (1 - t[i]) * x[i];
    } else {
      for (let i = 0; i < size; i++) y[i] = branchScale * f[i] + shortcutScale * carried[i];
    }

    /** @param {Matrix} dy */
    function backward(dy) {
      const dx = new Float32Array(size), df = new Float32Array(size);
      // First the shortcut's share of the gradient…
      if (gate && t) {
        const dt = new Float32Array(size);
        for (let i = 0; i < size; i++) {
          dx[i] = (1 - t[i]) * dy[i];
          df[i] = t[i] * dy[i];
          dt[i] = (f[i] - x[i]) * t[i] * (1 - t[i]) * dy[i];
        }
        gate.backward(x, dt, dx);
      } else {
        for (let i = 0; i < size; i++) df[i] = branchScale * dy[i];
        if (projection) projection.backward(x, dy, dx);
        else for (let i = 0; i < size; i++) dx[i] = shortcutScale * dy[i];
      }
      // …and then the branch's is added to it.
      const dz = normed ? new Float32Array(size) : dx;
      layer.backward(z, activation.backward(df, f), dz);
      normed?.backward(dz, dx);
      return dx;
    }
    return { y, t, backward };
  }
}

/** The stem is layer 1, and the blocks are layers 2 to `depth`. */
class Network {
  /** @param {Settings} settings @param {number} inputs @param {number} outputs */
  constructor(settings, inputs, outputs) {
    const { depth, width, seed, activation } = settings, gain = activation === "relu" ? 2 : 1;
    const shared = uniform(seed, 0), own = uniform(seed, 1); // so that every shortcut gets the same layers
    this.activation = ACTIVATIONS[activation];
    this.stem = new Linear(inputs, width, shared, gain);
    this.blocks = Array.from({ length: depth - 1 }, () => new Block(settings, new Linear(width, width, shared, gain), own));
    this.head = new Linear(width, outputs, shared);
    this.parameters = [this.stem, ...this.blocks, this.head].flatMap((part) => part.parameters);
  }

  /**
   * The outputs alone, without the memory that a backward pass needs.
   * @param {Matrix} x @param {View} view @param {boolean} frozen
   */
  answer(x, { layer, deleted }, frozen) {
    let stream = this.activation.forward(this.stem.forward(x));
    this.blocks.slice(0, layer - 1).forEach((block, index) => {
      if (!deleted.includes(index + 2)) stream = block.forward(stream, frozen).y;
    });
    return this.head.forward(stream);
  }

  /** @param {Matrix} x @param {number[]} deleted */
  forward(x, deleted = []) {
    const streams = [this.activation.forward(this.stem.forward(x))];
    const passes = this.blocks.map((block, index) => {
      const pass = deleted.includes(index + 2) ? null : block.forward(streams[index], false);
      streams.push(pass?.y ?? streams[index]);
      return pass;
    });
    const last = streams[passes.length];

    /** Sets the parameters' gradients, and gives that of every stream. @param {Matrix} dOutputs */
    const backward = (dOutputs) => {
      for (const parameter of this.parameters) parameter.gradient.fill(0);
      /** @type {Matrix[]} */
      const gradients = [new Float32Array(last.length)];
      this.head.backward(last, dOutputs, gradients[0]);
      for (const pass of passes.toReversed()) gradients.unshift(pass?.backward(gradients[0]) ?? gradients[0]);
      this.stem.backward(x, this.activation.backward(gradients[0].slice(), streams[0]));
      return gradients;
    };
    return { outputs: this.head.forward(last), streams, gates: passes.map((pass) => pass?.t), backward };
  }
}
