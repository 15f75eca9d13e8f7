// A match's events as marks over the scrubber, in a lane for each team, and as a list.
"use strict";

const MARK_WIDTH = 20; // pixels

function showEvents({ events, seconds, names, backdrop }, seek) {
  const titleOf = ({ at, text }) => `${seconds[at].toFixed(1)} s: ${text}`;
  const colourOf = (team) => backdrop.colours[team % backdrop.colours.length];
  const shareOf = ({ at }) => at / (seconds.length - 1);
  const teams = [...new Set(events.map(({ team }) => team))].sort();

  // Events that would overlap share a mark, which counts them and goes to each in turn.
  function mark(group) {
    const title = group.map(titleOf).join("\n");
    let clicks = 0;
    const onclick = () => seek(group[clicks++ % group.length].at);
    const button = make("button", { title, ariaLabel: title, onclick, tabIndex: -1 }, group[1] ? `${group.length}` : group[0].symbol);
    button.classList.toggle("several", group.length > 1);
    button.style.left = `${100 * shareOf(group[0])}%`;
    return button;
  }

  function lane(team) {
    const groups = [];
    for (const event of events.filter((each) => each.team === team)) {
      const isApart = !groups.length || (shareOf(event) - shareOf(groups.at(-1)[0])) * byId("marks").clientWidth >= MARK_WIDTH;
      if (isApart) groups.push([]);
      groups.at(-1).push(event);
    }
    return coloured(make("div", { role: "group", ariaLabel: `Events of ${names[team]}` }, ...groups.map(mark)), colourOf(team));
  }

  const layOut = () => byId("marks").replaceChildren(...teams.map(lane));
  layOut();
  addEventListener("resize", layOut);
  const line = (event) => coloured(make("button", { onclick: () => seek(event.at) }, `${event.symbol} ${titleOf(event)}`), colourOf(event.team));
  byId("events").append(...events.map(line));
  byId("events").parentElement.hidden = !events.length;
}
