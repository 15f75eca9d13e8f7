// The shapes of core/marks.py as small pictures, and a legend of them.
"use strict";

function icon(shape) {
  const svg = (tag, attributes) => {
    const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
    for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
    return element;
  };
  const picture = svg("svg", { class: "icon", "aria-hidden": true });
  const outlines = shape.map(([fill, points]) => [fill, points.map(([x, y]) => [x, -y])]);
  picture.append(...outlines.map(([fill, points]) => svg("polygon", { fill, points: points.join(" ") })));
  const along = (axis) => outlines.flatMap(([, points]) => points.map((point) => point[axis]));
  if (shape.length) {
    const [left, top] = [Math.min(...along(0)), Math.min(...along(1))];
    picture.setAttribute("viewBox", [left, top, Math.max(...along(0)) - left, Math.max(...along(1)) - top].join(" "));
  }
  return picture;
}

function showLegend(signs) {
  const line = ([name, meaning, shape]) => make("li", {}, icon(shape), make("span", {}, make("b", {}, name), " ", meaning));
  byId("legend").replaceChildren(...signs.map(line));
  byId("legend").parentElement.hidden = !signs.length;
}
