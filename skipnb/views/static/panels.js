// Draws an explorer's panels, in JupyterLab and on the site alike. Needs element.js and export.js.

// Text takes the page's colour and the background shows through, so dark mode needs no second theme.
function pageTheme({ color, fontFamily, paper }) {
  const faint = "rgba(128,128,128,0.22)";
  const axis = { automargin: true, gridcolor: faint, zerolinecolor: faint, title: { standoff: 8 } };
  axis.ticklabelstandoff = 4;
  return {
    layout: {
      font: { color, family: fontFamily, size: 13 },
      hoverlabel: { bgcolor: paper, font: { color }, namelength: -1 },
      hovermode: "closest",
      paper_bgcolor: "rgba(0,0,0,0)",
      plot_bgcolor: "rgba(0,0,0,0)",
      margin: { l: 10, r: 12, t: 8, b: 10 },
      legend: { orientation: "h", x: 0, y: 1.02, yanchor: "bottom", tracegroupgap: 0, maxheight: 2000, itemwidth: 44 },
      showlegend: true,
      dragmode: false, // a drag scrolls the page, which matters on a phone
      xaxis: axis,
      yaxis: axis,
    },
  };
}

function sizedLayout({ data, layout }, width, look) {
  // plotly's legend has columns as wide as its longest name, and would scroll if it lacked room.
  const names = data.filter((trace) => trace.showlegend).map((trace) => trace.name ?? "");
  const column = 59 + 6.5 * Math.max(0, ...names.map((name) => name.length));
  const legendRows = Math.ceil(names.length / (2 * column < width - 70 ? 2 : 1));
  return { ...layout, template: pageTheme(look), width, height: layout.height ?? 260 + 20 * Math.max(legendRows, 1) };
}

// The rows of a table of what a plot draws. plotly has decoded its arrays in `_fullData`.
function numbersOf({ _fullData: traces, layout: { xaxis, yaxis } }) {
  const [across, up] = [xaxis, yaxis].map((axis) => axis?.title?.text);
  const map = traces.find((trace) => trace.type !== "image" && trace.z);
  if (map) {
    const columns = Array.from(map.x ?? map.z[0].keys(), String);
    const cells = (row, i) => (map.text ? row.map((value, j) => `${map.text[i][j]} (${value})`) : row);
    return [[`${up || "Row"} \\ ${across || "column"}`, ...columns], ...map.z.map((row, i) => [map.y?.[i] ?? i, ...cells(row, i)])];
  }
  const rowNames = yaxis?.ticktext, rows = [["Series", across || "Position", ...(rowNames ? [] : [up || "Value"])]];
  for (const { x, y, name, legendgroup, showlegend, hoverinfo, index } of traces.filter((trace) => trace.x && trace.y)) {
    const series = (showlegend ? name : legendgroup) || `series ${index + 1}`;
    Array.from(x).forEach((at, i) => {
      if (rowNames) rows.push([`${rowNames[Math.round(y[i])] ?? series}${traces[index].marker?.symbol?.includes?.("line") ? " (mean)" : ""}`, at]);
      else rows.push([hoverinfo === "skip" ? `${series} (edge of the range)` : series, at, y[i]]);
    });
  }
  return rows;
}

// Labels are escaped for plotly, which reads tags. A table shows them as they were typed.
function unescaped(cell) {
  return typeof cell === "string" && cell.includes("&") ? new DOMParser().parseFromString(cell, "text/html").body.textContent : cell;
}

// Returns a function that shows a list of panels (JSON texts), redrawing only those that changed.
function panelGrid(Plotly, parent) {
  const grid = element("div", "skipnb-panels", parent);
  const key = element("div", "skipnb-key", parent);
  const numbers = element("details", "skipnb-numbers", parent);
  element("summary", "", numbers, "The numbers");
  const tables = element("div", "", numbers);
  let wanted = [];
  saveButtons(Plotly, parent, () => wanted);

  function tabulate() {
    const plots = [...grid.querySelectorAll(".js-plotly-plot")].filter((plot) => plot.data.some((trace) => trace.type !== "image"));
    numbers.hidden = !plots.length;
    tables.replaceChildren();
    if (numbers.open) for (const plot of plots) numberTable(plot.ariaLabel, numbersOf(plot).map((row) => row.map(unescaped)), tables);
  }
  numbers.addEventListener("toggle", tabulate);

  function drawPlot(node, { title, plot: { data, layout } }) {
    const axes = ["yaxis", "xaxis"].map((axis) => layout[axis]?.title?.text).filter(Boolean);
    node.ariaLabel = [title, axes.join(" against ")].filter(Boolean).join(": ") || "Plot";
    const style = getComputedStyle(node), look = { color: style.color, fontFamily: style.fontFamily, paper: style.getPropertyValue("--paper") };
    const sized = sizedLayout({ data, layout }, node.clientWidth, look);
    Plotly.react(node, data, sized, { displayModeBar: false, typesetMath: false });
  }

  function discard(cell) {
    cell.querySelectorAll(".js-plotly-plot").forEach((plot) => Plotly.purge(plot));
    cell.remove();
  }

  function show(panels = wanted) {
    wanted = panels;
    if (!grid.clientWidth) return; // hidden; the observer below calls again when it has a size
    const parsed = panels.map((text) => JSON.parse(text));
    key.textContent = [...new Set(parsed.flatMap((panel) => panel.key ?? []))].join(" ");
    const kinds = parsed.map((panel) => ["plot", "svg", "text"].find((kind) => kind in panel));
    if (grid.dataset.kinds !== kinds.join()) {
      [...grid.children].forEach(discard);
      grid.dataset.kinds = kinds.join();
      for (const kind of kinds) {
        const cell = element("div", `skipnb-panel skipnb-${kind}`, grid);
        element("div", "skipnb-title", cell);
        element("div", "", cell).setAttribute("role", { plot: "img", svg: "none", text: "status" }[kind]);
      }
    }
    const { color } = getComputedStyle(grid);
    parsed.forEach((panel, index) => {
      const cell = grid.children[index];
      const [title, body] = cell.children;
      const look = `${cell.clientWidth} ${color} ${panels[index]}`;
      if (cell.look === look) return;
      cell.look = look;
      title.textContent = panel.title ?? "";
      if (panel.plot) drawPlot(body, panel);
      else if (panel.svg) body.innerHTML = panel.svg;
      else body.textContent = panel.text;
    });
    tabulate();
  }

  const refresh = () => requestAnimationFrame(() => show());
  new ResizeObserver(refresh).observe(grid);
  addEventListener("beforeprint", () => show());
  const themeChanges = new MutationObserver(refresh);
  themeChanges.observe(document.documentElement, { attributeFilter: ["data-theme"] });
  themeChanges.observe(document.body, { attributeFilter: ["data-jp-theme-name"] });
  return show;
}
