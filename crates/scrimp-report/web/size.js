// The size page: a treemap and a list of the same groups, and the assembly of a symbol.
import { byId, change, count, element, fill, load, table } from "./dom.js";

/**
 * @typedef {[names: number[], flash: number, ram: number]} Part
 * @typedef {{ technique: string, function: string, line: number | null, before: number, after: number }} Change
 * @typedef {object} Data
 * @property {string[]} names
 * @property {Part[]} parts
 * @property {Part[] | null} old
 * @property {string[]} groupings
 * @property {[string, string][]} assembly
 * @property {string[]} stack
 * @property {{ savings: { technique: string, bytes: number | null }[], changes: Change[] } | null} link
 * @typedef {{ name: number, bytes: number, old: number, area: number, rows: Row[] }} Group
 * @typedef {{ names: number[], bytes: number, old: number }} Row
 * @typedef {{ left: number, top: number, width: number, height: number }} Box
 */

/** @type {Data} */
const data = load();
const assembly = new Map(data.assembly);
const [SECTION, SYMBOL, FUNCTION, FILE, CRATE] = [0, 1, 2, 3, 4];
/** What each level of zoom groups by. @type {Record<string, number[]>} */
const LEVELS = {
  section: [SECTION, SYMBOL, FUNCTION],
  symbol: [SYMBOL, FUNCTION],
  function: [FUNCTION, SYMBOL],
  file: [FILE, FUNCTION, SYMBOL],
  crate: [CRATE, FUNCTION, SYMBOL],
};
const MOST_GROUPS = 500;
/** The name chosen at each level. @type {number[]} */
let path = [];

const levels = () => LEVELS[byId("grouping").value];

/** The parts within the zoom that match the search. @returns {Row[]} */
function visibleRows() {
  const memory = byId("memory").value === "1" ? 1 : 2;
  const query = byId("search").value.toLowerCase();
  const matches = data.names.map((name) => name.toLowerCase().includes(query));
  const order = levels();
  return [
    ...data.parts.map((part) => ({ names: part[0], bytes: part[memory], old: 0 })),
    ...(data.old ?? []).map((part) => ({ names: part[0], bytes: 0, old: part[memory] })),
  ].filter(({ names }) => path.every((name, depth) => names[order[depth]] === name) && names.some((it) => matches[it]));
}

/** Sums rows by one of their names, largest first. @param {Row[]} rows @param {number} level */
function group(rows, level) {
  /** @type {Map<number, Group>} */
  const groups = new Map();
  for (const row of rows) {
    const name = row.names[level];
    const sum = groups.get(name) ?? { name, bytes: 0, old: 0, area: 0, rows: [] };
    groups.set(name, sum);
    sum.bytes += row.bytes;
    sum.old += row.old;
    sum.area = byId("compare").checked ? Math.abs(sum.bytes - sum.old) : sum.bytes;
    sum.rows.push(row);
  }
  return [...groups.values()].filter(({ area }) => area > 0).sort((first, second) => second.area - first.area);
}

/** Fills a box with strips of tiles, each strip as long as makes its tiles squarer. @param {Group[]} groups @param {Box} box */
function squarify(groups, { left, top, width, height }) {
  const scale = (width * height) / groups.reduce((sum, { area }) => sum + area, 0);
  const areas = groups.slice(0, MOST_GROUPS).map(({ area }) => area * scale);
  /** @type {Box[]} */
  const boxes = [];
  while (boxes.length < areas.length) {
    const [start, side] = [boxes.length, Math.min(width, height)];
    const worst = (/** @type {number} */ sum, /** @type {number} */ last) =>
      Math.max((areas[start] * side ** 2) / sum ** 2, sum ** 2 / (areas[last] * side ** 2));
    let [end, sum] = [start + 1, areas[start]];
    while (end < areas.length && worst(sum + areas[end], end) <= worst(sum, end - 1)) sum += areas[end++];
    const [thickness, isColumn] = [sum / side, width >= height];
    let offset = 0;
    for (const length of areas.slice(start, end).map((area) => area / thickness)) {
      boxes.push(
        isColumn
          ? { left, top: top + offset, width: thickness, height: length }
          : { left: left + offset, top, width: length, height: thickness },
      );
      offset += length;
    }
    if (isColumn) [left, width] = [left + thickness, width - thickness];
    else [top, height] = [top + thickness, height - thickness];
  }
  return boxes;
}

/** @param {HTMLElement} tile @param {Box} box */
function place(tile, box) {
  for (const [property, pixels] of Object.entries(box)) tile.style.setProperty(property, `${pixels}px`);
  return tile;
}

