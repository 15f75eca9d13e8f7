// Making elements. Text always goes in as text, and never as HTML.
"use strict";

const byId = (id) => document.getElementById(id);

function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

// Unchanged text is left alone, so that a screen reader does not say it again.
function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

function coloured(element, colour) {
  element.style.setProperty("--colour", colour);
  return element;
}

const buttonUnder = ({ clientX, clientY }) => document.elementFromPoint(clientX, clientY)?.closest("button");
const hasModifier = (event) => event.altKey || event.ctrlKey || event.metaKey;
