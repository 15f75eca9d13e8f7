// One match in the page itself. Every tick, mark and word comes from the compiled program.
"use strict";

class LocalMatch {
  #machine;
  #world;
  #physics;
  seconds = 0;

  constructor(machine, world, { seat, names }, physics, seed, map) {
    [this.#machine, this.#world] = [machine, world];
    for (const [name, value] of Object.entries({ seat, seed, map, seconds: 0 })) machine.input(name)[0] = value;
    this.record = { rows: [], physics: [], names, outcome: 0 };
    this.use(physics);
    this.#arrive(machine.call("start"));
    machine.input("before").set(machine.input("state"));
    machine.input("kept").fill(NaN);
  }

  get isOver() {
    return this.status.outcome !== 0;
  }

  get physics() {
    return this.#physics;
  }

  use(physics) {
    this.#physics = physics;
    this.#machine.input("physics").set(slidersOf(this.#world, physics));
    this.status = this.#machine.call("status");
  }

  tick(keys) {
    this.#machine.input("keys")[0] = keys;
    this.#arrive(this.#machine.call("tick"));
    this.#machine.input("seconds")[0] = this.seconds += this.status.dt;
  }

  // Returns the shapes that have changed, and the frame's sparks, marks and labels.
  draw() {
    const drawn = { shapes: [], sparks: [], marks: [], labels: [], kept: [] };
    for (const effect of this.#machine.call("frame").flat(Infinity)) for (const kind in effect) drawn[kind].push(effect[kind]);
    for (const [slot, value] of drawn.kept) this.#machine.input("kept")[slot] = value;
    this.#machine.input("before").set(this.#machine.input("state"));
    const named = ([prefix, shapes]) => Object.entries(shapes ?? {}).map(([name, shape]) => [prefix + name, shape]);
    return [drawn.shapes.flatMap(named), drawn.sparks, drawn.marks, drawn.labels];
  }

  #arrive({ state, memory }) {
    this.#machine.input("state").set(state.flat());
    this.#machine.input("memory").set(memory.flat());
    this.status = this.#machine.call("status");
    if (this.record.rows.length > this.#world.replay.mostTicks) return;
    this.record.rows.push(this.#machine.input("state").slice());
    this.record.physics.push(this.#physics);
    this.record.outcome = this.status.outcome;
  }
}

const slidersOf = (world, physics) => world.sliders.map((name) => Math.fround(physics[name]));
