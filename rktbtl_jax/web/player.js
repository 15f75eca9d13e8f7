// Plays the film that a replay's page holds.

async function unpack(text) {
  const bytes = Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Response(stream).json();
}

function play({ backdrop, frames: abridged, seconds }) {
  const [canvas, toggle, scrubber, clock, speed] = ["arena", "toggle", "scrubber", "clock", "speed"].map(
    (id) => document.getElementById(id),
  );
  const painter = new Painter(canvas, backdrop);
  const frames = [];
  for (const frame of abridged) frames.push(Painter.frame(frame, frames.at(-1)));
  const last = frames.length - 1;
  let [index, time, request] = [0, 0, null];

  function show() {
    painter.paint(frames, index);
    scrubber.value = index;
    clock.textContent = `${seconds[index].toFixed(1)} s`;
    toggle.textContent = request === null ? "Play" : "Pause";
  }

  function advance(before) {
    request = requestAnimationFrame((now) => {
      // A hidden tab gets no frames, and should go on from where it was.
      time += Math.min((now - (before ?? now)) / 1000, 0.25) * speed.value;
      while (index < last && (seconds[index] + seconds[index + 1]) / 2 <= time) index++;
      request = null;
      if (index < last) advance(now);
      show();
    });
  }

  function stopAt(wanted) {
    cancelAnimationFrame(request);
    request = null;
    index = Math.min(Math.max(wanted, 0), last);
    time = seconds[index];
    show();
  }

  function playOrPause() {
    if (request !== null) return stopAt(index);
    if (index === last) stopAt(0);
    advance();
    show();
  }

  toggle.onclick = canvas.onclick = playOrPause;
  scrubber.max = last;
  scrubber.oninput = () => stopAt(scrubber.valueAsNumber);
  addEventListener("keydown", (event) => {
    if (event.altKey || event.ctrlKey || event.metaKey || event.target === speed) return;
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (step) stopAt(index + step);
    else if (event.key === " " && event.target !== toggle) playOrPause();
    else return;
    event.preventDefault();
  });
  new ResizeObserver(show).observe(canvas);
  if (!matchMedia("(prefers-reduced-motion: reduce)").matches) playOrPause();
}

unpack(document.getElementById("film").textContent).then(play);
