// Adding, renaming, merging and deleting classes.

import { $, classOptions, counted } from "./common.js";
import { ask, guarded } from "./messages.js";
import { allSaved } from "./picture.js";
import { call } from "./server.js";

// The field keeps the focus, so that the letters of the next name are not taken for commands.
export function watchNewClasses(added) {
  let queue = Promise.resolve();
  const add = guarded("class", async (name) => {
    // The first name takes the place of the stand-in, while that has no boxes.
    const { classes, boxes } = await call("status");
    if (classes.join() === "object" && !boxes[0]) await call("classes/rename", "POST", { name: "object", to: name });
    await added((await call("classes", "POST", { name })).class_id);
  });
  $("add-class").onsubmit = (event) => {
    event.preventDefault();
    const name = $("class-name").value;
    $("class-name").value = "";
    $("class-name").focus();
    queue = queue.then(() => add(name));
  };
}

export function editClass({ classes, boxes }, id, changed) {
  const name = classes[id], its = `its ${counted(boxes[id], "box")}`;
  async function send(path, to, question, answer) {
    if (question && boxes[id] && !(await ask(`${question} This cannot be undone.`, answer))) return;
    try {
      await allSaved();
      await call(`classes/${path}`, "POST", { name, to });
      await changed();
      $("class-dialog").close();
    } catch (error) {
      $("class-problem").textContent = error.message;
    }
  }
  $("class-title").textContent = `${name}: ${counted(boxes[id], "box")}`;
  $("class-problem").textContent = "";
  $("new-name").value = name;
  $("merge-into").replaceChildren(...classOptions(classes).toSpliced(id, 1));
  $("merge").hidden = $("delete-class").hidden = classes.length < 2;
  $("rename").onsubmit = (event) => {
    event.preventDefault();
    send("rename", $("new-name").value);
  };
  $("merge").onsubmit = (event) => {
    event.preventDefault();
    const other = classes[$("merge-into").value];
    send("remove", other, `Remove “${name}”, and give ${its} to “${other}”?`, "Merge");
  };
  $("delete-class").onclick = () => send("remove", null, `Delete “${name}” and ${its}? Those objects become background.`, "Delete");
  $("class-dialog").showModal();
  $("new-name").select();
}
