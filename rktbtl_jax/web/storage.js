// What outlasts a reload. A tab prefers its own copy, and a new tab takes the latest of any.
"use strict";

function remember(name, value) {
  try {
    for (const storage of [sessionStorage, localStorage]) storage.setItem(name, JSON.stringify(value));
  } catch {
    // The browser is set to keep nothing.
  }
}

function recall(name) {
  try {
    return JSON.parse(sessionStorage.getItem(name) ?? localStorage.getItem(name));
  } catch {
    return null;
  }
}
