// Zoom, search and tooltips for the flame graph that src/output/flame_graph.c writes. This goes
// into a CDATA section as it is. Names reach the page only as text.
"use strict";

/**
 * A name in three pieces, of which the middle one is shown where room is short; then the cost of
 * all stacks that have it, and in a comparison their old cost.
 * @typedef {[string, string, string, number, number?]} Name
 */

/**
 * @typedef {object} Data
 * @property {number} width Lengths are in pixels, and flags are 0 or 1.
 * @property {number} top Where the boxes start.
 * @property {number} margin
 * @property {number} row
 * @property {number} padding
 * @property {number} letterWidth
 * @property {number} leastWidth Of a box that is drawn.
 * @property {number} fillsWindow
 * @property {number} isTopDown
 * @property {number} isInverted
 * @property {number} isComparison
 * @property {number} isPartial Whether narrow boxes were left out of the file.
 * @property {string} unit
 * @property {string} metric
 * @property {Name[]} names
 * @property {[number, number, number, number, number, number?, number?][]} boxes Depth first:
 *   depth, name, paint, cost and own cost; in a comparison, then the old two.
 */

/**
 * @typedef {object} Box
 * @property {number} index
 * @property {number} end The index after its last descendant.
 * @property {Box | undefined} parent
 * @property {number} depth
 * @property {string} name
 * @property {Name} pieces
 * @property {number} paint
 * @property {number} cost
 * @property {number} own
 * @property {number} oldCost
 * @property {number} oldOwn
 * @property {number} left In the unit of costs, like the next two.
 * @property {number} width
 * @property {number} used How much of it its callees cover.
 */

const picture = document.documentElement;
/** @type {Data} */
const data = JSON.parse(element("data").textContent ?? "");
const boxes = readBoxes();
const root = /** @type {Box} */ (boxes[0]);

const view = {
  width: data.width,
  height: Number(picture.getAttribute("height")),
  zoomed: root,
  /** @type {Box | undefined} Where the keyboard is. */
  chosen: undefined,
  /** @type {Set<string> | undefined} */
  matches: undefined,
  /** @type {Map<Element, Box>} */
  drawn: new Map(),
};

