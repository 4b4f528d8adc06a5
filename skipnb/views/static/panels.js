// Draws an explorer's panels, in JupyterLab and on the site alike.

function element(tag, className, parent, text) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  if (text !== undefined) node.textContent = text;
  parent?.append(node);
  return node;
}

// Text takes the page's colour and the background shows through, so dark mode needs no second theme.
function pageTheme(node) {
  const { color, fontFamily } = getComputedStyle(node);
  const faint = "rgba(128,128,128,0.22)";
  const axis = { automargin: true, gridcolor: faint, zerolinecolor: faint, title: { standoff: 8 } };
  axis.ticklabelstandoff = 4;
  return {
    layout: {
      font: { color, family: fontFamily, size: 12 },
      paper_bgcolor: "rgba(0,0,0,0)",
      plot_bgcolor: "rgba(0,0,0,0)",
      margin: { l: 10, r: 12, t: 8, b: 10 },
      legend: { orientation: "h", x: 0, y: 1.02, yanchor: "bottom", tracegroupgap: 0, maxheight: 2000 },
      showlegend: true,
      dragmode: false, // a drag scrolls the page, which matters on a phone
      xaxis: axis,
      yaxis: axis,
    },
  };
}

// Returns a function that shows a list of panels (JSON texts), redrawing only those that changed.
function panelGrid(Plotly, parent) {
  const grid = element("div", "skipnb-panels", parent);
  let wanted = [];

  function drawPlot(node, { title, plot: { data, layout } }) {
    const axes = ["yaxis", "xaxis"].map((axis) => layout[axis]?.title?.text).filter(Boolean);
    node.ariaLabel = [title, axes.join(" against ")].filter(Boolean).join(": ") || "Plot";
    // plotly's legend has columns as wide as its longest name, and would scroll if it lacked room.
    const names = data.filter((trace) => trace.showlegend).map((trace) => trace.name ?? "");
    const column = 45 + 6 * Math.max(0, ...names.map((name) => name.length));
    const legendRows = Math.ceil(names.length / (2 * column < node.clientWidth - 70 ? 2 : 1));
    const height = layout.height ?? 260 + 20 * Math.max(legendRows, 1);
    const sized = { ...layout, template: pageTheme(node), width: node.clientWidth, height };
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
  }

  const refresh = () => requestAnimationFrame(() => show());
  new ResizeObserver(refresh).observe(grid);
  const themeChanges = new MutationObserver(refresh);
  themeChanges.observe(document.documentElement, { attributeFilter: ["data-theme"] });
  themeChanges.observe(document.body, { attributeFilter: ["data-jp-theme-name"] });
  return show;
}
