"use strict";

const byId = (id) => document.getElementById(id);
const report = JSON.parse(byId("data").textContent);
const ROW = 18; // A row's height.
const SPARE_ROWS = 40; // Drawn beyond each edge of a pane.
const PLOT = { left: 36, right: 590, top: 12, bottom: 222 };
const GRAPH = { levels: 4, perLevel: 8, forms: 8, line: 16, letter: 7.3, gapX: 56, gapY: 10 };
let shown; // The function.
let listing = []; // Its final code: each line's text, its line of IR, and its place in the source.
let current; // Its selected row.
let hits = []; // What the search has found: a pane and a row for each.
let hit; // The one that is shown.

/** Appends an element, in its parent's namespace. `text` is never read as markup. */
function add(parent, tag, attributes = {}, text = "") {
  const element = document.createElementNS(parent.namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.textContent = text;
  return parent.appendChild(element);
}

/** A list of any length, of which only the rows in view exist. */
class Pane {
  constructor(id, fill, onClick) {
    Object.assign(this, { element: byId(id), fill, onClick, count: 0, marked: new Set(), found: new Set() });
    this.element.onscroll = () => this.draw();
  }

  draw() {
    const { scrollTop, clientHeight } = this.element;
    const first = Math.max(0, Math.floor(scrollTop / ROW) - SPARE_ROWS);
    const end = Math.min(this.count, Math.ceil((scrollTop + clientHeight) / ROW) + SPARE_ROWS);
    const rows = this.element.firstChild ?? add(this.element, "section");
    Object.assign(rows.style, { height: `${this.count * ROW}px`, paddingTop: `${first * ROW}px` });
    rows.replaceChildren();
    for (let place = first; place < end; place++) {
      const row = add(rows, "div");
      row.classList.toggle("linked", Boolean(this.fill(row, place)));
      row.classList.toggle("marked", this.marked.has(place));
      row.classList.toggle("found", this.found.has(place));
      row.onclick = () => this.onClick(place);
    }
  }

  /** Marks some rows, and brings one into view. */
  mark(places, place = places.at(-1)) {
    this.marked = new Set(places);
    this.last = place;
    this.draw();
    const offset = place * ROW - this.element.scrollTop;
    if (offset < 0 || offset > this.element.clientHeight - 2 * ROW) {
      this.element.scrollTop += offset - this.element.clientHeight / 3;
      this.draw();
    }
  }
}

const placesOf = (items, accepts) => items.flatMap((item, place) => (accepts(item) ? [place] : []));
const choiceOf = (row) => shown.choices[row.choice];

const ir = new Pane("ir", (row, place) => {
  row.textContent = report.lines[place];
  row.dataset.line = place + 1;
  return shown?.linked.has(place + 1);
}, (place) => shown && selectLine(place + 1));
const code = new Pane("code", (row, place) => {
  row.textContent = shown.rows[place].text;
  return choiceOf(shown.rows[place]);
}, (place) => selectRow(place));
const final = new Pane("listing", (row, place) => {
  const [text, line, source] = listing[place];
  row.textContent = text;
  if (source) {
    add(row, "span", { title: "Mark all the code of this line" }, source).onclick = (event) => {
      event.stopPropagation();
      selectSource(source, place);
    };
  }
  return line;
}, selectListed);

function showFunction(index) {
  let own;
  [shown, own, listing] = JSON.parse(byId(`function-${index}`).textContent);
  byId("figures").textContent = own
    ? `${own.instructions} instructions, ${own.sgprs} SGPRs, ${own.vgprs} VGPRs, ${own.lds} bytes of LDS; ` +
      `${own.waves} waves, limited by ${own.limited_by}`
    : "";
  shown.linked = new Set(shown.choices.flatMap((choice) => choice.lines));
  [code.count, final.count] = [shown.rows.length, listing.length];
  drawPressure();
  ir.mark([], shown.line - 1);
  selectRow(Math.max(0, shown.rows.findIndex(choiceOf)));
  search();
}

/** Marks a row with its IR and its final code, and with the other rows whose choice `isRelated` accepts. */
function selectRow(place, isRelated = () => false) {
  current = place;
  const choice = choiceOf(shown.rows[place]);
  const lines = choice?.lines ?? [];
  code.mark(placesOf(shown.rows, (row) => choiceOf(row) && (choiceOf(row) === choice || isRelated(choiceOf(row)))), place);
  ir.mark(lines.map((line) => line - 1));
  final.mark(placesOf(listing, ([, line]) => lines.includes(line)));
  for (const end of ["x1", "x2"]) byId("cursor").setAttribute(end, plotX(place));
  describe(shown.rows[place], choice);
  drawGraph(choice?.class);
}

function selectLine(line) {
  const covers = (choice) => choice?.lines.includes(line);
  const place = shown.rows.findLastIndex((row) => covers(choiceOf(row)));
  if (place < 0) ir.mark([line - 1]);
  else selectRow(place, covers);
}

function selectListed(place) {
  const line = listing[place][1];
  if (line) selectLine(line);
  final.mark([...(line ? final.marked : []), place], place);
}

function selectSource(source, place) {
  const places = placesOf(listing, (row) => row[2] === source);
  final.mark(places, place);
  ir.mark(places.map((other) => listing[other][1] - 1));
}

/** Finds text in the code that is shown, in the names of its rules, and in the IR. */
function search() {
  const wanted = byId("search").value.toLowerCase();
  const has = (text) => wanted && text?.toLowerCase().includes(wanted);
  const rulesOf = (choice) => (choice ? [...choice.chain, choice.way.rule] : []).map((id) => report.rules[id]?.name);
  code.found = new Set(placesOf(shown.rows, (row) => has(row.text) || wanted && rulesOf(choiceOf(row)).some(has)));
  final.found = new Set(placesOf(listing, ([text, , source]) => has(text) || has(source)));
  ir.found = new Set(placesOf(report.lines, has));
  hits = [code.element.hidden ? final : code, ir].flatMap((pane) => [...pane.found].map((place) => [pane, place]));
  byId("found").textContent = wanted ? "none" : "";
  for (const pane of [code, final, ir]) pane.draw();
  showHit(0);
}

function showHit(number) {
  if (!hits.length) return;
  hit = (number + hits.length) % hits.length;
  byId("found").textContent = `${hit + 1} of ${hits.length}`;
  const [pane, place] = hits[hit];
  pane.onClick(place);
}

function describe(row, choice) {
  const detail = byId("detail");
  detail.replaceChildren();
  add(detail, "h3", {}, row.text.trim());
  add(detail, "p", { class: "faint" }, `${row.pressure[1]} vector and ${row.pressure[0]} scalar registers are live after this.`);
  if (!choice) return add(detail, "p", {}, "Selection had nothing to choose here.");
  const value = shown.classes[choice.class];
  add(detail, "p", {}, `${value.name}: ${value.knowledge}. Cost ${choice.way.cost.toFixed(2)}.`);
  const rules = [...choice.chain, choice.way.rule].filter((id) => id !== null);
  add(detail, "h3", {}, rules.length ? "Rules, in order" : "A constant, copy or tuple, which takes no rule");
  for (const rule of rules.map((id) => report.rules[id])) {
    add(add(detail, "p", {}, `${rule.name} `), "span", { class: "faint" }, rule.place);
    add(detail, "pre", {}, rule.text);
  }
  if (choice.alternatives.length) add(detail, "h3", {}, "Alternatives that lost");
  for (const way of choice.alternatives) {
    const title = add(detail, "p", {}, `${report.rules[way.rule].name} `);
    add(title, "span", { class: "faint" }, `cost ${way.cost.toFixed(2)}, ${way.verdict}`);
    add(detail, "pre", {}, way.code);
  }
}

/** Columns of classes: some that use `centre`, then itself, then its operands and theirs. */
function neighbourhood(centre) {
  const operands = (id) => shown.classes[id].forms.slice(0, GRAPH.forms).flatMap((form) => form[1]);
  const seen = new Set([centre]);
  const fresh = (ids) => {
    const column = [...new Set(ids)].filter((id) => !seen.has(id)).slice(0, GRAPH.perLevel);
    for (const id of column) seen.add(id);
    return column;
  };
  const columns = [[centre]];
  while (columns.length < GRAPH.levels - 1) columns.push(fresh(columns.at(-1).flatMap(operands)));
  const users = placesOf(shown.classes, ({ forms }) => forms.some((form) => form[1].includes(centre)));
  return [fresh(users.slice(0, 3)), ...columns].filter((column) => column.length);
}

function drawGraph(centre) {
  const svg = byId("graph");
  svg.replaceChildren();
  if (centre === undefined) return;
  const clip = (text) => (text.length > 36 ? `${text.slice(0, 35)}…` : text);
  const label = ([operator, , rule]) => (rule === null ? operator : `${operator} ← ${report.rules[rule].name}`);
  const boxes = new Map();
  let [x, height] = [10, 0];
  for (const column of neighbourhood(centre)) {
    let [y, widest] = [10, 0];
    for (const id of column) {
      const { name, forms } = shown.classes[id];
      const labels = forms.slice(0, GRAPH.forms).map(label);
      if (forms.length > GRAPH.forms) labels.push(`and ${forms.length - GRAPH.forms} more`);
      const texts = (labels[0] === name ? [name] : [name, ...labels]).map(clip);
      boxes.set(id, { x, y, texts });
      widest = Math.max(widest, ...texts.map((text) => text.length * GRAPH.letter + 14));
      y += texts.length * GRAPH.line + 8 + GRAPH.gapY;
    }
    for (const id of column) boxes.get(id).width = widest;
    [x, height] = [x + widest + GRAPH.gapX, Math.max(height, y)];
  }
  svg.setAttribute("width", x);
  svg.setAttribute("height", height);
  for (const [id, box] of boxes) drawEdges(svg, id, box, boxes);
  for (const [id, box] of boxes) drawClass(svg, id, box, id === centre);
}

function drawEdges(svg, id, box, boxes) {
  shown.classes[id].forms.slice(0, GRAPH.forms).forEach((form, place) => {
    const [x, y] = [box.x + box.width, box.y + (place + 1.7) * GRAPH.line];
    for (const to of form[1].map((operand) => boxes.get(operand)).filter(Boolean)) {
      // An operand that is not to the right is entered from the right.
      const [end, side] = to.x > box.x ? [to.x, -1] : [to.x + to.width, 1];
      add(svg, "path", { d: `M${x},${y} C${x + 30},${y} ${end + 30 * side},${to.y + 12} ${end},${to.y + 12}` });
    }
  });
}

function drawClass(svg, id, { x, y, width, texts }, isCentre) {
  const { name, knowledge, needed } = shown.classes[id];
  const group = add(svg, "g", { class: `${needed ? "needed" : ""} ${isCentre ? "marked" : ""}` });
  add(group, "title", {}, `${name}: ${knowledge}`);
  add(group, "rect", { x, y, width, height: texts.length * GRAPH.line + 8, rx: 5 });
  texts.forEach((text, place) => {
    add(group, "text", { x: x + 7, y: y + (place + 1) * GRAPH.line, class: place ? "faint" : "" }, text);
  });
  group.onclick = () => {
    const place = shown.rows.findIndex((row) => shown.choices[row.choice]?.class === id);
    if (place < 0) drawGraph(id);
    else selectRow(place);
  };
}

function plotX(place) {
  return PLOT.left + ((PLOT.right - PLOT.left) * place) / Math.max(1, shown.rows.length - 1);
}

function drawPressure() {
  const svg = byId("pressure");
  svg.replaceChildren();
  byId("peaks").replaceChildren();
  const peaks = [0, 1].map((bank) => shown.rows.reduce((most, row) => Math.max(most, row.pressure[bank]), 0));
  const top = Math.ceil(Math.max(...peaks, 1) / 4) * 4;
  const plotY = (count) => PLOT.bottom - ((PLOT.bottom - PLOT.top) * count) / top;
  for (let count = 0; count <= top; count += top / 4) {
    add(svg, "line", { x1: PLOT.left, x2: PLOT.right, y1: plotY(count), y2: plotY(count) });
    add(svg, "text", { x: PLOT.left - 6, y: plotY(count) + 4, "text-anchor": "end", class: "faint" }, count);
  }
  ["scalar", "vector"].forEach((name, bank) => {
    // Of the rows that fall on one column, the highest is drawn.
    const columns = new Map();
    shown.rows.forEach((row, place) => {
      const x = Math.round(plotX(place));
      columns.set(x, Math.max(columns.get(x) ?? 0, row.pressure[bank]));
    });
    const points = [...columns].map(([x, count]) => `${x},${plotY(count)}`);
    add(svg, "polyline", { class: name, points: points.join(" ") });
    add(byId("peaks"), "span", { class: name }, `${name}, at most ${peaks[bank]}`);
  });
  add(svg, "line", { id: "cursor", y1: PLOT.top, y2: PLOT.bottom });
}

function moveTo(place) {
  selectRow(Math.min(Math.max(place, 0), shown.rows.length - 1));
}

function showListing(isFinal) {
  byId("listing").hidden = !isFinal;
  byId("code").hidden = isFinal;
  byId("show-listing").setAttribute("aria-pressed", isFinal);
  byId("show-code").setAttribute("aria-pressed", !isFinal);
  for (const pane of [code, final]) pane.mark([...pane.marked]);
  search();
}

/** Calls `move` with 1 or -1 for the arrow keys. */
const arrows = (move) => (event) => {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!step) return;
  event.preventDefault();
  move(step);
};

