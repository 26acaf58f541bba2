// The picture and its boxes on screen: zooming, panning, drawing, moving and resizing.

import { $, clamp, colourOf, element } from "./common.js";
import { area } from "./picture.js";

const GRIP = 7, DRAG = 4, MARGIN = 14, CROWD = 25;
const CURSORS = { 0: "ew", 2: "ew", 1: "ns", 3: "ns", "0,1": "nwse", "2,3": "nwse", "2,1": "nesw", "0,3": "nesw" };

export class Stage {
  picture = null;
  selected = null;
  classes = [];
  classId = 0;
  panning = false;
  drag = null;
  #image = null;
  #width = 0;
  #view = { scale: 1, x: 0, y: 0, fitted: true };
  #root = $("stage");

  // `changed` is called after every edit or change of selection made here.
  constructor(changed) {
    this.changed = changed;
    this.#root.onpointerdown = (event) => this.#press(event);
    this.#root.onpointermove = (event) => this.#move(event);
    this.#root.onpointerup = () => this.#release();
    this.#root.onpointercancel = () => this.cancel();
    this.#root.oncontextmenu = (event) => event.preventDefault();
    this.#root.onwheel = (event) => {
      event.preventDefault();
      this.zoom(2 ** -clamp(event.deltaY / (event.ctrlKey ? 80 : 300), -0.5, 0.5), this.#place(event));
    };
    new ResizeObserver(() => this.#view.fitted && this.fit()).observe(this.#root);
  }

  show(picture, image) {
    Object.assign(this, { picture, selected: null, drag: null });
    $("picture").replaceChildren((this.#image = image));
    this.fit();
  }

  #fitScale() {
    const [width, height] = this.picture.size, root = this.#root;
    return Math.max(Math.min((root.clientWidth - 2 * MARGIN) / width, (root.clientHeight - MARGIN) / height), 1e-4);
  }

  fit() {
    if (!this.picture) return;
    const scale = this.#fitScale(), [width, height] = this.picture.size;
    const x = (this.#root.clientWidth - width * scale) / 2, y = (this.#root.clientHeight - height * scale) / 2;
    this.#view = { scale, x, y, fitted: true };
    this.draw();
  }

  zoom(factor, [atX, atY] = [this.#root.clientWidth / 2, this.#root.clientHeight / 2]) {
    if (!this.picture) return;
    const { scale, x, y } = this.#view, least = this.#fitScale();
    if (scale * factor <= least * 1.001) return this.fit();
    factor = Math.min(factor, Math.max(32, 2 * least) / scale);
    this.#view = { scale: scale * factor, x: atX - (atX - x) * factor, y: atY - (atY - y) * factor };
    if (this.#image.naturalWidth < this.picture.size[0] && !this.#image.src.includes("?")) {
      this.#image.src += "?zoomed=true";
    }
    this.draw();
  }

  cancel() {
    Object.assign(this, { drag: null, selected: null });
    this.changed();
  }

  get all() {
    return this.picture ? [...this.picture.boxes, ...this.picture.proposals] : [];
  }

  // The box moved by so many pixels, as far as the picture allows.
  shifted(xyxy, steps) {
    const room = (axis) => [Math.min(-xyxy[axis], 0), Math.max(this.picture.size[axis] - xyxy[axis + 2], 0)];
    return xyxy.map((edge, n) => edge + clamp(steps[n % 2], ...room(n % 2)));
  }

  #place(event) {
    const { left, top } = this.#root.getBoundingClientRect();
    return [event.clientX - left, event.clientY - top];
  }

  #onScreen(xyxy) {
    const { scale, x, y } = this.#view;
    return xyxy.map((edge, n) => edge * scale + (n % 2 ? y : x));
  }

  // The box under the pointer (the selected one, else the smallest) and the edges in reach.
  #hit(place) {
    const bySize = this.all.sort((a, b) => area(a.xyxy) - area(b.xyxy));
    const hits = bySize.flatMap((box) => {
      const edges = this.#onScreen(box.xyxy);
      if (place.some((at, axis) => at < edges[axis] - GRIP || at > edges[axis + 2] + GRIP)) return [];
      const held = place.flatMap((at, axis) => {
        const inner = Math.min(GRIP, (edges[axis + 2] - edges[axis]) / 4);
        return at < edges[axis] + inner ? [axis] : at > edges[axis + 2] - inner ? [axis + 2] : [];
      });
      return [{ box, held }];
    });
    return hits.find((hit) => hit.box === this.selected && hit.held.length) ?? hits[0];
  }

  #press(event) {
    if (!this.picture || this.drag || event.target.closest("button")) return;
    const start = this.#place(event), pans = this.panning || event.button !== 0;
    this.#root.setPointerCapture(event.pointerId);
    this.drag = pans ? { start, view: this.#view } : { start, ...(event.shiftKey ? {} : this.#hit(start)) };
  }

  #move(event) {
    const place = this.#place(event), drag = this.drag;
    if (!drag) {
      const hit = event.shiftKey ? null : this.#hit(place);
      const over = hit ? (hit.held.length ? `${CURSORS[hit.held]}-resize` : "move") : "";
      this.#root.style.cursor = this.panning ? "grab" : over;
      return;
    }
    const steps = place.map((at, axis) => at - drag.start[axis]);
    if (drag.view) {
      this.#view = { scale: drag.view.scale, x: drag.view.x + steps[0], y: drag.view.y + steps[1] };
    } else if (drag.xyxy || Math.hypot(...steps) > DRAG) {
      drag.xyxy = this.#dragged(drag, steps.map((step) => step / this.#view.scale));
    }
    this.draw();
  }