/** A tile's text, where there is room. A file goes without its folder. @param {Group} sum @param {number} level @param {Box} box */
function label(sum, level, box) {
  const name = level === FILE ? data.names[sum.name].replace(/.*\//, "") : data.names[sum.name];
  const amount = byId("compare").checked ? change(sum.bytes - sum.old).textContent : count(sum.bytes);
  // A number that is cut short would mislead.
  const whole = `${name} ${amount}`;
  return box.width > 44 && box.height > 17 ? [whole.length * 7.5 < box.width ? whole : name] : [];
}

/** @param {Group} sum @param {number} depth @param {Box} box */
function tile(sum, depth, box) {
  const [level, next] = levels().slice(depth);
  const title = `${data.names[sum.name]}: ${count(sum.bytes)} bytes`;
  const button = element("button", { title, ariaLabel: title, onclick: () => zoom([...path.slice(0, depth), sum.name]) });
  button.append(...label(sum, level, box));
  const isCompared = byId("compare").checked;
  button.style.setProperty("--hue", String(isCompared ? (sum.bytes > sum.old ? 4 : 135) : (210 + sum.name * 47) % 360));
  button.style.setProperty("--tint", isCompared ? "60%" : "42%");
  const inner = next === undefined || box.width < 50 || box.height < 50 ? [] : group(sum.rows, next);
  if (inner.some(({ name }) => name !== sum.name)) {
    squarify(inner, { left: 3, top: 20, width: box.width - 8, height: box.height - 25 }).forEach((part, index) => {
      if (Math.min(part.width, part.height) < 10) return;
      button.append(place(element("span", { className: "inner" }, label(inner[index], next, part)), part));
    });
  }
  return place(button, box);
}

/** @param {string} text @param {number[]} target */
const zoomLink = (text, target) => element("button", { className: "link", onclick: () => zoom(target) }, [text]);

/** @param {number[]} target */
function zoom(target) {
  path = target;
  draw();
  /** @type {HTMLElement} */ (byId("path").lastElementChild).focus({ preventScroll: true });
}

function draw() {
  // This comes first, since the map makes room for it.
  showAssembly(data.names[path[levels().indexOf(SYMBOL)]]);
  const depth = Math.min(path.length, levels().length - 1);
  const groups = group(visibleRows(), levels()[depth]);
  const boxes = squarify(groups, { left: 0, top: 0, width: byId("map").clientWidth, height: byId("map").clientHeight });
  fill("map", boxes.flatMap((box, index) => (Math.min(box.width, box.height) < 10 ? [] : [tile(groups[index], depth, box)])));
  fill("path", [zoomLink("All", []), ...path.map((name, index) => zoomLink(`\u203a ${data.names[name]}`, path.slice(0, index + 1)))]);

  const cells = (/** @type {Group[]} */ some) => {
    const [bytes, old] = some.reduce(([bytes, old], sum) => [bytes + sum.bytes, old + sum.old], [0, 0]);
    return data.old ? [count(bytes), change(bytes - old)] : [count(bytes)];
  };
  /** @type {(Node | string)[][]} */
  const rows = groups
    .slice(0, MOST_GROUPS)
    .map((sum) => [zoomLink(data.names[sum.name], [...path.slice(0, depth), sum.name]), ...cells([sum])]);
  if (groups.length > MOST_GROUPS) rows.push([`${count(groups.length - MOST_GROUPS)} others`, ...cells(groups.slice(MOST_GROUPS))]);
  const headings = [["Section", "Symbol", "Function", "File", "Crate"][levels()[depth]], "Bytes", ...(data.old ? ["Change"] : [])];
  fill("list", [groups.length > 0 ? table(headings, [["Total", ...cells(groups)], ...rows]) : "Nothing matches."]);
}

/** @param {string | undefined} symbol */
function showAssembly(symbol) {
  const text = assembly.get(symbol ?? "");
  byId("code").hidden = text === undefined;
  fill("symbol", [`Assembly of ${symbol}: address, bytes, instruction`]);
  const lines = text?.trimEnd().split("\n") ?? [];
  fill("assembly", lines.map((line) => element("div", { className: line.startsWith(";") ? "faint" : "" }, [line])));
}

/** @param {string} name @param {1 | 2} memory */
function total(name, memory) {
  const sum = (/** @type {Part[]} */ parts) => parts.reduce((bytes, part) => bytes + part[memory], 0);
  return [`${name} ${count(sum(data.parts))} bytes `, change(sum(data.parts) - sum(data.old ?? data.parts))];
}

fill("totals", [...total("Flash", 1), " \u00b7 ", ...total("RAM", 2)]);
fill("grouping", data.groupings.map((name) => element("option", {}, [name])));
fill("stack", data.stack.map((text) => element("pre", {}, [element("div", {}, [text])])));
byId("depths").hidden = data.stack.length === 0;
byId("comparison").hidden = !data.old;
byId("compare").checked = Boolean(data.old);
if (data.link) {
  const { savings, changes } = data.link;
  byId("link").hidden = false;
  const saved = savings.map(({ technique, bytes }) => [technique, bytes === null ? "does not link without" : count(bytes)]);
  fill("savings", [table(["Technique", "Bytes of flash saved"], saved)]);
  const made = changes.map((it) => [it.function, String(it.line ?? ""), it.technique, count(it.before), count(it.after)]);
  fill("changes", [made.length > 0 ? table(["Function", "Line", "Technique", "Before", "After"], made) : "None."]);
}
for (const id of ["memory", "grouping", "search", "compare"]) {
  byId(id).addEventListener("input", () => {
    if (id !== "compare") path = [];
    draw();
  });
}
addEventListener("resize", draw);
addEventListener("keydown", (event) => {
  if (event.target === byId("search")) return;
  if (event.key === "Escape") zoom(path.slice(0, -1));
  if (event.key === "/") {
    event.preventDefault();
    byId("search").focus();
  }
});
draw();
