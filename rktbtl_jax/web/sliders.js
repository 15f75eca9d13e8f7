// A slider and a number for each parameter, over its whole limits, with the default in the middle.
"use strict";

class Slider {
  #spec;
  #value;
  #range;
  #number;
  #problem = make("small", { className: "problem", role: "alert" });
  #isDragged = false;

  constructor(spec, onChange) {
    const name = spec.name.replaceAll("_", " ") + (spec.unit && ` (${spec.unit})`);
    this.#spec = spec;
    this.#range = make("input", { type: "range", id: `${spec.name}-slider`, min: -1, max: 1, step: 0.01 });
    this.#number = make("input", { type: "number", step: "any", ariaLabel: `${name}, as a number` });
    this.element = make("div", { className: "slider", title: spec.meaning });
    this.element.append(make("label", { htmlFor: this.#range.id, textContent: name }), this.#range, this.#number, this.#problem);

    const within = (value) => Math.min(Math.max(value, spec.low), spec.high);
    const choose = (value) => {
      const fits = within(value) === value && (!spec.isWhole || Number.isInteger(value));
      const kind = spec.isWhole ? "a whole number" : "a number";
      setText(this.#problem, fits ? "" : `It must be ${kind} from ${spec.low} to ${spec.high}, so it stays as it was.`);
      onChange(fits ? { [spec.name]: value } : {});
    };
    this.#range.oninput = () => choose(within(this.#valueAt(this.#range.valueAsNumber)));
    this.#range.onpointerdown = () => (this.#isDragged = true);
    // After a drag, the arrows should fly again. Someone who came by keyboard keeps the focus.
    this.#range.onpointerup = this.#range.onpointercancel = () => {
      this.#isDragged = false;
      this.#range.blur();
    };
    this.#range.onblur = () => this.show(this.#value);
    this.#number.onchange = () => {
      const typed = this.#number.valueAsNumber;
      this.#number.blur();
      choose(typed);
    };
  }

  clearProblem() {
    setText(this.#problem, "");
  }

  show(value) {
    this.#value = value;
    if (document.activeElement !== this.#number) this.#number.value = Number(value.toPrecision(4));
    // A slider stays where it was put, unless the value has come from elsewhere.
    const isThere = this.#valueAt(this.#range.valueAsNumber) === value;
    const isHeld = this.#isDragged || document.activeElement === this.#range;
    if (!isHeld && !isThere) this.#range.value = this.#positionOf(value);
  }

  // Even steps below the default. Above it they grow, as some limits are a million times as high.
  #valueAt(position) {
    const { default: usual, low, high } = this.#spec;
    if (position === 0) return usual;
    const above = usual > 0 ? usual * (high / usual) ** (position ** 1.5) : usual + position * (high - usual);
    const value = position < 0 ? usual + position * (usual - low) : above;
    if (position === -1) return low;
    return this.#spec.isWhole ? Math.round(value) : Number(value.toPrecision(3));
  }

  #positionOf(value) {
    const { default: usual, low, high } = this.#spec;
    if (value < usual) return (value - usual) / (usual - low);
    if (usual <= 0) return (value - usual) / (high - usual);
    return (Math.log(value / usual) / Math.log(high / usual)) ** (1 / 1.5);
  }
}

function makeSliders(parameters, main, onChange) {
  const sliders = new Map(parameters.map((spec) => [spec.name, new Slider(spec, onChange)]));
  byId("other-sliders").replaceChildren(...[...sliders.values()].map((each) => each.element));
  byId("main-sliders").replaceChildren(...main.flatMap((name) => sliders.get(name)?.element ?? []));
  byId("other-sliders").parentElement.hidden = !byId("other-sliders").children.length;
  return sliders;
}
