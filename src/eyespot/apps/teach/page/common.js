// The few helpers that every part of the page uses.

const COLOURS = [
  "#ffc233", "#4cc9ff", "#ff7ac8", "#7be382", "#b79bff", "#ff9552", "#4fe3d0", "#e8d5b5", "#d9e85c",
];

// Further hues go round by the golden angle, and leave out red, which marks disagreements.
export const colourOf = (id) => COLOURS[id] ?? `hsl(${25 + 305 * ((id * 0.618) % 1)} 75% ${id % 2 ? 55 : 82}%)`;
export const $ = (id) => document.getElementById(id);
export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
export const area = ([left, top, right, bottom]) => Math.max(right - left, 0) * Math.max(bottom - top, 0);
export const sharedArea = (a, b) => area(a.map((edge, n) => (n < 2 ? Math.max : Math.min)(edge, b[n])));
export const overlap = (a, b) => sharedArea(a, b) / (area(a) + area(b) - sharedArea(a, b));

export function counted(count, thing) {
  return `${count.toLocaleString("en")} ${thing}${count === 1 ? "" : thing.endsWith("x") ? "es" : "s"}`;
}

// Children that are strings become text, so a name is never read as markup.
export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export function shape(tag, attributes, ...children) {
  const made = document.createElementNS($("chart").namespaceURI, tag);
  for (const [key, value] of Object.entries(attributes)) made.setAttribute(key, value);
  made.append(...children);
  return made;
}

export const classOptions = (classes) => classes.map((name, id) => element("option", { value: id }, name));
