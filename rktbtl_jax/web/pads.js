// Keys and touch buttons, as a mask for each person. See core/buttons.py.
"use strict";

const KEY_CAPS = { ArrowLeft: "←", ArrowRight: "→", ArrowUp: "↑", ArrowDown: "↓", Comma: ",", Period: "." };

class Pads {
  #held = new Map(); // the button under each key or finger
  #fingers = new Set(); // those that came down on a button, wherever they are now
  #buttons = [];
  #onChange;

  constructor(onChange) {
    this.#onChange = onChange;
    addEventListener("keydown", (event) => {
      const button = this.#buttons.find(({ codes }) => codes.includes(event.code));
      if (!button || !isForTheGame(event)) return;
      event.preventDefault();
      document.activeElement.blur();
      if (!event.repeat) this.#press(event.code, button);
    });
    addEventListener("keyup", (event) => this.#release(event.code));
    // On the window, since a button that is disabled under a finger hears nothing more.
    for (const kind of ["pointerup", "pointercancel"]) {
      addEventListener(kind, ({ pointerId }) => this.#fingers.delete(pointerId) && this.#release(pointerId));
    }
    addEventListener("pointermove", (event) => this.#fingers.has(event.pointerId) && this.#slide(event));
    // A key that comes up while another window has the focus is never heard of.
    addEventListener("blur", () => this.releaseAll());
  }

  // One person has a pad for each thumb. Two have a pad each.
  show(keys, people, colours) {
    const seats = [0, 1].slice(0, people);
    this.#buttons = seats.flatMap((seat) =>
      keys.map(({ label, bit, codes, hand }) => {
        if (people > 1) [codes, hand] = [[codes[seat]], seat];
        const caps = codes.map((code) => KEY_CAPS[code] ?? code.replace(/^Key|^Digit/, "")).join(" or ");
        const element = coloured(make("button", {}, label, make("kbd", {}, caps)), colours[seat]);
        const button = { seat, bit, codes, hand, element };
        element.onpointerdown = ({ pointerId }) => {
          this.#fingers.add(pointerId);
          this.#press(pointerId, button);
        };
        element.oncontextmenu = (event) => event.preventDefault();
        return button;
      }),
    );
    this.#arrange();
    this.releaseAll();
  }

  // A key that never worked is not offered. One that stops working stays in its place.
  showWorking(masks, isAtTheStart) {
    for (const { seat, bit, element } of this.#buttons) {
      element.disabled = !(masks[seat] & bit);
      if (isAtTheStart) element.hidden = element.disabled;
    }
    if (isAtTheStart) this.#arrange();
  }

  releaseAll() {
    this.#held.clear();
    this.#fingers.clear();
    this.#report();
  }

  #arrange() {
    [byId("left-pad"), byId("right-pad")].forEach((pad, side) => {
      const own = this.#buttons.filter(({ hand }) => hand === side).map(({ element }) => element);
      const shown = own.filter((element) => !element.hidden).length;
      if (own[0] !== pad.firstChild) pad.replaceChildren(...own);
      pad.style.setProperty("--columns", shown > 4 ? Math.ceil(shown / 2) : Math.min(shown, 2) || 1);
      pad.classList.toggle("crowded", shown > 4);
    });
  }

  #slide(event) {
    const button = this.#buttons.find(({ element }) => element === buttonUnder(event));
    if (button === this.#held.get(event.pointerId)) return;
    // One report, so that no tick falls between the two keys.
    if (button && !button.element.matches(":disabled")) this.#press(event.pointerId, button);
    else this.#release(event.pointerId);
  }

  #press(source, button) {
    if (button.element.matches(":disabled")) return;
    this.#held.set(source, button);
    this.#report();
  }

  #release(source) {
    if (this.#held.delete(source)) this.#report();
  }

  #report() {
    const masks = [0, 0];
    for (const { seat, bit } of this.#held.values()) masks[seat] |= bit;
    for (const { seat, bit, element } of this.#buttons) element.classList.toggle("lit", (masks[seat] & bit) > 0);
    this.#onChange(masks);
  }
}

// Shortcuts stay the browser's, and a control with the focus keeps the keys that it can use.
function isForTheGame(event) {
  const { target, key } = event;
  if (hasModifier(event) || document.querySelector("dialog[open]")) return false;
  if (target.matches?.("input:not([type=checkbox]), select") && key.startsWith("Arrow")) return false;
  if (target.matches?.("button, summary, select, input") && [" ", "Enter"].includes(key)) return false;
  return !(target.type === "number" && /^([\d.,+-]|Enter)$/.test(key));
}
