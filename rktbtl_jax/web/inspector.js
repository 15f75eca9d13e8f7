// Each seat's numbers at one tick, and as plots over the match. See watching/inspector.py.
"use strict";

const LANE_HEIGHT = 14; // pixels, for each button
const LEAST_DRAG = 8; // pixels sideways, before a finger is taken to seek rather than to scroll

class Inspector {
  #seats;
  #length; // in states
  #onSeek;
  #shown; // up to two seats, side by side
  #index = 0;
  #updates = [];

  constructor({ seats, seconds }, onSeek) {
    [this.#seats, this.#length, this.#onSeek] = [seats, seconds.length, onSeek];
    const other = seats.find(({ team }) => team !== seats[0].team) ?? seats[1];
    this.#shown = [seats[0], other].filter(Boolean);
    this.#build();
  }

  get seats() {
    return this.#shown;
  }

  show(index) {
    this.#index = index;
    for (const update of this.#updates) update(index);
  }

  #build() {
    byId("seats").replaceChildren(make("span"), ...this.#shown.map((seat, column) => this.#heading(seat, column)));
    byId("plots").replaceChildren();
    this.#updates = [];
    if (!this.#shown.length) return;
    const action = ({ actions, acts }, index) => (acts[index] ? actions[index] : index < this.#length - 1 ? "(out)" : "");
    const buttons = [...new Set(this.#shown.flatMap(({ held }) => held.map(([name]) => name)))];
    const lanes = this.#addRow("action", action, (pen, width, height) => this.#drawButtons(buttons, pen, width, height));
    lanes.style.height = `${LANE_HEIGHT * buttons.length}px`;
    if (this.#shown.some(({ reading }) => reading)) {
      this.#addShares();
      this.#addCurve("value", ({ reading, acts }) => reading && acts.map((does, index) => (does ? reading.value[decisionAt(reading, index)] : undefined)));
    }
    this.#shown[0].curves.forEach(([title], row) => this.#addCurve(title, ({ curves }) => curves[row][1]));
  }

  #heading(seat, column) {
    if (this.#seats.length <= 2) return coloured(make("b", {}, seat.name), seat.colour);
    const options = this.#seats.map((each) => new Option(each.name, each.name, false, each === seat));
    const select = make("select", { ariaLabel: `The seat in column ${column + 1}` }, ...options);
    select.onchange = () => {
      this.#shown[column] = this.#seats[select.selectedIndex];
      this.#build();
      this.#onSeek(this.#index);
    };
    return coloured(select, seat.colour);
  }

  #addCurve(title, valuesOf) {
    const curves = new Map(this.#shown.map((seat) => [seat, valuesOf(seat) ?? []]));
    const all = [...curves.values()].flat().filter(Number.isFinite);
    const [low, high] = [Math.min, Math.max].map((pick) => all.reduce((a, b) => pick(a, b), all[0]));
    const digits = all.every(Number.isInteger) ? 0 : 2;
    this.#addRow(title, (seat, index) => curves.get(seat)[index]?.toFixed(digits) ?? "", (pen, width, height) => {
      const y = (value) => height - 2 - ((value - low) / (high - low || 1)) * (height - 4);
      for (const [{ colour }, values] of curves) {
        pen.beginPath();
        values.forEach((value, index) => pen.lineTo(this.#shareOf(index) * width, y(value)));
        pen.strokeStyle = colour;
        pen.stroke();
      }
    }).title = `From ${low} to ${high}`;
  }

  // Each button has a lane with its name, which the seats share.
  #drawButtons(buttons, pen, width, height) {
    const lane = height / buttons.length;
    const bar = (lane - 2 * devicePixelRatio) / this.#shown.length;
    this.#shown.forEach(({ held, acts, colour }, column) => {
      pen.fillStyle = colour;
      for (const [name, down] of held) {
        down.forEach((isDown, index) => {
          const [left, right] = [this.#shareOf(index) * width, this.#shareOf(index + 1) * width];
          if (isDown && acts[index]) pen.fillRect(left, buttons.indexOf(name) * lane + column * bar, right - left, bar);
        });
      }
    });
    Object.assign(pen, { font: `${11 * devicePixelRatio}px system-ui`, textAlign: "right", textBaseline: "middle" });
    Object.assign(pen, { fillStyle: "#f2f4fb", strokeStyle: "#151a30", lineWidth: 4 * devicePixelRatio, lineJoin: "round" });
    buttons.forEach((name, place) => {
      for (const write of [pen.strokeText, pen.fillText]) write.call(pen, name.toLowerCase(), width - 4 * devicePixelRatio, (place + 0.5) * lane);
    });
  }

  #addShares() {
    const cells = this.#shown.map(({ reading, acts, colour }) => {
      const bars = (reading?.choices[0] ?? []).map(() => make("div", { className: "share" }, make("span"), make("span")));
      this.#updates.push((index) =>
        bars.forEach((bar, place) => {
          const decision = Math.max(decisionAt(reading, index), 0);
          const share = reading.shares[decision][place];
          bar.style.visibility = acts[index] ? "" : "hidden";
          bar.style.setProperty("--share", share);
          setText(bar.firstChild, reading.names[reading.choices[decision][place]]);
          setText(bar.lastChild, `${Math.round(100 * share)}%`);
        }),
      );
      return coloured(make("div", {}, ...bars), colour);
    });
    const title = this.#shown.some(({ reading }) => reading?.is_throttle) ? "mean levels" : "probabilities";
    byId("plots").append(make("div", { className: "figures shares", role: "group", ariaLabel: title }, make("span", {}, title), ...cells));
  }

