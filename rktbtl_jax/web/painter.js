// Paints the frames of core/marks.py on a canvas, as watching/painter.py does in an array.
"use strict";

const LEAST_TEXT = 11; // pixels high

class Painter {
  #canvas;
  #pen;
  #backdrop;
  #sky = document.createElement("canvas");
  #skyShape;
  #leastText;
  #outlines = new WeakMap();

  constructor(canvas, backdrop) {
    this.#canvas = canvas;
    this.#pen = canvas.getContext("2d", { alpha: false });
    this.#backdrop = backdrop;
    this.#sky.width = 0;
  }

  // A frame that came without shapes has those of the one before.
  static frame([shapes, sparks, marks, labels], before) {
    return { shapes: shapes ?? before.shapes, sparks, marks, labels };
  }

  paint(frames, index) {
    const { shapes, marks, labels } = frames[index];
    if (!this.#fit(shapes.backdrop ?? this.#backdrop.sky)) return;
    this.#pen.resetTransform();
    this.#pen.globalAlpha = 1;
    this.#pen.drawImage(this.#sky, 0, 0);
    for (let born = Math.max(index - this.#backdrop.longestLife, 0); born <= index; born++) {
      for (const [[shape, x, y, angle, width, height], life, dx, dy, growth] of frames[born].sparks) {
        const left = 1 - (index - born) / life;
        if (left <= 0) continue;
        const gone = 1 - left ** 2;
        const swell = 1 + growth * gone;
        const place = [x + dx * gone, y + dy * gone, angle, width * swell, height * swell];
        this.#fill(this.#pen, shapes[shape], place, left);
      }
    }
    for (const [shape, ...place] of marks) this.#fill(this.#pen, shapes[shape], place, 1);
    for (const label of labels) this.#write(label);
  }

  // Marks a seat on top of the frame.
  encircle([x, y], text, colour) {
    const pen = Object.assign(this.#pen, { globalAlpha: 1, strokeStyle: "#f2f4fb", lineWidth: this.#leastText / 8 });
    const radius = Math.max(34, this.#leastText);
    this.#moveTo(pen, x, y);
    pen.setLineDash([radius / 3, radius / 5]);
    pen.beginPath();
    pen.arc(0, 0, radius, 0, 2 * Math.PI);
    pen.stroke();
    this.#write([text, x, y + 1.2 * radius, 24, colour, 0.5, Infinity]);
  }

  // Gives the canvas a pixel for each of the screen's. False while it is hidden.
  #fit(sky) {
    const { width, height } = this.#backdrop;
    const { clientWidth, clientHeight } = this.#canvas;
    const shown = Math.min(clientWidth, (clientHeight * width) / height);
    this.#leastText = (LEAST_TEXT * width) / shown;
    const pixels = Math.round(shown * devicePixelRatio);
    if (pixels > 0 && (pixels !== this.#sky.width || sky !== this.#skyShape)) {
      this.#skyShape = sky;
      for (const canvas of [this.#canvas, this.#sky]) {
        canvas.width = pixels;
        canvas.height = Math.round((pixels * height) / width);
      }
      this.#fill(this.#sky.getContext("2d"), sky, [0, 0, 0, 1, 1], 1);
    }
    return pixels > 0;
  }

  #moveTo(pen, x, y) {
    const { width, height } = this.#canvas;
    pen.setTransform(width / this.#backdrop.width, 0, 0, -height / this.#backdrop.height, 0, height);
    pen.translate(x, y);
  }

  #fill(pen, shape, [x, y, angle, width, height], opacity) {
    if (!this.#outlines.has(shape)) {
      const outline = ([colour, points]) => [colour, new Path2D(`M${points.join(" ")}Z`)];
      this.#outlines.set(shape, shape.map(outline));
    }
    this.#moveTo(pen, x, y);
    pen.rotate(angle);
    pen.scale(width, height);
    pen.globalAlpha = opacity;
    for (const [colour, path] of this.#outlines.get(shape)) {
      pen.fillStyle = colour;
      pen.fill(path);
    }
  }

  #write([text, x, y, size, colour, anchor, room]) {
    const pen = this.#pen;
    pen.font = `bold ${size}px "DejaVu Sans", Verdana, sans-serif`;
    const length = pen.measureText(text).width;
    const zoom = Math.max(Math.min(1, room / length), this.#leastText / size);
    // Text that grew to stay legible must not leave the picture.
    const left = Math.max(Math.min(x - anchor * length * zoom, this.#backdrop.width - length * zoom), 0);
    this.#moveTo(pen, left, y);
    pen.scale(zoom, -zoom);
    pen.fillStyle = colour;
    pen.fillText(text, 0, 0);
  }
}
