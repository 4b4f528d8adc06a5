// Brings explorers to life on the site, from the states stored in the page. Needs panels.js, page.js and slides.js.

// Each builder returns its element, and calls `choose` with the index that the reader picks.
const controlBuilders = {
  slider({ label, options, start }, choose) {
    const box = element("label", "skipnb-slider");
    element("span", "", box, label);
    const input = element("input", "", box);
    Object.assign(input, { type: "range", min: 0, max: options.length - 1, value: start, autocomplete: "off" });
    input.setAttribute("aria-label", label);
    const readout = element("output", "", box);
    const read = () => input.setAttribute("aria-valuetext", (readout.value = options[input.value]));
    input.addEventListener("input", () => (read(), choose(Number(input.value))));
    read();
    return box;
  },
  choice({ label, options, start }, choose, name) {
    const box = element("div", "skipnb-choice");
    box.setAttribute("role", "radiogroup");
    box.setAttribute("aria-label", label);
    element("span", "", box, label);
    options.forEach((option, index) => {
      const face = element("label", "", box);
      const input = element("input", "", face);
      Object.assign(input, { type: "radio", name, checked: index === start, autocomplete: "off" });
      input.addEventListener("change", () => choose(index));
      element("span", "", face, option);
    });
    return box;
  },
};

// The address holds each explorer's labels, so Back and a link both bring its state back.
function startExplorer(figure, number, { controls, states, panels, colours }) {
  const linked = new URLSearchParams(location.search).getAll(figure.id);
  const chosen = controls.map(({ options, start }, i) => (options.includes(linked[i]) ? options.indexOf(linked[i]) : start));
  const stateNow = () => states[chosen.reduce((at, index, i) => at * controls[i].options.length + index, 0)];
  const caption = figure.querySelector("figcaption");
  const bar = element("div", "skipnb-controls", controls.length ? figure : null);
  const withRuns = colours ? trainButtons(figure, colours, () => stateNow().train, update) : (shown) => shown;
  const show = panelGrid(Plotly, figure);
  figure.append(caption, ...figure.querySelectorAll(".skipnb-numbers, .skipnb-save"));

  const [chapter] = DOCUMENTATION_OPTIONS.pagename.match(/(?<=^chapters\/)\d+/) ?? [];
  const link = element("a", "skipnb-number", null, `Figure ${chapter ? `${Number(chapter)}.` : ""}${number}`);
  link.title = "A link to this figure, as you have set it";
  caption.prepend(link, " ");

  function withChoices(url) {
    url.searchParams.delete(figure.id);
    for (const [i, index] of chosen.entries()) url.searchParams.append(figure.id, controls[i].options[index]);
    return url;
  }

  const boxes = controls.map((control, i) => {
    function choose(index) {
      chosen[i] = index;
      update();
      history.replaceState(null, "", withChoices(new URL(location.href)));
    }
    return bar.appendChild(controlBuilders[control.kind]({ ...control, start: chosen[i] }, choose, `${figure.id}-${i}`));
  });

  function update() {
    const state = stateNow();
    boxes.forEach((box, i) => {
      for (const input of box.querySelectorAll("input")) input.disabled = !state.applies[i];
    });
    link.href = withChoices(new URL(`?#${figure.id}`, location.href));
    show(withRuns(state.panels.map((index) => panels[index])));
  }
  update();
}

async function startExplorers() {
  const figures = [...document.querySelectorAll("figure.skipnb-figure")];
  const stored = await Promise.all(figures.map((figure) => inflate(figure.querySelector("script").textContent).json()));
  await globalThis.plotlyReady;
  figures.forEach((figure, index) => {
    figure.id = `figure-${index + 1}`;
    startExplorer(figure, index + 1, stored[index]);
  });
  await globalThis.mathsReady;
  await globalThis.MathJax?.startup.promise;
  // Figures and formulas have pushed the target down since the browser scrolled to it.
  if (performance.getEntriesByType("navigation")[0].type === "navigate") {
    document.getElementById(location.hash.slice(1))?.scrollIntoView({ behavior: "instant" });
  }
  if (document.getElementById("what-to-remember")) startSlides();
  document.documentElement.dataset.figures = "ready";
}

startExplorers();
