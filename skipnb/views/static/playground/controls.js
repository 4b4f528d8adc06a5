// The playground's inputs. Each builder returns a function that shows a value.

/** @param {Element} parent @param {string} label @param {(position: number) => void} moved */
function slider(parent, label, moved) {
  const box = element("label", "skipnb-race-slider", parent);
  element("span", "", box, label);
  const input = Object.assign(element("input", "", box), { type: "range", autocomplete: "off", ariaLabel: label });
  const readout = element("b", "", box);
  input.addEventListener("input", () => moved(input.valueAsNumber));
  /** @param {number} position @param {number} count @param {string} text */
  return (position, count, text, disabled = false) => {
    Object.assign(input, { max: count - 1, value: position, disabled, ariaValueText: text });
    readout.textContent = text;
  };
}

/** @param {Element} parent @param {string} label @param {string[]} names @param {(position: number) => void} pressed */
function buttonRow(parent, label, names, pressed) {
  const box = Object.assign(element("div", "skipnb-race-row", parent), { role: "group", ariaLabel: label });
  element("span", "", box, label);
  const buttons = names.map((name, position) => button(name, box, () => pressed(position)));
  /** @param {number} position */
  return (position, disabled = false) => buttons.forEach((node, i) => { Object.assign(node, { ariaPressed: i === position, disabled }); });
}

/** @param {Element} parent @param {string} name A key of CONTROLS. @param {(value: string) => void} choose */
function control(parent, name, choose) {
  const { label, options, only } = CONTROLS[name], picked = (/** @type {number} */ position) => choose(options[position][0]);
  const slide = CONTROLS[name].slider ? slider(parent, label, picked) : null;
  const press = slide ? null : buttonRow(parent, label, options.map(([, text]) => text), picked);
  /** @param {Choices} choices */
  return (choices) => {
    const position = options.findIndex(([value]) => value === choices[name]), disabled = only?.includes(choices.shortcut) === false;
    slide?.(position, options.length, options[position][1], disabled);
    press?.(position, disabled);
  };
}

/** Buttons that copy a text. It is also shown, for where the clipboard is refused. @param {Element} bar @param {Element} below */
function copier(bar, below) {
  const box = Object.assign(element("div", "skipnb-race-copied", below), { hidden: true });
  const status = Object.assign(element("div", "", box), { role: "status" });
  const shown = Object.assign(element("textarea", "", box), { readOnly: true, ariaLabel: "The copied text" });
  return {
    hide() { box.hidden = true; },
    /** @param {string} label @param {() => string} text */
    add: (label, text) => button(label, bar, async () => {
      box.hidden = false;
      shown.value = text();
      shown.rows = shown.value.includes("\n") ? 12 : 2;
      const [{ status: outcome }] = await Promise.allSettled([navigator.clipboard?.writeText(shown.value) ?? Promise.reject()]);
      status.textContent = outcome === "fulfilled" ? "Copied:" : "Copy this:";
    }),
  };
}
