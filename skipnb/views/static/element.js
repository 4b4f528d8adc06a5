/**
 * Makes an element, whose text stays text.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {string} [className] @param {Element | null} [parent] @param {string} [text]
 */
function element(tag, className, parent, text) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  if (text !== undefined) node.textContent = text;
  parent?.append(node);
  return node;
}

/** @param {string} tag @param {Record<string, string | number>} attributes @param {Element | null} parent @param {string} [text] */
function shape(tag, attributes, parent, text = "") {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, String(value));
  node.textContent = text;
  parent?.append(node);
  return node;
}

/** @param {string} label @param {Element} parent @param {() => void} action */
function button(label, parent, action) {
  const node = element("button", "", parent, label);
  node.addEventListener("click", action);
  return node;
}

/** @param {string} caption @param {unknown[][]} rows The first names the columns. @param {Element} parent */
function numberTable(caption, [names, ...rows], parent) {
  const scroller = element("div", "skipnb-table", parent), table = element("table", "", scroller);
  scroller.tabIndex = 0;
  element("caption", "", table, caption);
  const head = table.createTHead().insertRow(), body = table.createTBody();
  for (const name of names) element("th", "", head, String(name)).scope = "col";
  for (const row of rows) {
    const line = body.insertRow();
    for (const value of row) {
      const number = Number.isFinite(value) ? Number(Number(value).toPrecision(4)) : "";
      element("td", "", line, typeof value === "string" ? value : String(number));
    }
  }
}

/** Gzipped bytes in base 64, as a page opened from a file can carry them. @param {string} text */
function inflate(text) {
  const binary = atob(text), bytes = new Uint8Array(binary.length).map((_, i) => binary.charCodeAt(i));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip")));
}
