// Plays the film that a replay's page holds. See watching/page.py.

const EPILOGUE_RATE = 60; // frames a second, while the smoke clears after the last tick

class Player {
  #film;
  #frames = [];
  #views;
  #last; // the last tick. Later frames are the epilogue, in which the clock stands still.
  #index = 0;
  #time = 0;
  #request = null;
  #isPlaying = false;
  #isInSight = false;

  constructor(film) {
    this.#film = film;
    this.#last = film.seconds.length - 1;
    for (const frame of film.frames) this.#frames.push(Painter.frame(frame, this.#frames.at(-1)));
    const [painter, hud] = [new Painter(byId("arena"), film.backdrop), new Hud(film.backdrop.colours)];
    this.#views = { painter, hud, inspector: new Inspector(film, (tick) => this.stopAt(tick)) };
    byId("scrubber").max = this.#last;
  }

  get tick() {
    return Math.min(this.#index, this.#last);
  }

  set isInSight(value) {
    this.#isInSight = value;
    this.#run();
  }

  toggle() {
    if (this.#isPlaying) return this.stopAt(this.tick);
    if (this.tick === this.#last) this.stopAt(0);
    this.#isPlaying = true;
    this.#run();
  }

  stopAt(tick) {
    this.#index = Math.min(Math.max(tick, 0), this.#last);
    [this.#time, this.#isPlaying] = [this.#timeOf(this.#index), false];
    this.#run();
  }

  skip(seconds) {
    const wanted = this.#timeOf(this.tick) + seconds - 1e-3;
    const found = this.#film.seconds.findIndex((each) => each >= wanted);
    this.stopAt(found < 0 ? this.#last : found);
  }

  show() {
    const { tick } = this;
    this.#views.painter.paint(this.#frames, this.#index);
    for (const { seat, number, colour } of this.#views.inspector.seats) {
      if (seat in this.#film.places) this.#views.painter.encircle(this.#film.places[seat][tick], number, colour);
    }
    this.#views.hud.show(this.#film.names, this.#film.readouts[tick]);
    this.#views.inspector.show(tick);
    byId("scrubber").value = tick;
    setText(byId("clock"), `${this.#timeOf(tick).toFixed(1)} s`);
    setText(byId("tick"), `tick ${this.#film.firstTick + tick}`);
    setText(byId("toggle"), this.#isPlaying ? "Pause" : "Play");
  }

  #timeOf(index) {
    return this.#film.seconds[index] ?? this.#film.seconds[this.#last] + (index - this.#last) / EPILOGUE_RATE;
  }

  #run(before) {
    cancelAnimationFrame(this.#request);
    this.show();
    if (!this.#isPlaying || !this.#isInSight) return;
    this.#request = requestAnimationFrame((now) => {
      // A hidden tab gets no frames, and should go on from where it was.
      this.#time += Math.min((now - (before ?? now)) / 1000, 0.25) * byId("speed").value;
      const end = this.#frames.length - 1;
      while (this.#index < end && (this.#timeOf(this.#index) + this.#timeOf(this.#index + 1)) / 2 <= this.#time) this.#index++;
      this.#isPlaying = this.#index < end;
      this.#run(now);
    });
  }
}

function showResult({ result, seconds }) {
  setText(coloured(byId("verdict"), result.colour ?? ""), result.verdict);
  setText(byId("reasons"), `after ${seconds.at(-1).toFixed(1)} s${result.reasons.length ? ": " : ""}${result.reasons.join(", ")}.`);
  setText(byId("task"), result.task && `This is the solo task. ${result.task}`);
}

function listen(player) {
  byId("toggle").onclick = byId("arena").onclick = () => player.toggle();
  byId("back").onclick = () => player.stopAt(player.tick - 1);
  byId("forward").onclick = () => player.stopAt(player.tick + 1);
  byId("scrubber").oninput = ({ target }) => player.stopAt(target.valueAsNumber);
  // These keys are the player's wherever the focus is. Up, down and Enter still work the controls.
  const step = (way) => (event) => (event.shiftKey ? player.skip(way) : player.stopAt(player.tick + way));
  const keys = {
    " ": () => player.toggle(),
    ArrowLeft: step(-1),
    ArrowRight: step(1),
    Home: () => player.stopAt(0),
    End: () => player.stopAt(Infinity),
  };
  addEventListener("keydown", (event) => {
    if (hasModifier(event) || !keys[event.key]) return;
    event.preventDefault();
    // Firefox works a menu by these keys even so, for as long as it has the focus.
    if (event.target.matches?.("select")) event.target.blur();
    keys[event.key](event);
  });
  new ResizeObserver(() => player.show()).observe(byId("arena"));
  new IntersectionObserver((changes) => (player.isInSight = changes.at(-1).isIntersecting)).observe(document.body);
}

// A frame that asks for the page's height will take it. Any other is a window of its own size.
function fitTheFrame({ source, data }) {
  if (source !== parent || data !== "measure") return;
  const report = () => parent.postMessage({ height: Math.ceil(document.body.getBoundingClientRect().height) }, "*");
  document.documentElement.classList.add("embedded");
  new ResizeObserver(report).observe(document.body);
}

addEventListener("message", fitTheFrame);
unpack(byId("film").textContent).then((film) => {
  const player = new Player(film);
  showResult(film);
  showEvents(film, (tick) => player.stopAt(tick));
  showLegend(film.legend);
  byId("rings").hidden = !Object.keys(film.places).length;
  listen(player);
  if (!matchMedia("(prefers-reduced-motion: reduce)").matches) player.toggle();
});
