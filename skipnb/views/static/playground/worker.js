// Trains away from the page's thread. The first message brings the runs; each one says how far to go.

/** @type {Racer[]} */
let racers = [];
/** @type {Order} */
let order;
let stepsTaken = 0, working = false, ordersSeen = 0;

/** Lets messages in. A timer would be slowed down in a hidden tab. */
function breathe() {
  const { port1, port2 } = new MessageChannel();
  return new Promise((resume) => {
    port1.onmessage = () => resume(port1.close());
    port2.postMessage(null);
  });
}

async function work() {
  working = true;
  let nextReport = 0, reported = "";
  const now = () => `${stepsTaken} ${ordersSeen}`;
  while (reported !== now() || stepsTaken < order.until) {
    if (stepsTaken >= order.until || performance.now() >= nextReport) {
      const start = performance.now();
      postMessage({ step: stepsTaken, racers: racers.map((racer) => racer.standing(order)) });
      reported = now();
      nextReport = performance.now() + Math.max(60, 2 * (performance.now() - start)); // a third of the time, at most
    }
    if (stepsTaken < order.until) {
      for (const racer of racers) racer.step();
      stepsTaken++;
    }
    await breathe();
  }
  working = false;
}

/** @param {MessageEvent<Order & {runs?: Settings[], examples: Examples}>} message */
onmessage = ({ data }) => {
  racers = data.runs?.map((settings) => new Racer(settings, data.examples)) ?? racers;
  order = data;
  ordersSeen++;
  if (!working) work().catch(reportError);
};
