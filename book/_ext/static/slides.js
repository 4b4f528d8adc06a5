// A chapter as slides. They borrow the page's own figures and closing points, so the two cannot differ.

function slidesOf(article) {
  const heading = (node) => node.closest("section").querySelector("h1, h2, h3").textContent.replace(/#$/, "");
  const slides = [{ title: "", nodes: [article.querySelector("h1"), article.querySelector("h1 ~ p")], kind: "opening" }];
  for (const node of article.querySelectorAll("figure.skipnb-figure, .skipnb-race, #what-to-remember > ol, .skipnb-question")) {
    slides.push({ title: heading(node), nodes: [node], kind: node.matches("ol, details") ? "words" : "picture" });
  }
  return slides;
}

function startSlides() {
  const slides = slidesOf(document.querySelector("article.bd-article"));
  const deck = element("dialog", "skipnb-deck", document.querySelector(".bd-content"));
  const stage = element("div", "", deck), title = element("h2", "", stage), bar = element("nav", "", deck);
  deck.ariaLabel = "Slides";
  deck.tabIndex = -1;
  let now = 0, borrowed = [];
  button("←", bar, () => show(now - 1)).ariaLabel = "Previous slide";
  const count = Object.assign(element("span", "", bar), { role: "status" });
  button("→", bar, () => show(now + 1)).ariaLabel = "Next slide";
  button("Full screen", bar, () => (document.fullscreenElement ? document.exitFullscreen() : deck.parentElement.requestFullscreen().then(raise)));
  button("Close", bar, () => deck.close());

  function remember(value) {
    const url = new URL(location.href);
    if (value) url.searchParams.set("slide", value);
    else url.searchParams.delete("slide");
    history.replaceState(null, "", url);
  }

  function giveBack() {
    for (const [node, place] of borrowed.splice(0)) place.replaceWith(node);
  }

  function show(index) {
    giveBack();
    now = Math.max(0, Math.min(slides.length - 1, index));
    borrowed = slides[now].nodes.map((node) => [node, node.parentNode.insertBefore(document.createComment(""), node)]);
    stage.append(...slides[now].nodes);
    stage.className = `skipnb-slide skipnb-${slides[now].kind}`;
    title.textContent = slides[now].title;
    count.textContent = `${now + 1} / ${slides.length}`;
    remember(now + 1);
    if (!deck.contains(document.activeElement)) deck.focus();
  }

  // What went full screen last lies on top, so the deck is opened again.
  function raise() {
    deck.close();
    deck.showModal();
    deck.focus();
  }

  // The stage has one width, and is scaled to the screen, so that a plot's text grows with it.
  const fit = () => (stage.style.scale = Math.min(innerWidth / (stage.offsetWidth + 30), (innerHeight - 56) / stage.offsetHeight));
  new ResizeObserver(fit).observe(stage);
  addEventListener("resize", fit);
  deck.addEventListener("close", () => deck.open || (giveBack(), remember(null), document.fullscreenElement && document.exitFullscreen()));
  deck.addEventListener("keydown", (event) => {
    // A control that has the focus keeps the arrows. A presenter's remote sends the page keys.
    const arrows = event.target.matches("input, select") ? {} : { ArrowRight: 1, ArrowLeft: -1 };
    const step = { ...arrows, PageDown: 1, PageUp: -1 }[event.key];
    event.stopPropagation(); // or Sphinx would turn to another chapter
    if (step) event.preventDefault(), show(now + step);
  });

  const open = (index) => (deck.showModal(), show(index), deck.focus());
  const opener = button("Slides", null, () => open(now));
  Object.assign(opener, { className: "btn btn-sm skipnb-open-slides", title: "Present this chapter's figures and closing points" });
  document.querySelector(".article-header-buttons").prepend(opener);
  const linked = Number.parseInt(new URLSearchParams(location.search).get("slide"), 10);
  if (linked) open(linked - 1);
}
