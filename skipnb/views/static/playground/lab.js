// The browser's half of views/race.py.

export default {
  render({ model, el }) {
    return startRace(element("div", "skipnb-race", el), { packet: async (task) => model.get("packets")[task] });
  },
};
