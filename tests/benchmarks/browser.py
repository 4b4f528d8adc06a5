"""Time the playground's trainer against TensorFlow.js in one Chromium. It needs npm, to fetch that.

Both train a residual network, 64 layers deep and 16 wide, on the spirals: Adam, batches of 32.
"""

import shutil
import statistics
import subprocess
import tempfile
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

from playwright.sync_api import sync_playwright

from skipnb.views import race
from skipnb.views.canvas import static_text

PACKAGES = "@tensorflow/tfjs@4.22.0", "@tensorflow/tfjs-backend-wasm@4.22.0"
MILLISECONDS_A_STEP = """async ([side, packet]) => {
    const settings = runsOf(STARTS)[1], racer = new Racer(settings, await unpack(packet));
    let step = () => racer.step();
    if (side !== "ours") {
        if (!(await tf.setBackend(side))) throw new Error(`no ${side} back end`);
        const { stem, blocks, head } = racer.network, optimiser = tf.train.adam(0.001);
        const ours = [stem, ...blocks.map((block) => block.layer), head];
        const layers = ours.map(({ weight, bias, inputs, outputs }) => ({
            b: tf.variable(tf.tensor(weight.value, [outputs, inputs]).transpose()),
            bias: tf.variable(tf.tensor(bias.value)),
        }));
        const linear = (a, layer) => tf.fused.matMul({ a, ...layer });
        step = () => tf.tidy(() => {
            const { x, y } = racer.batches.next().value, labels = tf.oneHot([...y], 2);
            optimiser.minimize(() => {
                let stream = linear(tf.tensor(x, [y.length, 2]), layers[0]).tanh();
                for (const layer of layers.slice(1, -1)) {
                    stream = stream.add(linear(stream, layer).tanh());
                }
                return tf.losses.softmaxCrossEntropy(labels, linear(stream, layers.at(-1)));
            }, true, layers.flatMap(Object.values)).dataSync();
        });
    }
    for (let n = 0; n < 20; n++) step();
    const start = performance.now();
    for (let n = 0; n < 50; n++) step();
    return (performance.now() - start) / 50;
}"""


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


def main():
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        subprocess.run(["npm", "install", "--silent", "--prefix", folder, *PACKAGES], check=True)
        server = ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=folder))
        threading.Thread(target=server.serve_forever, daemon=True).start()
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(f"http://127.0.0.1:{server.server_port}/node_modules/@tensorflow/")
        page.add_script_tag(url="tfjs/dist/tf.min.js")
        page.add_script_tag(url="tfjs-backend-wasm/dist/tf-backend-wasm.min.js")
        worker = static_text("playground/network.js", "playground/racer.js")
        page.add_script_tag(content=f"{static_text('element.js')}\n{race.script()}\n{worker}")
        times = {"ours": [], "wasm": [], "cpu": []}
        for _ in range(3):
            for side, taken in times.items():
                taken.append(page.evaluate(MILLISECONDS_A_STEP, [side, race.packet("spirals")]))
    medians = {side: statistics.median(taken) for side, taken in times.items()}
    for side, median in medians.items():
        print(f"{side}: {median:.2f} ms a step")
    print(f"{min(medians['wasm'], medians['cpu']) / medians['ours']:.2f}")