  // The plot is drawn once for each size, and then only the cursor moves over it.
  #addRow(title, textOf, draw) {
    const cells = this.#shown.map(({ colour }) => coloured(make("span"), colour));
    const [canvas, plot] = [make("canvas"), make("canvas", { width: 0 })];
    byId("plots").append(make("div", { className: "figures", role: "group", ariaLabel: title }, make("span", {}, title), ...cells), canvas);
    this.#seekBy(canvas);
    this.#updates.push((index) => {
      this.#shown.forEach((seat, column) => setText(cells[column], textOf(seat, index)));
      const [width, height] = [canvas.clientWidth, canvas.clientHeight].map((each) => Math.round(each * devicePixelRatio));
      if (!width) return;
      if (plot.width !== width) {
        for (const each of [canvas, plot]) Object.assign(each, { width, height });
        draw(Object.assign(plot.getContext("2d"), { lineWidth: 1.2 * devicePixelRatio }), width, height);
      }
      const pen = Object.assign(canvas.getContext("2d"), { fillStyle: "#f2f4fb" });
      pen.clearRect(0, 0, width, height);
      pen.drawImage(plot, 0, 0);
      pen.fillRect(this.#shareOf(index) * (width - devicePixelRatio), 0, devicePixelRatio, height);
    });
    return canvas;
  }

  // A click seeks, and so does a drag along the plot. A scroll past it, or another button, does not.
  #seekBy(canvas) {
    let start;
    const seek = (event) => this.#onSeek(Math.round((event.offsetX / canvas.clientWidth) * (this.#length - 1)));
    canvas.onclick = seek;
    canvas.onpointerdown = (event) => (start = event);
    canvas.onpointermove = (event) => {
      if (!start || event.buttons !== 1) return;
      const [across, down] = [Math.abs(event.clientX - start.clientX), Math.abs(event.clientY - start.clientY)];
      start.isDrag ||= across > Math.max(LEAST_DRAG, down);
      if (start.isDrag) seek(event);
    };
  }

  #shareOf(index) {
    return index / (this.#length - 1 || 1);
  }
}

function decisionAt({ first, period, value }, index) {
  return Math.min(Math.floor((index - first) / period), value.length - 1);
}
