// The page's link to `rktbtl play`, which plays every tick. See playing/tab.py.
"use strict";

// Returns a function that sends a message. `receive` gets the answers, and `onStop` the reason.
function openLink(receive, onStop) {
  const socket = new WebSocket(`ws://${location.host}/game`);
  socket.onmessage = (event) => {
    const { kind, value } = JSON.parse(event.data);
    receive(kind, kind === "file" ? { ...value, content: bytesOf(value.content) } : value);
  };
  socket.onclose = (event) => onStop(event.reason || "Run rktbtl play again, and then reconnect. Your set-up is kept.");
  return (kind, value) => socket.readyState === WebSocket.OPEN && socket.send(JSON.stringify({ kind, value }));
}
