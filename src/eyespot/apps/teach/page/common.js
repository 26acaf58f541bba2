// Calls to the server, and the few helpers that every part of the page uses.

const COLOURS = [
  "#ffc233", "#4cc9ff", "#ff7ac8", "#7be382", "#b79bff", "#ff9552", "#4fe3d0", "#ff7a7a", "#d9e85c",
];

export const colourOf = (classId) => COLOURS[classId % COLOURS.length];
export const $ = (id) => document.getElementById(id);
export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

export function counted(count, thing) {
  return `${count.toLocaleString("en")} ${thing}${count === 1 ? "" : "s"}`;
}

// Children that are strings become text, so a name is never read as markup.
export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// Fails with an Error that has the reply's `status`: 0 if the server is gone.
export async function call(path, method = "GET", body = undefined) {
  const headers = body === undefined ? {} : { "Content-Type": "application/json" };
  const reply = await fetch(path, { method, headers, body: JSON.stringify(body) }).catch(() => null);
  if (reply?.ok) return reply.json();
  const gone = !reply || reply.status === 403;
  const detail = gone
    ? "The server has stopped. Start eyespot teach again, and open the address that it prints."
    : (await reply.json().catch(() => ({}))).detail ?? reply.statusText;
  throw Object.assign(new Error(detail), { status: gone ? 0 : reply.status });
}
