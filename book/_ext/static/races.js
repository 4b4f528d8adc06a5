// Starts the playground on the site, and gives an explorer its Train button.

async function sitePacket(task) {
  await load(`examples/${task}.js`);
  return globalThis.skipnbPackets[task];
}

for (const root of document.querySelectorAll(".skipnb-race")) {
  startRace(root, { packet: sitePacket, link: new URL("../book/playground.html", STATIC).href, compact: "compact" in root.dataset });
}

/** Returns a function that adds the reader's runs to a list of panels, in its first plot. */
function trainButtons(parent, colours, orderNow, redraw) {
  const bar = element("div", "skipnb-train", parent), runs = [];
  let training, started = 0;
  const train = button("Train", bar, start), stop = button("Stop", bar, () => end("stopped"));
  const clear = button("Clear my runs", bar, () => ((runs.length = 0), (status.textContent = "Cleared."), redraw()));
  const status = Object.assign(element("span", "", bar), { role: "status" });
  const busy = (now) => ((train.disabled = clear.disabled = now), (stop.disabled = !now));
  busy(false);

  function end(how) {
    training.stop();
    status.textContent = `Run ${started} ${how}.`;
    busy(false);
  }

  function start() {
    const { label, epochs, ...settings } = orderNow(), run = { number: ++started, label, curve: [] }, length = settings.steps / epochs;
    runs.push(run);
    busy(true);
    status.textContent = `Run ${started}: starting`;
    const order = { layer: 1, deleted: [], until: settings.steps };
    training = startTraining([{ ...settings, seed: started }], order, sitePacket, ({ step, racers: [{ losses, divergedAt }] }) => {
      const mean = (_, epoch) => losses.slice(epoch * length, (epoch + 1) * length).reduce((sum, loss) => sum + loss) / length;
      const curve = Array.from({ length: losses.length / length }, mean);
      if (curve.length > run.curve.length) (run.curve = curve), redraw();
      status.textContent = `Run ${started}: epoch ${curve.length + 1} of ${epochs}, step ${step}`;
      if (divergedAt) end("diverged: the loss stopped being finite");
      else if (step === settings.steps) end("finished");
    }, (reason) => end(`failed: ${reason}`));
  }

  return (panels) => {
    const first = panels.findIndex((text) => "plot" in JSON.parse(text)), panel = JSON.parse(panels[first]);
    for (const { number, label, curve } of runs.filter((run) => run.curve.length)) {
      const color = colours[(number - 1) % colours.length], badge = (number - 1) % curve.length;
      panel.plot.data.push({
        x: curve.map((_, i) => i + 1), y: curve, name: `${number}: ${label}`, showlegend: true, legendrank: 1000 - number,
        mode: "lines+markers+text", line: { color, width: number === started ? 4 : 1.2 }, textfont: { color: "white" },
        marker: { color, opacity: 1, size: curve.map((_, i) => (i === badge ? 17 : 0)) }, text: curve.map((_, i) => (i === badge ? number : "")),
      });
    }
    return panels.with(first, JSON.stringify(panel));
  };
}
