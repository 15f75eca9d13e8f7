// Keys and touch buttons, as a mask for each seat. See core/buttons.py.
"use strict";

class Boosters {
  #held = new Map(); // by key or finger: [seat for two people, bit]
  #buttons;
  #onChange;
  #people = 1;

  constructor(keys, row, onChange) {
    const bySeat = [0, 1].flatMap((seat) => keys.map(({ label, bit, codes }) => ({ seat, label, bit, code: codes[seat] })));
    const buttons = bySeat.map(({ seat, label, bit }) => {
      const button = Object.assign(document.createElement("button"), { textContent: label });
      Object.assign(button.dataset, { seat, bit });
      return button;
    });
    row.append(...buttons);
    this.#buttons = buttons;
    this.#onChange = onChange;
    addEventListener("keydown", (event) => {
      const key = bySeat.find(({ code }) => code === event.code);
      if (!key || !isForTheGame(event)) return;
      event.preventDefault();
      if (!event.repeat) this.#press(event.code, [key.seat, key.bit]);
    });
    addEventListener("keyup", (event) => this.#release(event.code));
    for (const button of buttons) {
      const { seat, bit } = button.dataset;
      button.onpointerdown = (event) => this.#press(event.pointerId, [Number(seat), Number(bit)]);
      button.onpointerup = button.onpointerleave = (event) => this.#release(event.pointerId);
      button.oncontextmenu = (event) => event.preventDefault();
    }
    // A key that comes up while another window has the focus is never heard of.
    addEventListener("blur", () => this.releaseAll());
  }

  set people(count) {
    this.#people = count;
    for (const button of this.#buttons) button.hidden = button.dataset.seat >= count;
    this.releaseAll();
  }

  releaseAll() {
    this.#held.clear();
    this.#report();
  }

  #press(source, booster) {
    this.#held.set(source, booster);
    this.#report();
  }

  #release(source) {
    if (this.#held.delete(source)) this.#report();
  }

  #report() {
    const masks = [0, 0];
    for (const [seat, bit] of this.#held.values()) masks[Math.min(seat, this.#people - 1)] |= bit;
    for (const button of this.#buttons) {
      button.classList.toggle("lit", (masks[button.dataset.seat] & button.dataset.bit) > 0);
    }
    this.#onChange(masks);
  }
}

// Shortcuts stay the browser's, and a number being typed keeps its keys.
function isForTheGame(event) {
  return !(event.altKey || event.ctrlKey || event.metaKey || event.target.type === "number");
}
