// The side panel: progress, classes, and how good the model is.

import { $, colourOf, counted, element, shape } from "./common.js";

export const fileName = (path) => path.split(/[\\/]/).at(-1);

export function drawClasses(status, current, { choose, change }) {
  $("classes").replaceChildren(...status.classes.map((name, id) => {
    const key = element("b", {}, id < 9 ? String(id + 1) : "");
    const parts = [key, element("span", {}, name), element("small", {}, String(status.boxes[id] || ""))];
    const row = element("li", { className: id === current ? "current" : "" },
      element("button", { className: "choose", onclick: () => choose(id) }, ...parts),
      element("button", { className: "change", title: "Rename, merge or delete", onclick: () => change(id) }, "Edit"));
    row.style.setProperty("--colour", colourOf(id));
    return row;
  }));
}

function drawChart(rounds) {
  if (rounds.length < 2) return $("chart").replaceChildren();
  const first = rounds[0][0], last = rounds.at(-1)[0];
  const points = rounds.map(([count, ap]) => [22 + (212 * (count - first)) / (last - first), 66 - 60 * ap]);
  $("chart").replaceChildren(
    ...[0, 0.5, 1].flatMap((ap) => [
      shape("line", { x1: 22, x2: 234, y1: 66 - 60 * ap, y2: 66 - 60 * ap }),
      shape("text", { x: 16, y: 69 - 60 * ap, "text-anchor": "end" }, ap),
    ]),
    shape("polyline", { points: points.join(" ") }),
    shape("circle", { cx: points.at(-1)[0], cy: points.at(-1)[1], r: 3.5 }),
    shape("text", { x: 22, y: 81 }, first),
    shape("text", { x: 234, y: 81, "text-anchor": "end" }, `${last} pictures`));
}

function about({ problem, figures, can_train, fewest, finished, given_proposes }) {
  const given = given_proposes ? " Your earlier model makes the proposals until a new one does better." : "";
  if (problem) return problem;
  if (finished < fewest) return `Finish ${counted(fewest - finished, "more picture")}, and a model starts to learn.${given}`;
  if (!can_train) return "Box an object in one picture, and a model starts to learn.";
  if (!figures) return `Learning. The first time on a machine takes longer.${given}`;
  if (figures.ap50 === null) return `Too few pictures to test it on yet.${given}`;
  return `Tested on ${counted(figures.objects, "object")} in ${counted(figures.pictures, "picture")} that it had not seen.${given}`;
}

export function drawStatus(status) {
  const { figures, pictures, finished, disputed } = status, ap = figures?.ap50 ?? null;
  document.title = `${status.title} · eyespot teach`;
  $("title").textContent = status.title;
  Object.assign($("progress"), { max: pictures, value: finished });
  const left = disputed ? `; the model disagrees with ${disputed}` : "";
  $("count").textContent = `${finished.toLocaleString("en")} of ${counted(pictures, "picture")} finished${left}`;
  $("number").max = pictures;
  $("training").hidden = !status.training;
  $("score").hidden = ap === null;
  $("ap").textContent = ap?.toFixed(2) ?? "";
  drawChart(status.rounds.filter(([, value]) => value !== null));
  $("about").textContent = about(status);
  $("notes").hidden = !figures?.notes.length;
  $("notes").lastChild.replaceChildren(...(figures?.notes ?? []).map((note) => element("li", {}, note)));
  Object.assign($("labels-path"), { textContent: `Labels go to ${fileName(status.labels)}`, title: status.labels });
}
