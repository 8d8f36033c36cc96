// The explorer: one function after each pass that changed it.
import { byId, change, count, element, fill, load, table } from "./dom.js";

/**
 * @typedef {{ technique: string, rows: (string | null)[][] }} Fusion
 * @typedef {{ title: string, diff: string, bytes: number | null, pictures: [string, number][], fusions: Fusion[] }} Stage
 * @typedef {{ functions: [string, Stage[]][], pictures: string[] }} Data
 */

/** @type {Data} */
const data = load();
/** An IR value, the label that starts a block, or a register or label of assembly. */
const VALUE = /([%@](?:"[^"]*"|[-\w.$]+)|^(?:"[^"]*"|[-\w.$]+)(?=:)|\.L[\w.$]+|(?<=[\s(])(?:[ast]\d+|ra|sp|gp)\b)/;
let current = 0;

const stages = () => data.functions[Number(byId("function").value)][1];

/** A block is `%name` where it is used, and `name` where it starts. @param {string} text */
const identity = (text) => text.replace(/^%/, "");

/** @param {string} text */
const isMarked = (text) => identity(text) === identity(byId("value").value.trim());

/** A line with its values ready for a click. @param {string} line */
function withValues(line) {
  return line.split(VALUE).map((text, index) => (index % 2 ? element("span", { className: "value" }, [text]) : text));
}

function drawFunction() {
  const buttons = stages().map(({ title, bytes }, index) => {
    const before = stages()[index - 1]?.bytes ?? bytes;
    const sizes = bytes === null || before === null ? [] : [element("span", {}, [count(bytes)]), change(bytes - before)];
    return element("button", { onclick: () => drawStage(index) }, [element("span", {}, [title]), ...sizes]);
  });
  fill("stages", buttons);
  drawStage(0);
}

/** @param {Fusion} fusion */
function drawFusion({ technique, rows }) {
  const arms = table(["One arm", "The other"], rows.map((row) => row.map((text) => element("span", {}, withValues(text ?? "")))));
  rows.forEach((row, index) => arms.rows[index + 1].classList.toggle("matched", !row.includes(null)));
  return [element("h2", {}, [`Arms aligned by ${technique}`]), arms];
}

/** @param {number} index */
function drawStage(index) {
  current = index;
  const [stage, showsDiff] = [stages()[index], byId("diff").checked];
  [...byId("stages").children].forEach((button, position) => (button.ariaCurrent = String(position === index)));
  const lines = stage.diff.trimEnd().split("\n").filter((line) => showsDiff || line[0] !== "-");
  fill("code", lines.map((line) => {
    const className = (showsDiff && { "+": "added", "-": "removed" }[line[0]]) || "";
    return element("div", { className }, [showsDiff ? `${line[0]} ` : " ", ...withValues(line.slice(1))]);
  }));
  fill("fusions", stage.fusions.flatMap(drawFusion));
  fill("pictures", stage.pictures.flatMap(([caption, picture]) => [
    element("h2", {}, [caption]),
    new DOMParser().parseFromString(data.pictures[picture], "image/svg+xml").documentElement,
  ]));
  const firstChange = /** @type {HTMLElement | null} */ (byId("code").querySelector(".added, .removed"));
  byId("code").scrollTop = firstChange ? firstChange.offsetTop - byId("code").offsetTop - 120 : 0;
  mark();
}

/** Highlights the chosen value, and the stages that changed a line with it. */
function mark() {
  for (const value of document.querySelectorAll(".value, #pictures g text")) {
    value.classList.toggle("marked", isMarked(value.textContent ?? ""));
  }
  const touches = (/** @type {string} */ line) =>
    line[0] !== " " && line.slice(1).split(VALUE).some((text, index) => index % 2 && isMarked(text));
  stages().forEach(({ diff }, index) => {
    byId("stages").children[index].classList.toggle("touches", byId("value").value !== "" && diff.split("\n").some(touches));
  });
}

fill("function", data.functions.map(([name], index) => element("option", { value: String(index) }, [name])));
byId("function").addEventListener("input", drawFunction);
byId("diff").addEventListener("input", () => drawStage(current));
byId("value").addEventListener("input", mark);
addEventListener("click", ({ target }) => {
  if (!(target instanceof Element) || !target.matches(".value, #pictures g text")) return;
  const text = target.textContent ?? "";
  byId("value").value = isMarked(text) ? "" : text;
  mark();
});
addEventListener("keydown", (event) => {
  if (event.target === byId("value") || event.target === byId("function") || event.ctrlKey || event.metaKey) return;
  const next = byId("stages").children[current + ({ j: 1, k: -1 }[event.key] ?? NaN)];
  if (next instanceof HTMLElement) {
    next.click();
    next.focus();
  } else if (event.key === "/") {
    event.preventDefault();
    byId("value").focus();
  }
});
drawFunction();
