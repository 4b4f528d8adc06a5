// Binds the site's pages into one document for print. Needs the site's page.js, and export.js.

const parsed = (html) => new DOMParser().parseFromString(html, "text/html");
const anchor = (page, id = "") => `${page.replace(/\.html$/, "")}-${id}`.replace(/\W+/g, "-");
const titleOf = (heading) => heading.textContent.trim();

/** The parts and their pages, as the site's menu has them. The manual is of use only at a keyboard. */
function partsOf(pages, site) {
  const home = "book/welcome.html", nameOf = (link) => new URL(link.getAttribute("href"), site + home).href.slice(site.length);
  const parts = [...parsed(pages[home]).querySelectorAll(".bd-docs-nav p.caption")].map((caption) => ({
    title: titleOf(caption),
    names: [...caption.nextElementSibling.querySelectorAll("a.reference")].map(nameOf).filter((name) => name !== "book/cell-times.html"),
  }));
  return [{ title: "", names: [home] }, ...parts.filter(({ title }) => title !== "Manual")];
}

/** In the state in which its chapter opens it. */
async function stillFigure(figure, label) {
  const { controls, states, panels } = await inflate(figure.querySelector("script").textContent).json();
  const state = states[controls.reduce((at, { options, start }) => at * options.length + start, 0)];
  const settings = controls.filter((_, i) => state.applies[i]).map(({ label: name, options, start }) => `${name}: ${options[start]}`);
  const caption = figure.querySelector("figcaption");
  caption.prepend(element("b", "", null, label), " ");
  if (settings.length) element("i", "", caption, ` Shown with ${settings.join("; ")}.`);
  figure.replaceChildren(await asSvg(Plotly, state.panels.map((index) => panels[index]), 800), caption);
}

async function printable(name, html, site, included) {
  const article = document.adoptNode(parsed(html).querySelector("article.bd-article"));
  for (const node of article.querySelectorAll(".headerlink, details.hide, .toctree-wrapper, :not(figure) > script")) node.remove();
  for (const output of article.querySelectorAll(".cell_output")) if (output.textContent.trim().startsWith("not attempted")) output.remove();
  for (const question of article.querySelectorAll("details")) question.open = true;
  for (const race of article.querySelectorAll(".skipnb-race")) race.textContent = "Here, on the book's site, two networks race in your browser.";
  for (const node of article.querySelectorAll("[id]")) node.id = anchor(name, node.id);
  article.id = anchor(name);
  for (const image of article.querySelectorAll("img")) image.src = new URL(image.getAttribute("src"), site + name);
  for (const link of article.querySelectorAll("a[href]:not([href^=http])")) {
    const [page, id] = new URL(link.getAttribute("href"), site + name).href.slice(site.length).split("#");
    if (included.includes(page)) link.href = `#${anchor(page, id)}`;
    else link.removeAttribute("href");
  }
  const [chapter] = name.match(/(?<=^chapters\/)\d+/) ?? [];
  for (const [index, figure] of article.querySelectorAll("figure.skipnb-figure").entries()) {
    await stillFigure(figure, `Figure ${chapter ? `${Number(chapter)}.` : ""}${index + 1}`);
  }
  return article;
}

async function bind(pages, site) {
  await globalThis.plotlyReady;
  const parts = partsOf(pages, site), included = parts.flatMap(({ names }) => names);
  const cover = element("header", "cover", document.body), contents = element("nav", "contents", document.body);
  element("h1", "", contents, "Contents");
  function entry(kind, text, id) {
    const link = Object.assign(element("a", kind, contents), { href: `#${id}` });
    element("span", "", link, text);
    element("span", "folio", link);
  }
  for (const { title, names } of parts) {
    if (title) element("p", "part", contents, title);
    for (const name of names) {
      const article = document.body.appendChild(await printable(name, pages[name], site, included));
      const heading = titleOf(article.querySelector("h1")), isHome = name === included[0];
      if (isHome) element("p", "title", cover, (document.title = heading));
      entry(/solutions\/\d/.test(name) ? "section" : "chapter", isHome ? "About this book" : heading, article.id);
      for (const section of name.startsWith("chapters/") ? article.querySelectorAll("h2") : []) {
        if (!/^(Quick questions|References|What to remember)$/.test(titleOf(section))) entry("section", titleOf(section), section.parentElement.id);
      }
      element("style", "", document.head, `#${article.id} { page: ${article.id} } @page ${article.id} { @top-center { content: "${CSS.escape(heading)}" } }`);
    }
  }
  element("p", "", cover, "Why deep networks need shortcuts");
  element("p", "note", cover, "Each figure is printed in one state. On the book's site and in its notebooks, the controls move.");
  globalThis.MathJax = { options: { ignoreHtmlClass: "tex2jax_ignore", processHtmlClass: "math" } };
  await load("mathjax/packed.js");
  await globalThis.mathsReady;
  await MathJax.startup.promise;
  await Promise.all([document.fonts.ready, ...[...document.images].map((image) => image.decode())]);
  // A formula or table that is wider than the page would shrink every page.
  for (const wide of document.querySelectorAll("div.math, table")) {
    const room = wide.closest("article").clientWidth;
    if (wide.scrollWidth > room) wide.style.zoom = room / wide.scrollWidth;
  }
}

function numberContents(pageIndices) {
  for (const link of document.querySelectorAll(".contents a")) link.lastChild.textContent = pageIndices[link.hash.slice(1)] + 1;
}
