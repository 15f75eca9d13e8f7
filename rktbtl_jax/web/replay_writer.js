// Writes a match as a .replay file, by the layout of replays/replay_file.py and the codes of tracks.py.
"use strict";

// `rows` are the numbers of each state, and `physics` the parameters of the tick that led to each.
async function replayFile(layout, { rows, physics, names, outcome }) {
  const column = (at) => rows.map((row) => row[at]);
  const byName = (columns, code) => Object.fromEntries(columns.map(([name, at, isReal]) => [name, code(column(at), isReal)]));

  function accelerations(values) {
    const steps = values.map((value) => Math.round(value * layout.stepsInOne));
    return steps.map((step, at) => step - 2 * (steps[at - 1] ?? 0) + (steps[at - 2] ?? 0));
  }

  function changes(values) {
    const at = [...values.keys()].filter((at) => !at || values[at] !== values[at - 1]);
    return { at, values: at.map((each) => values[each]) };
  }

  function track(part) {
    if (Array.isArray(part)) return part.map(track);
    if (!part.dense) return { ...part, track: byName(part.track.sparse, changes) };
    const reals = part.dense.filter(([, , isReal]) => isReal);
    return {
      exact: byName(reals, (values) => values.filter((_, at) => at % layout.span === 0)),
      track: byName(part.dense, (values, isReal) => (isReal ? accelerations(values) : values)),
    };
  }

  const tunings = changes(physics);
  const replay = {
    ...layout.heading,
    names,
    first_tick: 0,
    ticks: rows.length - 1,
    outcome,
    physics: tunings.at.map((at, index) => ({ at, values: tunings.values[index] })),
    ...Object.fromEntries(Object.entries(layout.tracks).map(([name, part]) => [name, track(part)])),
  };
  return new Response(new Blob([JSON.stringify(replay)]).stream().pipeThrough(new CompressionStream("gzip"))).arrayBuffer();
}
