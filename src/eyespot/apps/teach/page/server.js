// Calls to the server, and finding it again after a restart, as address.py describes.

const GONE = "The server has stopped. Start the same eyespot teach command again, and this page goes on. "
  + "If it does not, open the address that the command prints.";
let base = location.pathname;

export const urlOf = (path) => base + path;

// Fails with an Error that has the reply's `status`: 0 if the server is gone.
export async function call(path, method = "GET", body = undefined) {
  const headers = body === undefined ? {} : { "Content-Type": "application/json" };
  const reply = await fetch(urlOf(path), { method, headers, body: JSON.stringify(body) }).catch(() => null);
  if (reply?.ok) return reply.json();
  const gone = !reply || reply.status === 403;
  const detail = gone ? GONE : ((await reply.json().catch(() => ({}))).detail ?? reply.statusText);
  throw Object.assign(new Error(detail), { status: gone ? 0 : reply.status });
}

// Take the token of the server that now has our port, if there is one and it accepts that token.
export async function reconnect(key) {
  const reply = await fetch("/nonce").catch(() => null);
  if (!reply?.ok) return;
  const secret = await crypto.subtle.importKey("raw", new TextEncoder().encode(key), { name: "HMAC", hash: "SHA-256" }, false, ["sign"]);
  const hash = new Uint8Array(await crypto.subtle.sign("HMAC", secret, await reply.arrayBuffer()));
  const found = `/${[...hash.slice(0, 16)].map((byte) => byte.toString(16).padStart(2, "0")).join("")}/`;
  if ((await fetch(`${found}status`).catch(() => null))?.ok) history.replaceState(null, "", (base = found));
}
