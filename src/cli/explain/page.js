"use strict";

const byId = (id) => document.getElementById(id);
const { report, listing, figures, answer } = JSON.parse(byId("data").textContent);
const PLOT = { left: 36, right: 590, top: 12, bottom: 222 };
const GRAPH = { levels: 4, perLevel: 8, forms: 8, line: 16, letter: 7.3, gapX: 56, gapY: 10 };
let shown; // The function.
let current; // Its selected row.

/** Appends an element, in its parent's namespace. `text` is never read as markup. */
function add(parent, tag, attributes = {}, text = "") {
  const element = document.createElementNS(parent.namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.textContent = text;
  return parent.appendChild(element);
}

function reveal(element) {
  if (!element) return;
  const pane = element.parentNode;
  const offset = element.getBoundingClientRect().top - pane.getBoundingClientRect().top;
  if (offset < 0 || offset > pane.clientHeight - 36) pane.scrollTop += offset - pane.clientHeight / 3;
}

function showFunction(index) {
  shown = report.functions[index];
  const own = figures.find((entry) => entry.name === shown.name);
  byId("figures").textContent = own
    ? `${own.instructions} instructions, ${own.sgprs} SGPRs, ${own.vgprs} VGPRs, ${own.waves} waves`
    : "";
  const linked = new Set(shown.choices.flatMap((choice) => choice.lines));
  for (const line of byId("ir").children) line.className = linked.has(+line.dataset.line) ? "linked" : "";
  byId("code").replaceChildren();
  shown.rows.forEach((row, place) => {
    const line = add(byId("code"), "div", { class: row.choice === null ? "" : "linked" }, row.text);
    line.onclick = () => selectRow(place);
  });
  drawPressure();
  reveal(byId("ir").children[shown.line - 1]);
  selectRow(Math.max(0, shown.rows.findIndex((row) => row.choice !== null)));
}

/** Marks a row with its IR, and with the other rows whose choice `isRelated` accepts. */
function selectRow(place, isRelated = () => false) {
  current = place;
  const choice = shown.choices[shown.rows[place].choice];
  for (const old of document.querySelectorAll(".code .marked")) old.classList.remove("marked");
  shown.rows.forEach((row, other) => {
    const its = shown.choices[row.choice];
    if (its && (its === choice || isRelated(its))) byId("code").children[other].classList.add("marked");
  });
  const lines = (choice?.lines ?? []).map((line) => byId("ir").children[line - 1]);
  for (const line of lines) line.classList.add("marked");
  reveal(lines.at(-1));
  reveal(byId("code").children[place]);
  for (const end of ["x1", "x2"]) byId("cursor").setAttribute(end, plotX(place));
  describe(shown.rows[place], choice);
  drawGraph(choice?.class);
}

function selectLine(line) {
  const covers = (choice) => choice?.lines.includes(line);
  const place = shown.rows.findLastIndex((row) => covers(shown.choices[row.choice]));
  if (place < 0) return;
  showListing(false);
  selectRow(place, covers);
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
  const users = [...shown.classes.keys()].filter((id) => operands(id).includes(centre));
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
    const points = shown.rows.map((row, place) => `${plotX(place)},${plotY(row.pressure[bank])}`);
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
}

document.title = byId("title").textContent = `${report.file} for ${report.target}`;
byId("listing").textContent = listing;
byId("answer").textContent = answer;
byId("answer").hidden = !answer;
report.lines.forEach((text, place) => {
  add(byId("ir"), "div", { "data-line": place + 1 }, text).onclick = () => shown && selectLine(place + 1);
});
for (const { name } of report.functions) add(byId("function"), "option", {}, name);
byId("function").onchange = (event) => showFunction(event.target.selectedIndex);
byId("show-code").onclick = () => showListing(false);
byId("show-listing").onclick = () => showListing(true);
if (report.functions.length) {
  byId("code").onkeydown = (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!step) return;
    event.preventDefault();
    moveTo(current + step);
  };
  byId("pressure").onclick = (event) => {
    const toPlot = byId("pressure").getScreenCTM().inverse();
    const { x } = new DOMPoint(event.clientX, event.clientY).matrixTransform(toPlot);
    moveTo(Math.round(((x - PLOT.left) / (PLOT.right - PLOT.left)) * (shown.rows.length - 1)));
  };
  showFunction(0);
} else {
  add(byId("detail"), "p", {}, "The input defines no function.");
}