/** @param {string} id */
function element(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * @param {Element} parent
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 */
function add(parent, tag, attributes, text = "") {
  const isHtml = ["div", "span", "input", "button"].includes(tag);
  const child = document.createElementNS(
    isHtml ? "http://www.w3.org/1999/xhtml" : picture.namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) child.setAttribute(name, String(value));
  child.textContent = text;
  return parent.appendChild(child);
}

/** @param {Name} name */
function wholeName(name) {
  return name[0] + name[1] + name[2];
}

function readBoxes() {
  /** @type {Box[]} */
  const path = [];
  return data.boxes.map(([depth, name, paint, cost, own, oldCost = 0, oldOwn = 0], index) => {
    for (const closed of path.splice(depth)) closed.end = index;
    const parent = path[depth - 1];
    const pieces = data.names[name] ?? ["", "", "", 0];
    const room = parent ? parent.width - parent.used : Infinity;
    const width = Math.min(Math.max(cost, 0) + Math.max(oldCost, 0), room);
    const box = {
      index, end: data.boxes.length, parent, depth, name: wholeName(pieces), pieces, paint,
      cost, own, oldCost, oldOwn, left: parent ? parent.left + parent.used : 0, width, used: 0,
    };
    if (parent) parent.used += width;
    path.push(box);
    return box;
  });
}

/** @param {number} value */
function quantity(value) {
  /** @type {[number, string][]} */
  const steps = data.unit === "ms" ? [[1e3, "s"], [1, "ms"], [1e-3, "µs"]]
    : data.unit === "bytes" ? [[1e12, "TB"], [1e9, "GB"], [1e6, "MB"], [1e3, "kB"], [1, "B"]] : [];
  const step = steps.find(([size]) => Math.abs(value) >= size) ?? steps[steps.length - 1];
  if (!step) return `${value.toLocaleString("en-US")} ${data.metric}`;
  const scaled = value / step[0];
  const digits = Math.abs(scaled) >= 100 ? 0 : Math.abs(scaled) >= 10 ? 1 : 2;
  return `${scaled.toLocaleString("en-US", { maximumFractionDigits: digits })} ${step[1]}`;
}

/**
 * @param {number} part
 * @param {number} whole
 */
function share(part, whole) {
  const percent = whole ? 100 * part / whole : 0;
  return percent > 0 && percent < 0.1 ? `${percent.toPrecision(1)}%` : `${percent.toFixed(1)}%`;
}

/**
 * @param {number} before
 * @param {number} after
 */
function change(before, after) {
  if (before === after) return `${quantity(after)}, no change`;
  const sign = after > before ? "+" : "-";
  const size = Math.abs(after - before);
  const relative = !before ? "new" : !after ? "gone" : sign + share(size, before);
  return `${quantity(before)} → ${quantity(after)}: ${sign}${quantity(size)}, ${relative}`;
}

/** @param {Box} box */
function describe(box) {
  const hasOwn = box !== root && !data.isInverted;
  if (data.isComparison) {
    const own = hasOwn && (box.own || box.oldOwn) ? [`itself ${change(box.oldOwn, box.own)}`] : [];
    return [change(box.oldCost, box.cost), ...own];
  }
  const total = box.pieces[3];
  const isInZoom = view.zoomed !== root && box.depth > view.zoomed.depth;
  return [
    `${quantity(box.cost)}, ${share(box.cost, root.cost)} of all` +
      (isInZoom ? `, ${share(box.cost, view.zoomed.cost)} of the zoomed box` : ""),
    ...hasOwn && box.own ? [`itself ${quantity(box.own)}, ${share(box.own, root.cost)}`] : [],
    ...total > box.cost ? [`everywhere ${quantity(total)}, ${share(total, root.cost)}`] : [],
  ];
}

/**
 * As much of the text as fits. East Asian letters take two columns.
 * @param {string} text
 * @param {number} columns
 */
function fitting(text, columns) {
  let size = 0;
  for (const letter of text) {
    columns -= letter >= "\u2e80" ? 2 : 1;
    if (columns < 0) break;
    size += letter.length;
  }
  return text.slice(0, size);
}

/**
 * @param {Box} box
 * @param {number} columns
 */
function label(box, columns) {
  const [, core, after] = box.pieces;
  const method = after ? core.replace(/^.*[^.]\.(?=[^.]*$)/, "") : core;
  return [box.name, core, method].find((text) => fitting(text, columns) === text) ??
    `${fitting(method, columns - 1)}…`;
}

/** @param {Box} box */
function place(box) {
  const inner = view.width - 2 * data.margin;
  const { left, width, depth } = view.zoomed;
  const isCaller = box.depth <= depth;
  return {
    x: data.margin + (isCaller ? 0 : inner * (box.left - left) / width),
    y: data.isTopDown ? data.top + box.depth * data.row
      : view.height - data.margin - (box.depth + 1) * data.row,
    width: isCaller ? inner : inner * box.width / width,
    height: data.row - 1,
  };
}

function visibleBoxes() {
  const visible = [];
  for (let box = view.zoomed.parent; box; box = box.parent) visible.push(box);
  const least = view.zoomed.width * data.leastWidth / (view.width - 2 * data.margin);
  return visible.concat(
    boxes.slice(view.zoomed.index, view.zoomed.end).filter((box) => box.width >= least));
}

function draw() {
  const visible = visibleBoxes();
  const rows = visible.reduce((most, box) => Math.max(most, box.depth + 1), 0);
  // It never shrinks, so that boxes stay under the pointer.
  const grown = Math.max(0, data.top + rows * data.row + data.margin - view.height);
  view.height += grown;
  picture.setAttribute("width", String(view.width));
  picture.setAttribute("height", String(view.height));
  picture.setAttribute("viewBox", `0 0 ${view.width} ${view.height}`);
  if (!data.isTopDown) scrollBy(0, grown);

  const layer = element("boxes");
  layer.replaceChildren();
  view.drawn.clear();
  for (const box of visible) {
    const group = add(layer, "g", { "aria-label": box.name });
    const rectangle = place(box);
    add(group, "rect", { class: `p${box.paint}`, ...rectangle });
    const columns = Math.floor((rectangle.width - 2 * data.padding) / data.letterWidth);
    if (columns >= 3) {
      add(group, "text", { x: rectangle.x + data.padding, y: rectangle.y + data.row - 5 },
        label(box, columns));
    }
    view.drawn.set(group, box);
  }
  element("reset").hidden = view.zoomed === root;
  mark();
}

function mark() {
  element("boxes").setAttribute("class", view.matches ? "live searching" : "live");
  for (const [group, box] of view.drawn) {
    group.classList.toggle("caller", box.depth < view.zoomed.depth);
    group.classList.toggle("chosen", box === view.chosen);
    group.classList.toggle("match", box !== root && Boolean(view.matches?.has(box.name)));
  }
  element("matched").textContent = view.matches ? matchedShare(view.matches) : "";
}

/**
 * A stack counts once, however many of its frames match. Where boxes were left out, a function's
 * own total may be the closer bound.
 * @param {Set<string>} matches
 */
function matchedShare(matches) {
  let cost = 0, oldCost = 0, next = 1;
  for (const box of boxes) {
    if (box.index < next || !matches.has(box.name)) continue;
    cost += box.cost;
    oldCost += box.oldCost;
    next = box.end;
  }
  for (const name of data.names.filter((name) => matches.has(wholeName(name)))) {
    cost = Math.max(cost, name[3]);
    oldCost = Math.max(oldCost, name[4] ?? 0);
  }
  if (!matches.size) return data.isPartial ? "No match among the names kept" : "No match";
  const old = data.isComparison ? `${share(oldCost, root.oldCost)} → ` : "";
  return `Matched: ${data.isPartial ? "at least " : ""}${old}${share(cost, root.cost)}`;
}

/**
 * Ignores case. Names are full of brackets, so text that is in a name is taken as it is, and any
 * other as a regular expression.
 * @param {string} text
 */
function search(text) {
  const names = data.names.slice(1).map(wholeName);
  let found = names.filter((name) => name.toLowerCase().includes(text.toLowerCase()));
  try {
    const pattern = new RegExp(text, "i");
    if (!found.length) found = names.filter((name) => pattern.test(name));
  } catch {
    // It is not a pattern, or not yet.
  }
  view.matches = text ? new Set(found) : undefined;
  mark();
}

/** @param {Box} box */
function zoom(box) {
  view.zoomed = box;
  element("tooltip").replaceChildren();
  draw();
}

/**
 * @param {Box | undefined} box
 * @param {number} x Where the pointer is.
 */
function showTooltip(box, x) {
  const tooltip = element("tooltip");
  tooltip.replaceChildren();
  if (!box) return;
  const columns = Math.min(110, Math.floor((view.width - 4 * data.margin) / data.letterWidth));
  const lines = [box.name, ...describe(box)].flatMap((text) => {
    const parts = [];
    for (let part; (part = fitting(text, columns)); text = text.slice(part.length)) {
      parts.push(part);
    }
    return parts;
  });
  const paper = add(tooltip, "rect", { rx: 3, height: 15 * lines.length + 9 });
  const width = 16 + Math.max(...lines.map((line, i) => /** @type {SVGTextElement} */ (
    add(tooltip, "text", { x: 8, y: 16 + 15 * i }, line)).getComputedTextLength()));
  paper.setAttribute("width", String(width));
  const { y } = place(box);
  const height = 15 * lines.length + 13;
  const fitsBelow = y + data.row + height <= Math.min(view.height, scrollY + innerHeight);
  const left = Math.max(0, Math.min(x, view.width - data.margin - width));
  const top = fitsBelow ? y + data.row + 4 : Math.max(0, y - height);
  tooltip.setAttribute("transform", `translate(${left} ${top})`);
}

/** @param {Event} event */
function boxAt(event) {
  const group = /** @type {Element} */ (event.target).closest("g");
  return group ? view.drawn.get(group) : undefined;
}

/** @param {string} key */
function moveByKey(key) {
  const from = view.chosen ?? view.zoomed;
  const shown = [...view.drawn.values()];
  const row = shown.filter((box) => box.depth === from.depth);
  const callee = shown.filter((box) => box.parent === from).sort((a, b) => b.width - a.width)[0];
  /** @type {Record<string, Box | undefined>} */
  const targets = {
    ArrowLeft: row[row.indexOf(from) - 1],
    ArrowRight: row[row.indexOf(from) + 1],
    ArrowUp: data.isTopDown ? from.parent : callee,
    ArrowDown: data.isTopDown ? callee : from.parent,
  };
  view.chosen = targets[key] ?? from;
  mark();
  picture.querySelector(".chosen")?.scrollIntoView({ block: "nearest", inline: "nearest" });
  showTooltip(view.chosen, place(view.chosen).x);
}

/**
 * @param {KeyboardEvent} event
 * @param {HTMLInputElement} input
 */
function onKey(event, input) {
  const isFind = event.key === "f" && (event.ctrlKey || event.metaKey);
  const isInGraph = !(event.target instanceof HTMLElement);
  if (event.key === "Escape") {
    input.value = "";
    input.blur();
    view.chosen = view.matches = undefined;
    zoom(root);
  } else if (isFind || (event.key === "/" && isInGraph)) {
    input.focus();
    input.select();
  } else if (isInGraph && event.key === "Enter" && view.chosen) {
    zoom(view.chosen);
  } else if (isInGraph && event.key.startsWith("Arrow") && !event.altKey) {
    moveByKey(event.key);
  } else {
    return;
  }
  event.preventDefault();
}

function addControls() {
  const holder = add(element("bar"), "foreignObject", { width: "100%", height: 34 });
  const controls = add(add(holder, "div", { id: "controls" }), "div", {});
  add(controls, "span", { id: "matched", role: "status" });
  add(controls, "button", { id: "reset" }, "Reset zoom")
    .addEventListener("click", () => zoom(root));
  const input = /** @type {HTMLInputElement} */ (add(controls, "input", {
    id: "search", type: "search", placeholder: "Search: text or regex (/)", "aria-label": "Search",
  }));
  input.addEventListener("input", () => search(input.value));
  addEventListener("keydown", (event) => onKey(event, input));
}

function fitWindow() {
  // 16 is room for a scroll bar.
  if (data.fillsWindow) view.width = Math.max(data.width, innerWidth - 16);
  draw();
}

function start() {
  addControls();
  add(picture, "g", { id: "tooltip" });
  const layer = element("boxes");
  layer.addEventListener("click", (event) => {
    view.chosen = undefined;
    zoom(boxAt(event) ?? view.zoomed);
  });
  layer.addEventListener("mousemove", (event) => showTooltip(boxAt(event), event.pageX));
  layer.addEventListener("mouseleave", () => showTooltip(undefined, 0));
  // The heading has the notes, so the root is brought into view only if the heading can follow.
  const canFollow = () => data.top < innerHeight / 3;
  addEventListener("scroll", () => {
    element("bar").setAttribute("transform", `translate(0 ${canFollow() ? scrollY : 0})`);
  });
  addEventListener("resize", fitWindow);
  fitWindow();
  if (!data.isTopDown && canFollow()) scrollTo(0, view.height);
}

start();
