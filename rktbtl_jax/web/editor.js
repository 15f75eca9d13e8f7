// A picture on a grid of symbols, which the server appraises. See core/widgets.py.
"use strict";

const FIRST_BRUSH = 1; // the first symbol after the blank

class Editor {
  #send;
  #spec;
  #cells = []; // symbols, row by row
  #history = [];
  #brush;
  #isWaiting = false;

  constructor(send) {
    this.#send = send;
    const grid = byId("grid");
    let ink = null;
    const cellAt = (event) => [...grid.children].indexOf(buttonUnder(event));
    grid.onpointerdown = (event) => (ink = this.#beginStroke(cellAt(event)));
    grid.onpointermove = (event) => ink && event.buttons && this.#put(cellAt(event), ink);
    grid.onpointerup = grid.onpointerleave = () => (ink = null);
    // A click that no pointer made comes from the keyboard.
    grid.onclick = (event) => event.detail === 0 && !event.pointerType && this.#beginStroke([...grid.children].indexOf(event.target));
    grid.onkeydown = (event) => {
      const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -this.#spec.size, ArrowDown: this.#spec.size }[event.key];
      if (!step) return;
      event.preventDefault();
      grid.children[[...grid.children].indexOf(event.target) + step]?.focus();
    };
    byId("palette").onchange = ({ target }) => this.#take(target.value);
    // The menu alone replaces nothing, since a letter or an arrow can change it by accident.
    byId("load").onclick = () => {
      this.#history.push(this.#cells);
      this.#show(this.#centred(byId("examples").value));
    };
    byId("editor").onkeydown = (event) => {
      const radio = [...byId("palette").querySelectorAll("input")].find(({ value }) => value.toLowerCase() === event.key.toLowerCase());
      if (!radio || hasModifier(event)) return;
      event.preventDefault();
      radio.click();
    };
    byId("undo").onclick = () => this.#show(this.#history.pop());
    byId("save-design").onclick = () => send("design", this.#picture);
    byId("close").onclick = () => byId("editor").close();
  }

  open({ editor, choices }) {
    this.#spec = editor;
    this.#isWaiting = false;
    setText(byId("editor-title"), editor.title);
    const radio = (value, index) => make("input", { type: "radio", name: "brush", value, checked: index === FIRST_BRUSH });
    byId("palette").replaceChildren(
      ...editor.palette.map(([symbol, [name, , shape]], index) => make("label", {}, radio(symbol, index), icon(shape), name)),
    );
    this.#take(editor.palette[FIRST_BRUSH][0]);
    const examples = [...editor.examples, ["nothing", ""]];
    byId("examples").replaceChildren(...examples.map(([name, picture]) => new Option(name, picture)));
    byId("grid").style.setProperty("--size", editor.size);
    byId("grid").replaceChildren(...Array.from({ length: editor.size ** 2 }, (_, index) => make("button", { tabIndex: index ? -1 : 0 })));
    const use = ({ name }, index) => {
      const onclick = () => {
        this.#send("choice", { name, value: this.#picture });
        byId("editor").close();
        document.activeElement.blur();
        byId("stage").scrollIntoView();
      };
      return make("button", { onclick, className: index ? "" : "main" }, index ? "Give it to the opponent" : "Fly it");
    };
    byId("uses").replaceChildren(...choices.filter((choice) => choice.takes_pictures).map(use));
    byId("report").replaceChildren();
    setText(byId("fault"), "");
    const draft = recall("draft");
    this.#show(draft?.length === editor.size ** 2 ? draft : this.#centred(editor.examples[0][1]));
    byId("editor").showModal();
  }

  // Only one picture is with the server at a time. If it has changed since, the new one follows.
  showAppraisal({ picture, report, fault, faulty_cell: cell }) {
    this.#isWaiting = false;
    if (picture !== this.#picture) return this.#ask();
    setText(byId("fault"), fault);
    const faulty = cell && cell[0] * this.#spec.size + cell[1];
    [...byId("grid").children].forEach((button, index) => button.classList.toggle("faulty", index === faulty));
    const row = ([name, text]) => [make("dt", {}, name), make("dd", { className: /^no\b/.test(text) ? "problem" : "" }, text)];
    byId("report").replaceChildren(...Object.entries(report).flatMap(row));
    byId("report").ariaBusy = false;
    this.#allowUse(!fault);
  }

  #allowUse(isAllowed) {
    for (const button of [...byId("uses").children, byId("save-design")]) button.disabled = !isAllowed;
  }

  get #blank() {
    return this.#spec.palette[0][0];
  }

  get #picture() {
    return this.#cells.map((symbol, index) => symbol + ((index + 1) % this.#spec.size ? "" : "\n")).join("");
  }

  #sign(symbol) {
    return (this.#spec.palette.find(([each]) => each === symbol) ?? this.#spec.palette[0])[1];
  }

  #take(symbol) {
    this.#brush = symbol;
    setText(byId("brush"), `${this.#sign(symbol)[0]}: ${this.#sign(symbol)[1]}`);
  }

  #centred(picture) {
    const { size } = this.#spec;
    const rows = picture.trim().split("\n");
    const [top, left] = [rows.length, rows[0].length].map((length) => (size - length) >> 1);
    return Array.from({ length: size ** 2 }, (_, index) => rows[Math.floor(index / size) - top]?.[(index % size) - left] ?? this.#blank);
  }

  // A stroke that begins on the brush's own symbol erases.
  #beginStroke(index) {
    if (index < 0) return null;
    const ink = this.#cells[index] === this.#brush ? this.#blank : this.#brush;
    this.#history.push(this.#cells);
    this.#put(index, ink);
    return ink;
  }

  #put(index, symbol) {
    if (index >= 0 && this.#cells[index] !== symbol) this.#show(this.#cells.with(index, symbol));
  }

  #show(cells) {
    const { size } = this.#spec;
    this.#cells = cells;
    [...byId("grid").children].forEach((button, index) => {
      const [name, , shape] = this.#sign(cells[index]);
      const label = `row ${Math.floor(index / size) + 1}, column ${(index % size) + 1}: ${shape.length ? name : "empty"}`;
      if (button.ariaLabel !== label) button.replaceChildren(icon(shape));
      button.ariaLabel = label;
    });
    byId("undo").disabled = !this.#history.length;
    remember("draft", cells);
    this.#ask();
  }

  #ask() {
    byId("report").ariaBusy = true;
    this.#allowUse(false);
    if (!this.#isWaiting) this.#send("appraise", this.#picture);
    this.#isWaiting = true;
  }
}
