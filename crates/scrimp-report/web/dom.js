// What both pages need. Names reach the document only through `element`, and so only as text.

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {(Node | string)[]} children
 */
export function element(tag, properties = {}, children = []) {
  const made = Object.assign(document.createElement(tag), properties);
  for (const child of children) made.append(child);
  return made;
}

/** An element of the page's fixed markup. @param {string} id */
export const byId = (id) => /** @type {HTMLElement & { value: string, checked: boolean }} */ (document.getElementById(id));

/** @param {string} id @param {(Node | string)[]} children */
export function fill(id, children) {
  byId(id).replaceChildren();
  for (const child of children) byId(id).append(child);
}

/** @param {number} number */
export const count = (number) => number.toLocaleString("en-US");

/** A change in bytes, coloured by its sign. @param {number} number */
export function change(number) {
  const text = number === 0 ? "" : (number > 0 ? "+" : "\u2212") + count(Math.abs(number));
  return element("span", { className: number > 0 ? "grew" : "shrank" }, [text]);
}

/** @param {string[]} headings @param {(Node | string)[][]} rows */
export function table(headings, rows) {
  const head = element("tr", {}, headings.map((text) => element("th", {}, [text])));
  const body = rows.map((cells) => element("tr", {}, cells.map((cell) => element("td", {}, [cell]))));
  return element("table", {}, [head, ...body]);
}

/** Shows the title that the data has, and returns the data. */
export function load() {
  const data = JSON.parse(byId("data").textContent ?? "");
  document.title = byId("title").textContent = data.title;
  return data;
}
