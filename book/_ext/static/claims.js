// Links each claim's card to the ledger and back, draws its interval, and filters the ledger.

function drawInterval(card) {
  const { difference, low, high, smallest, margin, unit } = JSON.parse(card.dataset.interval);
  const ends = [low, high, margin, ...(margin ? [0] : [-smallest, smallest])], least = Math.min(...ends), most = Math.max(...ends);
  const x = (value) => 30 + (260 * (value - least)) / (most - least);
  const svg = shape("svg", { class: "skipnb-interval", viewBox: "0 0 320 36", "aria-hidden": true }, card); // the card has it in words
  if (!margin) shape("rect", { x: x(-smallest), width: x(smallest) - x(-smallest), height: 20, fill: "#8884" }, svg);
  shape("path", { d: `M${x(margin)} 0v20`, stroke: "currentColor" }, svg);
  shape("path", { d: `M${x(low)} 10H${x(high)}`, stroke: "currentColor", "stroke-width": 3 }, svg);
  shape("circle", { cx: x(difference), cy: 10, r: 4.5, fill: "currentColor" }, svg);
  const bar = unit === "error" ? `${margin} points` : `× ${Number((10 ** margin).toPrecision(2))}`;
  shape("text", { x: Math.min(280, Math.max(40, x(margin))), y: 33 }, svg, margin ? bar : "no difference");
}

function addFilters(cards) {
  const bar = element("div", "skipnb-filters");
  document.querySelector("article section > section").before(bar);
  const menus = ["verdict", "kind"].map((name) => {
    const menu = element("select", "", element("label", "", bar, name === "kind" ? "Kind " : "Verdict "));
    menu.append(new Option("all", ""), ...[...new Set(cards.map((card) => card.dataset[name]))].sort().map((value) => new Option(value)));
    return Object.assign(menu, { name, autocomplete: "off" });
  });
  const words = Object.assign(element("input", "", element("label", "", bar, "Words ")), { type: "search", autocomplete: "off" });
  const count = Object.assign(element("span", "", bar), { role: "status" });

  function filter() {
    for (const card of cards) {
      const chosen = menus.every(({ name, value }) => !value || card.dataset[name] === value);
      card.hidden = !chosen || !card.textContent.toLowerCase().includes(words.value.trim().toLowerCase());
    }
    const shown = cards.filter((card) => !card.hidden);
    for (const section of document.querySelectorAll("article section > section")) {
      section.hidden = !shown.some((card) => section.contains(card));
      for (const heading of section.querySelectorAll(".skipnb-kind")) {
        heading.hidden = !shown.some((card) => section.contains(card) && card.dataset.kind === heading.dataset.kind);
      }
    }
    count.textContent = `${shown.length} of ${cards.length} claims`;
  }
  bar.addEventListener("input", filter);
  filter();
}

{
  const cards = [...document.querySelectorAll(".skipnb-claim[data-chapter]")], isLedger = DOCUMENTATION_OPTIONS.pagename === "book/ledger";
  for (const card of cards) {
    const { chapter, interval } = card.dataset, words = card.querySelector("p");
    const [text, page] = isLedger ? [`In chapter ${Number.parseInt(chapter, 10)}`, `chapters/${chapter}`] : ["In the ledger", "book/ledger"];
    words.append(" ");
    element("a", "", words, text).href = new URL(`../${page}.html#${card.id}`, STATIC);
    if (interval) drawInterval(card);
  }
  if (isLedger) addFilters(cards);
}
