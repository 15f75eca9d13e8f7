// What outlasts a reload. A tab prefers its own copy, and a new tab takes the latest of any.
"use strict";

const STORES = ["sessionStorage", "localStorage"];

function remember(name, value, stores = STORES) {
  try {
    for (const store of stores) window[store].setItem(name, JSON.stringify(value));
  } catch {
    // The browser is set to keep nothing.
  }
}

function recall(name, stores = STORES) {
  try {
    return JSON.parse(stores.map((store) => window[store].getItem(name)).find(Boolean) ?? null);
  } catch {
    return null;
  }
}
