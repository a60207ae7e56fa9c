// A data set's page: the viewer, and opening, downloading and saving its paintings.

import { request } from "../api.js";
import { ask } from "../dialog.js";
import { save } from "../report/report.js";
import { Painter } from "../viewer/painter.js";

const root = document.getElementById("viewer");
const painter = await Painter.open(root);
const { parts } = painter;
const on = (element, work) => element?.addEventListener("click", () => painter.attempt(work));
on(parts.download, () => save("painting.json", `${JSON.stringify(painter.toSpec(), null, 2)}\n`));
on(parts.simmap, async () => {
  save("painted-tree.nwk", await request("POST", `${painter.url}/simmap`, painter.toSpec()));
});
on(parts.open, () => parts.file.click());
parts.file.onchange = () =>
  painter.attempt(async () => {
    const text = await parts.file.files[0].text();
    parts.file.value = "";
    if (!text.trimStart().startsWith("{")) throw new Error("Open a painting that was downloaded here as JSON.");
    await painter.load(JSON.parse(text));
  });
painter.keepDraft();

/** Starts from the server's list, which another tab may have changed. */
async function change(name, painting) {
  const { api } = parts.save.dataset;
  const { paintings } = await request("GET", api);
  if (painting && Object.hasOwn(paintings, name)) throw new Error(`A painting is already called “${name}”.`);
  await request("PATCH", api, { paintings: { ...paintings, [name]: painting } });
  location.reload();
}
on(parts.save, () => {
  if (!parts.name.value.trim()) throw new Error("Give the painting a name.");
  return change(parts.name.value.trim(), painter.toSpec());
});
for (const remove of root.querySelectorAll("[data-remove]")) {
  const name = remove.dataset.remove;
  on(remove, async () => (await ask(`Delete the painting “${name}”?`, { verb: "Delete" })) !== null && change(name));
}
