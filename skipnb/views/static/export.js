// A figure's panels as one picture, black on white whatever the page's theme. Needs panels.js.

const PAPER = { color: "#111", fontFamily: "Arial, Helvetica, 'Liberation Sans', sans-serif", paper: "white" };

function wrapped(text, width, weight) {
  const ruler = Object.assign(element("canvas").getContext("2d"), { font: `${weight} 14px ${PAPER.fontFamily}` });
  const lines = [];
  for (const word of text.split(/\s+/).filter(Boolean)) {
    if (lines.length && ruler.measureText(`${lines.at(-1)} ${word}`).width <= width) lines[lines.length - 1] += ` ${word}`;
    else lines.push(word);
  }
  return lines;
}

async function plotAsSvg(Plotly, plot, width) {
  const layout = sizedLayout(plot, width, PAPER);
  const text = await Plotly.toImage({ data: plot.data, layout, config: { typesetMath: false } }, { format: "svg", imageDataOnly: true, width, height: layout.height });
  return [new DOMParser().parseFromString(text, "image/svg+xml").documentElement, layout.height];
}

// On screen, figures.css does this.
function diagramAsSvg(markup, width) {
  const svg = new DOMParser().parseFromString(markup, "text/html").querySelector("svg"), box = svg.viewBox.baseVal;
  const height = box.height * Math.min(1, width / box.width) + 8;
  const looks = {
    "rect, circle": { fill: PAPER.paper },
    image: { "image-rendering": "pixelated" },
    text: { fill: PAPER.color, "text-anchor": "middle", "dominant-baseline": "central" },
  };
  for (const [selector, look] of Object.entries(looks)) {
    for (const node of svg.querySelectorAll(selector)) for (const entry of Object.entries(look)) node.setAttribute(...entry);
  }
  for (const entry of Object.entries({ width, height, class: "", preserveAspectRatio: "xMidYMax meet" })) svg.setAttribute(...entry);
  return [svg, height];
}

async function asSvg(Plotly, texts, width = 880) {
  const panels = texts.map((text) => JSON.parse(text)), gap = 16, edge = 8;
  const isWide = (panel) => "text" in panel || panel.svg?.includes("skipnb-wide");
  const columns = panels.filter((panel) => !isWide(panel)).length > 1 ? 2 : 1;
  const root = shape("svg", { color: PAPER.color, "font-family": PAPER.fontFamily, "font-size": 14 }, null);
  shape("rect", { width: "100%", height: "100%", fill: PAPER.paper }, root);
  let top = edge, bottom = edge, column = 0;
  for (const panel of panels) {
    const span = isWide(panel) ? columns : 1, room = Math.floor(((width - 2 * edge + gap) * span) / columns - gap);
    if (column + span > columns) [top, column] = [bottom + 10, 0];
    const group = shape("g", { transform: `translate(${edge + column * (room + gap)} ${top})` }, root);
    const weight = "text" in panel ? "normal" : "bold", lines = wrapped(panel.text ?? panel.title ?? "", room, weight);
    lines.forEach((line, n) => shape("text", { y: 14 + 19 * n, fill: PAPER.color, "font-weight": weight }, group, line));
    const [picture, height] = panel.plot ? await plotAsSvg(Plotly, panel.plot, room) : panel.svg ? diagramAsSvg(panel.svg, room) : [null, 0];
    if (picture) group.appendChild(picture).setAttribute("y", 19 * lines.length);
    [bottom, column] = [Math.max(bottom, top + 19 * lines.length + height), column + span];
  }
  const height = Math.ceil(bottom + edge);
  for (const entry of Object.entries({ width, height, viewBox: `0 0 ${width} ${height}` })) root.setAttribute(...entry);
  return root;
}

function svgAddress(svg) {
  return `data:image/svg+xml,${encodeURIComponent(new XMLSerializer().serializeToString(svg))}`;
}

/** Three pixels to one, which is enough for print. */
async function asPng(svg) {
  const image = Object.assign(new Image(), { src: svgAddress(svg) });
  await image.decode();
  const canvas = Object.assign(element("canvas"), { width: 3 * image.width, height: 3 * image.height });
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  return canvas.toDataURL();
}

function saveButtons(Plotly, parent, panelsNow) {
  const bar = element("div", "skipnb-save", parent, "Save as ");
  for (const [kind, address] of Object.entries({ svg: svgAddress, png: asPng })) {
    button(kind.toUpperCase(), bar, async () => {
      const name = parent.querySelector(".skipnb-number")?.textContent.toLowerCase().replace(/\W/g, "-") ?? "figure";
      Object.assign(element("a"), { href: await address(await asSvg(Plotly, panelsNow())), download: `${name}.${kind}` }).click();
    });
  }
}
