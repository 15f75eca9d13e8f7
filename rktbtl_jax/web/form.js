// The choices beside the arena, from playing/form.py.
"use strict";

class Form {
  #send;
  #sliders = new Map();
  #shown = {};
  #usesPointer = false;

  constructor(send) {
    this.#send = send;
    addEventListener("pointerdown", () => (this.#usesPointer = true), true);
    addEventListener("keydown", () => (this.#usesPointer = false), true);
    byId("game").onchange = this.#sending("game", ({ value }) => value);
    byId("pace").onchange = this.#sending("pace", ({ value }) => Number(value));
    byId("keep").onchange = this.#sending("keep", ({ checked }) => checked);
    byId("opponents").onchange = this.#sending("opponent", ({ value }) => value);
    byId("opponents").addEventListener("change", () => (byId("against").open &&= !this.#usesPointer));
    byId("choices").onchange = this.#sending("choice", ({ name, type, checked, value }) => ({
      name,
      value: type === "checkbox" ? checked : value,
    }));
  }

  show(form) {
    const focused = document.activeElement.id;
    for (const name of ["title", "goal", "credit", "relation"]) setText(byId(name), form[name]);
    if (!form.isExported) document.title = form.title;
    document.body.classList.toggle("exported", Boolean(form.isExported));
    byId("game").replaceChildren(...form.games.map(([name, title]) => new Option(title, name)));
    byId("game").value = form.game;
    byId("pace").replaceChildren(...form.paces.map((pace) => new Option(pace === 1 ? "real time" : `${pace}×`, pace)));
    for (const { name, value, options, takes_pictures: takesPictures } of form.choices) {
      if (takesPictures && !options.includes(value)) for (const key of [`design ${name}`, "design"]) remember(key, value);
    }
    byId("choices").replaceChildren(...form.choices.map(Form.#choice));
    byId("keeping").hidden = !form.hasMaps;
    byId("edit").hidden = !form.editor;
    setText(byId("edit"), form.editor?.title ?? "");
    this.#showOpponents(form);
    showLegend(form.legend);
    if (JSON.stringify(form.parameters) !== JSON.stringify(this.#shown.parameters)) {
      this.#sliders = makeSliders(form.parameters, form.mainParameters, (changes) => this.#send("physics", changes));
    }
    this.#shown = form;
    if (focused) byId(focused)?.focus({ preventScroll: true });
  }

  showValues({ game, games, pace, map }) {
    byId("pace").value = pace;
    byId("keep").checked = map !== null;
    for (const [name, slider] of this.#sliders) slider.show(games[game].physics[name]);
  }

  clearProblems() {
    for (const slider of this.#sliders.values()) slider.clearProblem();
  }

  showFigures(figures) {
    const row = ([name, text]) => make("div", {}, make("dt", {}, name), make("dd", { id: name.replaceAll(" ", "-") }, text));
    const rows = Object.entries(figures).map(row);
    if (rows.map((each) => each.textContent).join("") !== byId("figures").textContent) byId("figures").replaceChildren(...rows);
  }

  // After a click, the arrows should fly again. Someone who chooses by keyboard keeps the focus.
  #sending(kind, valueOf) {
    return ({ target }) => {
      if (this.#usesPointer) target.blur();
      this.#send(kind, valueOf(target));
    };
  }

  static #choice({ name, label, value, options, note, takes_pictures: takesPictures }) {
    const id = `choice-${name}`;
    if (!options.length) {
      return make("label", { className: "tick" }, make("input", { type: "checkbox", id, name, checked: value }), label);
    }
    const select = make("select", { id, name }, ...options.map((each) => new Option(each, each, false, each === value)));
    if (takesPictures) Form.#offerOwnDesign(select, value, options.includes(value));
    return make("div", { className: "field" }, make("label", { htmlFor: id }, label), select, make("small", {}, note));
  }

  // A picture that this menu has had, or else that any has had, stays on offer.
  static #offerOwnDesign(select, value, isNamed) {
    const picture = isNamed ? (recall(`design ${select.name}`) ?? recall("design")) : value;
    if (picture) select.append(new Option("your own design", picture, false, !isNamed));
  }

  #showOpponents({ opponents, opponent }) {
    const words = ({ label, note }) => make("span", {}, make("b", {}, label), " ", make("small", {}, note));
    const line = (each) => {
      const radio = { type: "radio", name: "opponent", id: `opponent-${each.id}`, value: each.id, checked: each.id === opponent };
      return make("label", {}, make("input", radio), words(each));
    };
    const group = (name) => make("fieldset", {}, make("legend", {}, name), ...opponents.filter((each) => each.group === name).map(line));
    byId("opponents").replaceChildren(...[...new Set(opponents.map((each) => each.group))].map(group));
    byId("opponent").replaceChildren(words(opponents.find(({ id }) => id === opponent)));
  }
}
