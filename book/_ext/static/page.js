// What every page of the site needs.

const STATIC = new URL(".", document.currentScript.src);

/** Runs one of the site's scripts. A page opened from a file may not fetch one. */
function load(name) {
  return new Promise((resolve, reject) => {
    Object.assign(element("script", "", document.head), { onload: resolve, onerror: reject, src: new URL(name, STATIC) });
  });
}

/** The largest scripts come gzipped, and call this. */
async function runPacked(text) {
  const address = URL.createObjectURL(await inflate(text).blob());
  await load(address);
  URL.revokeObjectURL(address);
}

// From a file, a browser shows a notebook as text when asked to download it.
for (const link of document.querySelectorAll("a.btn-download-source-button[href$='.ipynb']")) {
  link.addEventListener("click", async (event) => {
    event.preventDefault();
    const page = link.href.split("/_sources/").pop();
    await load(`notebooks/${page}.js`);
    const href = URL.createObjectURL(new Blob([globalThis.skipnbNotebook], { type: "application/x-ipynb+json" }));
    Object.assign(element("a"), { href, download: page.split("/").pop() }).click();
  });
}

// Search excerpts are of the prose, and give away no answers.
if (typeof Search !== "undefined") {
  const textOf = Search.htmlToText;
  Search.htmlToText = (html, anchor) => {
    const page = new DOMParser().parseFromString(html, "text/html");
    for (const node of page.querySelectorAll(".cell, pre, .no-search, #jb-print-docs-body, .bd-header-article, footer")) node.remove();
    for (const node of page.querySelectorAll(".math")) node.replaceWith("…");
    return textOf(page.documentElement.outerHTML, anchor);
  };
  Scorer.score = ([, , section, , score]) => score + (section ? Scorer.title : 0); // a heading that has the words comes first
  if (location.protocol === "file:") DOCUMENTATION_OPTIONS.SHOW_SEARCH_SUMMARY = false; // they are fetched
}

// Plots are drawn to a width in pixels, so they must learn the paper's before it is laid out.
addEventListener("beforeprint", () => {
  const { classList, dataset } = document.documentElement, { theme } = dataset;
  classList.add("skipnb-printing");
  dataset.theme = "light";
  addEventListener("afterprint", () => (classList.remove("skipnb-printing"), (dataset.theme = theme)), { once: true });
});