  #dragged({ start, box, held }, steps) {
    if (box && !held.length) return this.shifted(box.xyxy, steps);
    const { scale, x, y } = this.#view, corner = [(start[0] - x) / scale, (start[1] - y) / scale];
    const [a, b, c, d] = (box?.xyxy ?? [...corner, ...corner]).map((edge, n) =>
      clamp(edge + ((held ?? [2, 3]).includes(n) ? steps[n % 2] : 0), 0, this.picture.size[n % 2]));
    return [Math.min(a, c), Math.min(b, d), Math.max(a, c), Math.max(b, d)];
  }

  #release() {
    const { picture, drag } = this;
    this.drag = null;
    if (!drag || drag.view) return;
    const { box, xyxy } = drag, least = Math.max(DRAG / this.#view.scale, 1);
    const usable = xyxy && [0, 1].every((axis) => xyxy[axis + 2] - xyxy[axis] >= (box ? 1 : least));
    this.selected = box ?? null;
    if (usable && box) this.selected = picture.edit(() => picture.change(box, { xyxy }));
    else if (usable) picture.edit(() => picture.add(xyxy, this.classId));
    this.changed();
  }

  draw() {
    if (!this.picture) return;
    const { drag } = this;
    this.#width = this.#root.clientWidth;
    if (!this.all.includes(this.selected)) this.selected = null;
    this.#put($("picture"), [0, 0, ...this.picture.size]);
    $("picture").classList.toggle("close", this.#view.scale > 6);
    const views = this.all.map((box) => this.#boxView(box, (box === drag?.box && drag.xyxy) || box.xyxy));
    if (drag?.xyxy && !drag.box) views.push(this.#boxView({ class_id: this.classId }, drag.xyxy));
    $("boxes").classList.toggle("crowded", views.length > CROWD);
    $("boxes").replaceChildren(...views);
  }

  #put(view, xyxy) {
    const [left, top, right, bottom] = this.#onScreen(xyxy);
    const place = { left, top, width: right - left, height: bottom - top };
    for (const [key, value] of Object.entries(place)) view.style[key] = `${value}px`;
  }

  #boxView(box, xyxy) {
    const { picture } = this, proposal = picture.proposals.includes(box), selected = box === this.selected;
    const button = (className, title, sign, change) => element("button", {
      className, title, ariaLabel: title, tabIndex: -1,
      onclick: () => { picture.edit(change); this.changed(); },
    }, sign);
    const remark = proposal ? ` ${Math.round(box.confidence * 100)}%`
      : box.ignore ? ", ignored" : picture.missed.has(box) ? ", not found" : "";
    const chip = element("div", { className: "chip" }, element("span", {}, (this.classes[box.class_id] ?? "") + remark));
    if (proposal) chip.append(button("accept", "Accept", "✓", () => picture.accept(box)));
    if (proposal || selected) chip.append(button("reject", proposal ? "Reject" : "Delete", "✕", () => picture.remove(box)));
    const [left, top] = this.#onScreen(xyxy), cramped = { high: top < 28, far: left > this.#width - 190 };
    const kinds = { box: true, proposal, selected, ignore: box.ignore, ...cramped };
    const className = Object.keys(kinds).filter((kind) => kinds[kind]).join(" ");
    const view = element("div", { className }, chip, ...(selected ? [0, 1, 2, 3].map(() => element("i")) : []));
    view.style.setProperty("--colour", colourOf(box.class_id));
    this.#put(view, xyxy);
    return view;
  }
}
