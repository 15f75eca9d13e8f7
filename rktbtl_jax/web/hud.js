// The clock and each team's gauges, from watching/readout.py.
"use strict";

class Hud {
  #colours;
  #layout;
  #columns = [];
  #clock = make("b");
  #note = make("small");

  constructor(colours) {
    this.#colours = colours;
  }

  show(names, [clock, note, isUrgent, teams]) {
    const layout = JSON.stringify([names, teams.map(([, , gauges]) => gauges.map(([caption]) => caption))]);
    if (layout !== this.#layout) this.#build(names, teams);
    this.#layout = layout;
    setText(this.#clock, clock);
    setText(this.#note, note);
    this.#clock.classList.toggle("urgent", isUrgent);
    teams.forEach(([score, fate, gauges], team) => {
      const column = this.#columns[team];
      setText(column.score, score);
      setText(column.fate, fate);
      gauges.forEach(([, share], index) => {
        column.bars[index].style.setProperty("--share", share);
        column.bars[index].ariaValueNow = Math.round(100 * share);
      });
    });
  }

  #build(names, teams) {
    this.#columns = teams.map(([, , gauges], team) => {
      const [score, fate] = [make("b", { className: "score" }), make("small", { className: "fate" })];
      const bars = gauges.map(([caption, , colour]) =>
        coloured(make("span", { className: "gauge", role: "meter", ariaLabel: `${names[team]}: ${caption}` }, caption), colour),
      );
      const heading = make("div", { className: "heading" }, make("b", { className: "name" }, names[team]), score);
      const element = make("div", { className: "team" }, heading, fate, make("div", { className: "gauges" }, ...bars));
      element.classList.toggle("absent", !names[team]);
      return { score, fate, bars, element: coloured(element, this.#colours[team % this.#colours.length]) };
    });
    const [first, ...others] = this.#columns.map((column) => column.element);
    const clock = make("div", { id: "time-left", role: "timer" }, this.#clock, this.#note);
    byId("hud").replaceChildren(first, clock, ...others);
  }
}