document.title = byId("title").textContent = `${report.file} for ${report.target}`;
byId("answer").textContent = report.answer;
byId("answer").hidden = !report.answer;
ir.count = report.lines.length;
for (const name of report.names) add(byId("function"), "option", {}, name);
if (report.names.length) {
  byId("function").onchange = (event) => showFunction(event.target.selectedIndex);
  byId("show-code").onclick = () => showListing(false);
  byId("show-listing").onclick = () => showListing(true);
  byId("search").oninput = search;
  byId("search").onkeydown = (event) => event.key === "Enter" && showHit(hit + (event.shiftKey ? -1 : 1));
  byId("code").onkeydown = arrows((step) => moveTo(current + step));
  byId("listing").onkeydown = arrows((step) => {
    selectListed(Math.min(Math.max((final.last ?? -1) + step, 0), listing.length - 1));
  });
  byId("pressure").onclick = (event) => {
    const toPlot = byId("pressure").getScreenCTM().inverse();
    const { x } = new DOMPoint(event.clientX, event.clientY).matrixTransform(toPlot);
    moveTo(Math.round(((x - PLOT.left) / (PLOT.right - PLOT.left)) * (shown.rows.length - 1)));
  };
  window.onresize = () => [ir, code, final].forEach((pane) => pane.draw());
  showFunction(0);
} else {
  ir.draw();
  add(byId("detail"), "p", {}, "The input defines no function.");
}
