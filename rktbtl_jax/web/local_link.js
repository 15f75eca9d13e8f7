// The link of an exported page. It answers as playing/tab.py does, from a match in the page itself.
"use strict";

const FRAME_SECONDS = 1 / 60;
const MOST_BEHIND = 0.1; // seconds; after a longer stall the match goes on from there, and does not race
const FIGURES_EVERY = 10; // frames
const SETUP_VERSION = 1;

const randomBits = (count) => Math.floor(Math.random() * 2 ** count);

class LocalTab {
  #world;
  #receive;
  #machine;
  #shapes;
  #setup; // the seat, the physics, the pace, and the map if it is kept
  #match;
  #lastPlayed; // it outlasts a rematch, until that begins
  #seeds;
  #held = 0;
  #pressed = 0;
  #due = 0;
  #run; // how far the match has got

  constructor(world, receive) {
    [this.#world, this.#receive] = [world, receive];
    [this.#machine, this.#shapes] = [new Machine(world.program), world.shapes];
  }

  begin(signature) {
    this.#receive("welcome", { backdrop: this.#world.backdrop, signature, id: signature });
    this.afresh();
    this.#keepTime(performance.now());
  }

  // Each public method below obeys the message of its name.

  keys([mask]) {
    const newly = mask & ~this.#held;
    // A tap that is over before the next tick still counts for that tick.
    [this.#held, this.#pressed] = [mask, this.#pressed | newly];
    if (newly) this.pause(false);
  }

  pause(isPaused) {
    this.#run.hasBegun ||= !isPaused;
    Object.assign(this.#run, { isPaused: isPaused && ["flying", "paused"].includes(this.#phase), isStale: true });
  }

  afresh() {
    this.#seat({ seat: this.#world.seats[0], physics: this.#world.physics, pace: 1, map: null });
  }

  rematch() {
    this.#seeds = [randomBits(31), this.#setup.map ?? randomBits(this.#world.mapBits)];
    this.#start();
  }

  choice({ value }) {
    this.#seat({ ...this.#setup, seat: this.#world.seats.find(({ label }) => label === value) });
  }

  pace(pace) {
    this.#change({ pace });
  }

  keep(isKept) {
    this.#change({ map: isKept ? this.#seeds[1] : null });
  }

  reset() {
    this.#tune(this.#world.physics);
  }

  physics(changes) {
    let { physics } = this.#setup;
    for (const [name, wish] of Object.entries(changes)) {
      this.#machine.input("wish")[0] = Math.fround(wish);
      physics = { ...physics, ...this.#callWith(physics, "follow")[name], [name]: wish };
    }
    const [before, now] = [this.#setup.physics, physics].map((each) => this.#callWith(each, "faults"));
    const fault = Object.keys(now).find((message) => now[message] && !before[message]);
    if (fault) this.#receive("refusal", fault);
    this.#tune(fault ? this.#setup.physics : physics);
  }

  restore(stored) {
    const { form } = this.#setup.seat;
    const [physics, seat] = [stored.games?.[form.game]?.physics, this.#world.seats.find(({ seat }) => seat === stored.seat)];
    const fits = ({ name, low, high }) => physics?.[name] >= low && physics[name] <= high;
    if (stored.version !== SETUP_VERSION || !seat || !form.paces.includes(stored.pace) || !form.parameters.every(fits)) {
      return this.#change({});
    }
    const numbers = Object.fromEntries(this.#world.sliders.map((name) => [name, Number(physics[name])]));
    this.#seat({ seat, physics: { ...this.#world.physics, ...numbers }, pace: stored.pace, map: stored.map === null ? null : stored.map | 0 });
  }

  recover() {
    this.#receive("recovered", false);
  }

  async replay() {
    const { replay } = this.#world;
    this.#receive("file", { name: replay.name, content: await replayFile(replay, this.#lastPlayed.record) });
  }

  get #phase() {
    if (this.#match.isOver) return "over";
    return this.#run.isPaused ? "paused" : this.#run.hasBegun ? "flying" : "ready";
  }

  // A screen shows no more than about 60 frames a second.
  get #ticksInAFrame() {
    return Math.max(Math.round((FRAME_SECONDS * this.#setup.pace) / this.#match.status.dt), 1);
  }

  #callWith(physics, name) {
    this.#machine.input("physics").set(slidersOf(this.#world, physics));
    const result = this.#machine.call(name);
    this.#match.use(this.#match.physics);
    return result;
  }

  #seat(setup) {
    this.#setup = setup;
    this.rematch();
    this.#receive("form", setup.seat.form);
    this.#change({});
  }

  #change(changes) {
    const { seat, physics, pace, map } = (this.#setup = { ...this.#setup, ...changes });
    const { game } = seat.form;
    this.#receive("setup", { version: SETUP_VERSION, game, seat: seat.seat, pace, map, games: { [game]: { physics } } });
  }

  #start() {
    this.#match = new LocalMatch(this.#machine, this.#world, this.#setup.seat, this.#setup.physics, ...this.#seeds);
    this.#run = { frames: 0, sinceTheEnd: 0, skew: 0, hasBegun: false, isPaused: false, isStale: true };
  }

  // A match that has ended keeps the numbers that it had.
  #tune(physics) {
    this.#change({ physics });
    const [run, match] = [this.#run, this.#match];
    run.isStale = true;
    if (!run.hasBegun) return this.#start();
    if (match.isOver) return;
    // The rules take the time to be tick * dt. Moving the time limit keeps the time that is left.
    run.skew += match.status.tick * (physics.dt - match.physics.dt);
    const limits = this.#setup.seat.form.parameters.find(({ name }) => name === "time_limit");
    const moved = limits && { time_limit: Math.min(Math.max(physics.time_limit + run.skew, limits.low), limits.high) };
    match.use({ ...physics, ...moved });
  }

  #keepTime(now) {
    requestAnimationFrame((next) => this.#keepTime(next));
    this.#due = Math.max(this.#due, now / 1000 - MOST_BEHIND);
    while (this.#due <= now / 1000) {
      this.#advance();
      this.#due += this.#phase === "flying" ? (this.#ticksInAFrame * this.#match.status.dt) / this.#setup.pace : FRAME_SECONDS;
    }
  }

  #advance() {
    const [run, match] = [this.#run, this.#match];
    if (this.#phase === "flying") {
      for (let left = this.#ticksInAFrame; left && !match.isOver; left--) match.tick(this.#held | this.#pressed);
      this.#lastPlayed = match;
      run.frames++;
    } else if (match.isOver && run.sinceTheEnd < this.#world.epilogue) {
      run.sinceTheEnd++;
      run.frames++;
    } else if (!run.isStale) return;
    this.#receive("view", this.#view());
    [this.#pressed, run.isStale] = [0, false];
  }

  // Words that could not be traced are null.
  #view() {
    const [machine, run, phase] = [this.#machine, this.#run, this.#phase];
    const [changed, ...drawn] = this.#match.draw();
    if (changed.length) this.#shapes = { ...this.#shapes, ...Object.fromEntries(changed) };
    const [title, reason, colour, isOut] = machine.call(phase) ?? [phase];
    const view = {
      frame: [this.#shapes, ...drawn],
      readout: machine.call("readout") ?? ["", "", false, []],
      names: this.#setup.seat.names,
      index: run.frames,
      phase,
      banner: { title, reason: reason ?? "", colour, is_out: isOut },
      hasReplay: Boolean(this.#lastPlayed),
    };
    if (run.isStale) view.goal = this.#callWith(this.#setup.physics, "goal");
    if (run.isStale || run.frames % FIGURES_EVERY === 0) {
      view.figures = this.#callWith(this.#setup.physics, "figures");
      view.workingKeys = [machine.call("working")];
    }
    return view;
  }
}

function openLink(receive) {
  let tab;
  const { textContent, dataset } = byId("world");
  unpack(textContent).then((world) => (tab = new LocalTab(world, receive)).begin(dataset.signature));
  // As over a network, a message is never obeyed in the middle of an answer.
  return (kind, value) => queueMicrotask(() => tab?.[kind](value));
}
