// Runs a program that was compiled from Python. See exporting/page/compiling.py.
// `runInstructions` is generated with it, and uses the helpers below.
"use strict";

const oneFloat = new Float32Array(1);
const itsBits = new Int32Array(oneFloat.buffer);
const bitsOf = (number) => ((oneFloat[0] = number), itsBits[0]);
const floatOf = (bits) => ((itsBits[0] = bits), oneFloat[0]);

function roundToEven(number) {
  const nearest = Math.round(number);
  return nearest - number === 0.5 && nearest % 2 ? nearest - 1 : nearest;
}

function countBits(bits) {
  let count = 0;
  for (bits |= 0; bits; bits &= bits - 1) count++;
  return count;
}

// As Python's `format` does, for the specifications of `FORMAT` in exporting/page/exploring.py.
function formatted(number, spec) {
  const [, plus, width, digits, kind] = spec.match(/(\+?)(0?\d*)(?:\.(\d+))?(.?)/);
  const size = Math.abs(number);
  const general = (precision) => String(Number(size.toPrecision(Math.max(precision, 1))));
  const writers = {
    d: () => String(size),
    f: () => size.toFixed(digits ?? 6),
    g: () => general(digits ?? 6),
    "%": () => `${(100 * size).toFixed(digits ?? 6)}%`,
    "": () => general(digits ?? 7).replace(/^\d+$/, "$&.0"),
  };
  const [sign, text] = [number < 0 ? "-" : plus, writers[kind]()];
  return width.startsWith("0") ? sign + text.padStart(width - sign.length, "0") : (sign + text).padStart(width);
}

class Machine {
  #cells;
  #code;
  #inputs;
  #layers = new Map();
  #functions = new Map();
  #lastSizes = new Map();

  constructor({ size, constants, operations, columns, layers, matrices, inputs, functions }) {
    this.#inputs = inputs;
    this.#cells = new Float64Array(size);
    new Float64Array(bytesOf(constants[1]).buffer).forEach((value, at) => (this.#cells[constants[0][at]] = value));
    this.#code = new Int32Array(5 * operations.length);
    operations.forEach((operation, at) => (this.#code[5 * at] = operation));
    columns.forEach((differences, column) => {
      for (let at = 0, cell = 0; at < differences.length; at++) this.#code[5 * at + column + 1] = cell += differences[at];
    });
    const weights = matrices.map((text) => new Float32Array(bytesOf(text).buffer));
    for (const [first, [matrix, sources]] of layers) {
      this.#layers.set(first, { weights: weights[matrix], sources, vector: new Float64Array(sources.length) });
    }
    for (const [name, template] of Object.entries(functions)) this.#functions.set(name, this.#filler(template));
  }

  // The cells of an input, to read or to write.
  input(name) {
    const [first, count] = this.#inputs[name];
    return this.#cells.subarray(first, first + count);
  }

  call(name) {
    return this.#functions.get(name)();
  }

  #runLayer = (first) => {
    const { weights, sources, vector } = this.#layers.get(first);
    const cells = this.#cells;
    for (let at = 0; at < vector.length; at++) vector[at] = cells[sources[at]];
    for (let weight = 0, to = first; weight < weights.length; to++) {
      let sum = 0;
      for (let at = 0; at < vector.length; at++) sum += vector[at] * weights[weight++];
      cells[to] = Math.fround(sum);
    }
  };

  // Returns a function that fills a template in. See exporting/page/templates.py.
  #filler(node) {
    if (node === null || typeof node !== "object") return () => node;
    const lazily = (child) => {
      let fill;
      return () => (fill ??= this.#filler(child))();
    };
    if (Array.isArray(node)) return this.#listFiller(node);
    if ("cells" in node) {
      const read = (cell) => (Array.isArray(cell) ? cell.map(read) : this.#cells[cell]);
      return () => read(node.cells);
    }
    if ("run" in node) {
      const [[start, end], then] = [node.run, this.#filler(node.then)];
      return () => (runInstructions(this.#code, this.#cells, start, end, this.#runLayer), then());
    }
    if ("if" in node) {
      const [condition, yes, no] = [this.#filler(node.if), lazily(node.yes), lazily(node.no)];
      return () => (condition() !== 0 ? yes() : no());
    }
    if ("row" in node) {
      const [rows, item] = [this.input("rows"), lazily(node.item)];
      return () => Array.from({ length: node.count }, (_, at) => ((rows[node.row] = at), item())).filter((each) => each !== null);
    }
    if ("entries" in node) {
      const entries = this.#filler(node.entries);
      return () => Object.fromEntries(entries());
    }
    if ("changed" in node) {
      const [name, sizes, value] = [this.#filler(node.changed), this.#filler(node.sizes), lazily(node.value)];
      return () => {
        const [key, now] = [name(), JSON.stringify(sizes())];
        return this.#lastSizes.get(key) === now ? null : (this.#lastSizes.set(key, now), value());
      };
    }
    return this.#textFiller(node);
  }

  #listFiller(nodes) {
    const fillers = nodes.map((node) => this.#filler(node));
    if (!nodes.some((node) => node?.row !== undefined)) return () => fillers.map((fill) => fill());
    return () => fillers.flatMap((fill, at) => (nodes[at]?.row === undefined ? [fill()] : fill()));
  }

  #textFiller(node) {
    const parts = this.#filler(node.text ?? node.texts ?? node.number);
    if ("text" in node) return () => parts().join("");
    if ("format" in node) return () => formatted(parts(), node.format);
    return () => {
      const whole = parts().filter(Boolean).join(node.join);
      return whole && node.prefix + whole;
    };
  }
}
