// The page's handle on a worker.

/** @type {Partial<Record<TaskName, Promise<Examples>>>} */
const UNPACKED = {};
const WORKER = URL.createObjectURL(new Blob([SOURCES.worker], { type: "text/javascript" }));

/** @param {Packet} packet @returns {Promise<Examples>} */
async function unpack(packet) {
  const bytes = async (/** @type {string} */ text) => new Uint8Array(await inflate(text).arrayBuffer());
  const { scale, shift } = packet, inputs = shift.length, stored = await bytes(packet.x);
  const x = new Float32Array(stored).map((value, i) => value * scale - shift[i % inputs]);
  return { ...packet, x, y: await bytes(packet.y), inputs, count: x.length / inputs };
}

/**
 * Starts to train. A slow step cannot delay `stop`, which ends the worker.
 * @param {Settings[]} runs @param {Order} order @param {Host["packet"]} packet
 * @param {(progress: Progress, examples: Examples) => void} report @param {(reason: string) => void} fail
 */
function startTraining(runs, order, packet, report, fail) {
  const worker = new Worker(WORKER), { task } = runs[0];
  let stopped = false;
  UNPACKED[task] ??= packet(task).then(unpack);
  const ready = UNPACKED[task].then((examples) => {
    worker.onmessage = ({ data }) => stopped || report(data, examples);
    worker.onerror = ({ message }) => fail(message);
    worker.postMessage({ ...order, runs, examples });
  }, () => {
    delete UNPACKED[task];
    stopped = true;
    fail(`the ${task} could not be loaded`);
  });
  return {
    /** @param {Order} next */
    send: (next) => ready.then(() => stopped || worker.postMessage(next)),
    stop() {
      stopped = true;
      worker.terminate();
    },
  };
}
