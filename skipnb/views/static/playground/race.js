// The playground: two networks race on the same examples, from the same seed.

/** @param {HTMLElement} root @param {Host} host @returns {() => void} Stops it for good. */
function startRace(root, host) {
  const { state, refused } = readState(new URLSearchParams(host.link ? location.search : ""));
  /** @type {ReturnType<typeof startTraining> | undefined} */
  let training;
  /** @type {{progress: Progress, examples: Examples} | undefined} */
  let latest;
  let runs = runsOf(state.choices), until = host.link ? (state.pausedAt ?? runs[0].steps) : 0, playing = until > 0, touched = false;
  let trouble = refused.length ? `The link's ${refused.join(", ")} made no sense, so the usual setting is used.` : "";

  root.replaceChildren();
  const showPreset = host.compact ? null : buttonRow(root, "Lessons", PRESETS.map(({ name }) => name), (i) => choose({ ...STARTS, ...PRESETS[i].choices }));
  const lesson = element("p", "skipnb-race-lesson", root), stage = element("div", "skipnb-race-stage", root);
  const lanes = [lane(stage), lane(stage)], drawLoss = linePlot(stage, "Training loss", "Step");
  const panel = element("div", "skipnb-race-controls", root), bar = element("div", "skipnb-race-row skipnb-race-buttons", root);
  const names = Object.keys(CONTROLS).slice(0, host.compact ? 3 : undefined);
  const controls = names.map((name) => control(panel, name, (value) => choose({ ...state.choices, [name]: value })));
  const play = button("", bar, () => (finished() ? choose(state.choices) : trainUntil(playing ? 0 : runs[0].steps)));
  const step = button("Step", bar, () => trainUntil(stepsTaken() + 1, false));
  button("Reset", bar, () => choose(state.choices, false));
  const copy = copier(bar, root), { link } = host, address = () => (link ? withState(state, new URL(link, location.href)).href : "");
  if (link) copy.add("Copy link", address);
  if (!host.compact) copy.add("Copy as Python", () => asPython(state.choices));
  const onward = host.compact ? element("a", "", bar, "All the controls") : null, counter = element("span", "skipnb-race-count", bar);
  const drawLayers = host.compact ? null : layerPanel(root, state, look);
  const announcement = Object.assign(element("div", "skipnb-race-unseen", root), { role: "status" });

  const stepsTaken = () => latest?.progress.step ?? 0, finished = () => stepsTaken() >= runs[0].steps;
  const order = () => ({ layer: state.layer, deleted: state.deleted, until });

  function begin() {
    training?.stop();
    training = startTraining(runs, order(), host.packet, (progress, examples) => {
      latest = { progress, examples };
      playing &&= progress.step < until;
      if (!playing) state.pausedAt = finished() ? null : progress.step;
      draw();
    }, (reason) => {
      [trouble, playing] = [`Training stopped: ${reason}.`, false];
      draw();
    });
  }

  /** @param {Choices} choices */
  function choose(choices, run = true) {
    runs = runsOf(choices);
    Object.assign(state, { choices, layer: runs[0].depth, deleted: [], pausedAt: run ? null : 0 });
    [until, playing, latest, trouble] = [run ? runs[0].steps : 0, run, undefined, ""];
    begin();
    changed();
  }

  /** Training always uses every layer, so the deleted ones come back. @param {number} last */
  function trainUntil(last, run = last > 0) {
    [until, playing] = [last, run];
    if (last) Object.assign(state, { deleted: [], pausedAt: run ? null : last });
    training?.send(order());
    changed();
  }

  /** @param {Partial<View>} view */
  function look(view) {
    Object.assign(state, view);
    if (view.deleted) [until, playing] = [0, false];
    training?.send(order());
    changed();
  }

  function changed() {
    touched = true;
    copy.hide();
    draw();
  }

  function explain() {
    const same = (/** @type {Choices} */ choices) => Object.entries({ ...STARTS, ...choices }).every(([name, value]) => name === "seed" || state.choices[name] === value);
    const index = PRESETS.findIndex(({ choices }) => same(choices)), preset = PRESETS[index] ?? lessonOf(runs[1]);
    const words = trouble || preset.lesson;
    showPreset?.(index);
    if (lesson.firstChild?.textContent === words) return;
    lesson.replaceChildren(words);
    if (!preset.chapter || trouble) return;
    lesson.append(" ");
    const more = element("a", "", lesson, `Chapter ${Number.parseInt(preset.chapter, 10)} explains.`);
    if (link) more.href = `../chapters/${preset.chapter}.html`;
  }

  function draw() {
    const racers = latest?.progress.racers ?? [];
    explain();
    for (const show of controls) show(state.choices);
    lanes.forEach((show, i) => { show(runs[i], latest && { standing: racers[i], examples: latest.examples }); });
    drawLoss(linesOf(runs, racers.map((racer) => smoothed(racer.losses))), runs[0].steps);
    drawLayers?.(runs, racers);
    play.textContent = playing ? "Pause" : finished() ? "Again" : "Play";
    step.disabled = finished();
    counter.textContent = playing && !latest ? "Starting…" : `Step ${stepsTaken()} of ${runs[0].steps}`;
    announcement.textContent = playing ? "" : [...stage.querySelectorAll("canvas")].map((picture) => picture.ariaLabel).join(". ");
    if (onward) onward.href = address();
    const here = link && touched ? withState(state, new URL(location.href)).href : location.href;
    if (here !== location.href) history.replaceState(null, "", here);
  }

  draw();
  const resized = new ResizeObserver(() => requestAnimationFrame(draw));
  resized.observe(stage);
  const seen = new IntersectionObserver((entries) => entries.some((entry) => entry.isIntersecting) && !training && begin());
  seen.observe(root);
  return () => {
    training?.stop();
    resized.disconnect();
    seen.disconnect();
  };
}
