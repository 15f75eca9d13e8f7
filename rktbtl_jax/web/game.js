// Joins the page to its match on the server, which plays every tick. See playing/tab.py.
"use strict";

const byId = (id) => document.getElementById(id);
const socket = new WebSocket(`ws://${location.host}/game`);
let backdrop, boosters, opponents, painter, sliders, phase, shownIndex, paintRequest;
let frames = [];

function send(kind, value) {
  if (socket.readyState === WebSocket.OPEN) socket.send(JSON.stringify({ kind, value }));
}

function notify(text) {
  byId("notice").textContent = text;
  byId("notice").hidden = !text;
}

function paintSoon() {
  paintRequest ??= requestAnimationFrame(() => {
    paintRequest = null;
    if (frames.length) painter.paint(frames, frames.length - 1);
  });
}

function rematch() {
  if (!opponents) return;
  const choice = byId("opponent").selectedIndex;
  boosters.people = opponents[choice].people;
  byId("status").textContent = "loading";
  send("rematch", choice);
}

const handlers = {
  welcome(menu) {
    ({ backdrop, opponents } = menu);
    painter = new Painter(byId("arena"), backdrop);
    sliders = makeSliders(menu.parameters, menu.mainParameters, (changes) => send("physics", changes));
    byId("opponent").append(...opponents.map(({ label }) => new Option(label)));
    for (const [id, text] of Object.entries(menu.texts)) byId(id).textContent = text;
    document.title = menu.texts.title;
    boosters = new Boosters(menu.keys, byId("boosters"), (masks) => send("keys", masks));
    boosters.people = opponents[0].people;
    byId("keeping").hidden = !menu.hasMaps;
    send("keep", byId("keep").checked);
  },
  view(view) {
    const frame = Painter.frame(view.frame, frames.at(-1));
    if (view.index === 0) frames = [];
    // The same moment again, as in a pause, makes no spark older.
    else if (view.index === shownIndex) frame.sparks = frames.pop().sparks;
    frames = [...frames.slice(-backdrop.longestLife), frame];
    [phase, shownIndex] = [view.phase, view.index];
    if (byId("status").textContent !== view.status) byId("status").textContent = view.status;
    byId("pause").firstChild.data = phase === "paused" ? "Go on " : "Pause ";
    paintSoon();
  },
  physics({ values, figures }) {
    for (const [name, slider] of sliders) slider.show(values[name]);
    byId("figures").replaceChildren(...Object.entries(figures).map(([name, text]) => {
      const row = make("div");
      row.append(make("dt", { textContent: name }), make("dd", { textContent: text, id: name.replaceAll(" ", "-") }));
      return row;
    }));
  },
  file({ name, content }) {
    const bytes = Uint8Array.from(atob(content), (letter) => letter.charCodeAt(0));
    const href = URL.createObjectURL(new Blob([bytes], { type: "application/octet-stream" }));
    Object.assign(document.createElement("a"), { href, download: name }).click();
  },
  refusal: notify,
};

socket.onmessage = (event) => {
  const { kind, value } = JSON.parse(event.data);
  handlers[kind](value);
};
socket.onclose = (event) => {
  byId("status").textContent = "disconnected";
  notify(event.reason || "The game has stopped. Run rktbtl play again, and reload this page.");
};

byId("rematch").onclick = rematch;
byId("opponent").onchange = (event) => {
  event.target.blur();
  rematch();
};
byId("keep").onchange = (event) => {
  event.target.blur();
  send("keep", event.target.checked);
};
byId("pause").onclick = () => send("pause", phase !== "paused");
for (const kind of ["replay", "reset", "settings"]) byId(kind).onclick = () => send(kind);
addEventListener("keydown", (event) => {
  const button = { r: "rematch", p: "pause" }[event.key.toLowerCase()];
  if (!button || !isForTheGame(event)) return;
  event.preventDefault();
  if (!event.repeat) byId(button).click();
});
document.addEventListener("visibilitychange", () => {
  if (document.hidden) send("pause", true);
});
new ResizeObserver(paintSoon).observe(byId("arena"));
