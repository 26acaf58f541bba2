// The overview: thumbnails of the pictures, or a sheet of one class's boxes.

import { $, classOptions, colourOf, counted, element, shape } from "./common.js";
import { allSaved } from "./picture.js";
import { call, urlOf } from "./server.js";

// How much wider than its box a crop is, as in display.py.
const CONTEXT = 1.25;

function view(path, frame, boxes) {
  const rectangles = boxes.map(({ xyxy: [x, y, right, bottom], class_id }) => {
    const rectangle = shape("rect", { x, y, width: right - x, height: bottom - y });
    rectangle.style.setProperty("--colour", colourOf(class_id));
    return rectangle;
  });
  const image = element("img", { loading: "lazy", src: urlOf(path), alt: "" });
  return element("span", { className: "view" }, image, shape("svg", { viewBox: frame.join(" ") }, ...rectangles));
}

function pictureCard({ index, name, size, state, boxes }) {
  const caption = element("span", { className: "caption" },
    element("span", {}, name), element("b", { className: state }, size ? state : "unreadable"));
  return [view(`pictures/${index}/thumbnail`, [0, 0, ...(size ?? [1, 1])], boxes), caption];
}

function boxCard({ index, xyxy }, class_id) {
  const [left, top, right, bottom] = xyxy, side = CONTEXT * Math.max(right - left, bottom - top, 1);
  const frame = [(left + right - side) / 2, (top + bottom - side) / 2, side, side];
  return [view(`pictures/${index}/crop?${xyxy.map((edge) => `edge=${edge}`).join("&")}`, frame, [{ xyxy, class_id }])];
}

export class Overview {
  #asked = 0;
  #classId = 0;
  #scrolled = 0;

  // `open` is given the number of the picture that was clicked, and the box if it was one.
  constructor(open) {
    this.open = open;
    $("overview-show").onchange = $("overview-class").onchange = () => this.#fill(0);
    $("more").onclick = () => this.#fill($("cards").children.length);
    $("sheet").onscroll = () => $("overview").open && (this.#scrolled = $("sheet").scrollTop);
  }

  // It comes back with the filters and the place that it had.
  async show(classes, classId) {
    const chosen = $("overview-class").selectedOptions[0]?.text, shown = $("cards").children.length, scrolled = this.#scrolled;
    $("overview-class").replaceChildren(element("option", { value: "" }, "Any class"), ...classOptions(classes));
    $("overview-class").selectedIndex = classes.indexOf(chosen) + 1;
    this.#classId = classId;
    $("overview").showModal();
    await allSaved();
    let filled = await this.#fill(0);
    while (filled && !$("more").hidden && $("cards").children.length < shown) filled = await this.#fill($("cards").children.length);
    $("sheet").scrollTop = scrolled;
  }

  // Gives false if it failed, or a later request has taken its place.
  async #fill(start) {
    const asked = ++this.#asked, state = $("overview-show").value, crops = state === "boxes";
    if (crops) $("overview-class").value ||= this.#classId;
    $("overview-class").options[0].disabled = crops;
    const class_id = $("overview-class").value;
    const query = new URLSearchParams({ start, ...(class_id && { class_id }), ...(state && !crops && { state }) });
    const { total, cards, message } = await call(`overview/${crops ? "boxes" : "pictures"}?${query}`).catch((error) => error);
    if (asked !== this.#asked) return false;
    $("overview-count").textContent = message
      ?? (crops ? `${counted(total, "box")}, the most unusual in size or shape first` : counted(total, "picture"));
    if (message) return false;
    const buttons = cards.map((card) => element("button", {
      className: "card", title: card.name,
      onclick: () => { $("overview").close(); this.open(card.index, card.xyxy); },
    }, ...(crops ? boxCard(card, class_id) : pictureCard(card))));
    $("cards").className = crops ? "crops" : "";
    $("cards")[start ? "append" : "replaceChildren"](...buttons);
    $("more").hidden = $("cards").children.length >= total;
    return true;
  }
}
