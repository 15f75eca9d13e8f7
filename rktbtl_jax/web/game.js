// Joins the page to its match, which is played behind a link: by a server, or in the page itself.
"use strict";

const NOTICE_SECONDS = 8;
const touchScreen = matchMedia("(pointer: coarse)");
const [pads, form, editor] = [new Pads((masks) => send("keys", masks)), new Form(send), new Editor(send)];
let link, backdrop, painter, hud, shownForm, phase, shownIndex, paintRequest, noticeTimer, storageName, isGreeted, tabId;
let hasKeys = true;
let frames = [];

function send(kind, value) {
  link(kind, value);
}

function notify(...texts) {
  setText(byId("notice"), texts.join(" ").trim());
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => setText(byId("notice"), ""), 1000 * NOTICE_SECONDS);
}

function paintSoon() {
  paintRequest ??= requestAnimationFrame(() => {
    paintRequest = null;
    if (frames.length) painter.paint(frames, frames.length - 1);
  });
}

function nextStep(isOut) {
  const [press, pause, rematch] = touchScreen.matches ? ["Touch a button", "Touch Resume", "Touch Rematch"] : ["Press one of the keys", "Press P", "Press R"];
  const start = hasKeys ? `${press} to start.` : "No key does anything with this set-up. Change it, or Start to watch.";
  const steps = { ready: start, paused: `${pause} to go on.`, over: `${rematch} to play again.` };
  return steps[isOut ? "over" : phase] ?? "";
}

function showPhase(newPhase, { title, reason, colour, is_out: isOut }) {
  document.body.dataset.phase = phase = newPhase;
  setText(byId("status"), title);
  setText(byId("reason"), phase === "ready" && !hasKeys ? "" : reason);
  setText(byId("next"), nextStep(isOut));
  coloured(byId("status"), colour ?? "");
  const isHalted = ["loading", "stopped"].includes(phase);
  byId("curtain").hidden = !isHalted;
  setText(byId("curtain-text"), isHalted ? `${title}. ${reason}` : "");
  byId("reconnect").hidden = phase !== "stopped";
  for (const id of ["left-pad", "right-pad", "rematch"]) byId(id).disabled = isHalted;
  for (const id of ["settings-form", "to-settings"]) byId(id).disabled = phase === "stopped";
  byId("pause").disabled = !["ready", "flying", "paused"].includes(phase);
  byId("rematch").classList.toggle("main", phase === "over" || Boolean(isOut));
  setText(byId("pause").firstChild, { ready: "Start", paused: "Resume" }[phase] ?? "Pause");
}

// After a reload, the page asks for the match of the tab that it was.
function showReplay(isThere) {
  for (const id of ["replay", "page"]) byId(id).disabled = !isThere;
  remember("last match", isThere ? tabId : null, ["sessionStorage"]);
}

const handlers = {
  welcome(message) {
    ({ backdrop } = message);
    [painter, hud] = [new Painter(byId("arena"), backdrop), new Hud(backdrop.colours)];
    [storageName, isGreeted] = [`setup ${message.signature}`, false];
    const earlier = recall("last match", ["sessionStorage"]);
    tabId = message.id;
    if (earlier) send("recover", earlier);
  },
  recovered(isKept) {
    const told = isKept ? "That ended your match, but “Save replay” still has it." : "Your last match was lost when the game stopped.";
    notify(byId("notice").textContent, told);
    showReplay(isKept);
  },
  form(message) {
    shownForm = message;
    form.show(message);
    pads.show(message.keys, message.people, backdrop.colours.slice(message.team % backdrop.colours.length));
    if (message.isLoading) showPhase("loading", { title: "Getting ready", reason: "A new world takes some seconds to compile." });
  },
  setup(setup) {
    const stored = !isGreeted && recall(storageName);
    isGreeted = true;
    form.showValues(setup);
    if (!stored || JSON.stringify(stored) === JSON.stringify(setup)) return remember(storageName, setup);
    send("restore", stored);
    notify("Your last set-up is back. “Start afresh” undoes that.");
  },
  view(view) {
    const frame = Painter.frame(view.frame, frames.at(-1));
    if (view.index === 0) frames = [];
    // The same moment again, as in a pause, makes no spark older.
    else if (view.index === shownIndex) frame.sparks = frames.pop().sparks;
    frames = [...frames.slice(-backdrop.longestLife), frame];
    shownIndex = view.index;
    hud.show(view.names, view.readout);
    if (view.workingKeys) hasKeys = view.workingKeys.some(Boolean);
    showPhase(view.phase, view.banner);
    if (view.hasReplay === byId("replay").disabled) showReplay(view.hasReplay);
    if (view.goal) setText(byId("goal"), view.goal);
    if (view.figures) form.showFigures(view.figures);
    if (view.workingKeys) pads.showWorking(view.workingKeys, view.index === 0);
    paintSoon();
  },
  file({ name, content }) {
    const href = URL.createObjectURL(new Blob([content], { type: "application/octet-stream" }));
    make("a", { href, download: name }).click();
  },
  appraisal: (appraisal) => editor.showAppraisal(appraisal),
  refusal: notify,
  notice: notify,
};

function connect() {
  showPhase("loading", { title: "Connecting", reason: "" });
  notify();
  const onStop = (reason) => {
    byId("editor").close();
    showPhase("stopped", { title: "The game has stopped", reason });
  };
  link = openLink((kind, value) => handlers[kind](value), onStop);
}

// A browser makes no click while another finger is down, so these follow the touch itself.
function onPress(id, act) {
  let finger;
  byId(id).onpointerdown = (event) => (finger = event.button === 0 ? event.pointerId : null);
  byId(id).onpointerup = (event) => {
    if (event.pointerId === finger && buttonUnder(event) === byId(id) && !byId(id).disabled) act();
    finger = null;
  };
  byId(id).onclick = (event) => event.detail === 0 && !event.pointerType && act();
}

onPress("rematch", () => send("rematch"));
onPress("pause", () => send("pause", phase === "flying"));
for (const kind of ["replay", "page", "settings"]) byId(kind).onclick = () => send(kind);
for (const kind of ["reset", "afresh"]) {
  byId(kind).onclick = () => {
    form.clearProblems();
    notify();
    send(kind);
  };
}
byId("reconnect").onclick = connect;
byId("to-settings").onclick = () => {
  send("pause", true);
  byId("settings-form").scrollIntoView({ behavior: "smooth" });
};
byId("to-arena").onclick = () => byId("stage").scrollIntoView({ behavior: "smooth" });
byId("edit").onclick = () => {
  send("pause", true);
  editor.open(shownForm);
};
addEventListener("keydown", (event) => {
  if (event.key === "Escape") document.activeElement.blur();
  const button = { r: "rematch", p: "pause" }[event.key.toLowerCase()];
  if (!button || event.defaultPrevented || !isForTheGame(event)) return;
  event.preventDefault();
  if (!event.repeat) byId(button).click();
});
document.addEventListener("visibilitychange", () => {
  if (document.hidden) send("pause", true);
});
new ResizeObserver(paintSoon).observe(byId("arena"));
connect();
