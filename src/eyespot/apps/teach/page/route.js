// Which picture comes next, fetched while the user is still busy with this one.

import { openPicture, unsaved } from "./picture.js";
import { call, urlOf } from "./server.js";

// A picture with its decoded image. If it cannot be shown, the Error has its `index`.
export async function load(index, why = null) {
  const image = Object.assign(new Image(), { src: urlOf(`pictures/${index}/image`), alt: "" });
  const fails = async () => { await call(`pictures/${index}/image`); };
  try {
    const [picture] = await Promise.all([openPicture(index), image.decode().catch(fails)]);
    return { picture, image, why };
  } catch (error) {
    throw Object.assign(error, { index });
  }
}

// Large photos take longer to decode than a key takes to repeat, so several are under way.
const AHEAD = 3;

export class Route {
  passed = new Set();
  #trail = [];
  #at = -1;
  #ready = null;
  #asking = null;
  #loads = new Map();

  // `unreadable` is told of each picture that had to be passed over.
  constructor(unreadable) {
    this.unreadable = unreadable;
  }

  get canGoBack() {
    return this.#at > 0;
  }

  // What was fetched ahead no longer holds.
  forget() {
    this.#ready = null;
    this.#loads = new Map();
  }

  arrive(index) {
    if (this.#trail[this.#at] !== index) this.#trail.splice(++this.#at, Infinity, index);
    this.passed.add(index);
  }

  back() {
    return this.#step(-1);
  }

  async #step(by) {
    const loaded = await load(this.#trail[this.#at + by]).catch((error) => {
      if (error.status) this.#at += by; // Else an unreadable picture would bar the way.
      throw error;
    });
    this.#at += by;
    return loaded;
  }

  // The next picture; without one, just the reason `why`.
  async forward() {
    if (this.#at < this.#trail.length - 1) return this.#step(1);
    for (let attempt = 0; attempt < 2 && !this.#usable; attempt++) await this.prepare();
    return this.#ready;
  }

  get #usable() {
    return this.#ready?.picture && !this.passed.has(this.#ready.picture.index);
  }

  // Ask again: the choice changes as the model learns.
  prepare() {
    return (this.#asking ??= this.#ask().finally(() => (this.#asking = null)));
  }

  async #ask() {
    const avoid = [...this.passed, ...[...unsaved].map((picture) => picture.index)];
    const { indices, why } = await call(`next?count=${AHEAD}`, "POST", avoid), [index] = indices;
    this.#loads = new Map(indices.map((each) => [each, this.#loads.get(each) ?? load(each)]));
    this.#loads.forEach((loading) => loading.catch(() => {})); // A fault is told in its turn.
    try {
      this.#ready = indices.length ? { ...(await this.#loads.get(index)), why } : { why };
    } catch (error) {
      this.#loads.delete(index);
      if (!error.status) throw error;
      this.passed.add(index);
      this.unreadable(error.message);
      await this.#ask();
    }
  }
}
