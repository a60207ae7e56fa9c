// Files that are chosen, dropped or pasted, sent as a new data set or added to one.

import { request } from "../api.js";
import { partsOf, unfold } from "../dom.js";

const form = document.getElementById("upload");
const { error, send } = partsOf(form);
const zones = [...form.querySelectorAll(".drop")];
const pickerOf = (zone) => zone.querySelector("[type=file]");
const TABLE = /\.(csv|tsv|tab|xlsx?|xlsm|ods)(\.gz)?$/i;

function put(zone, files) {
  const transfer = new DataTransfer();
  for (const file of files) transfer.items.add(file);
  pickerOf(zone).files = transfer.files;
  unfold(zone);
}

async function isTree(file) {
  const start = await file.slice(0, 200).text();
  return !TABLE.test(file.name) && (/^\s*[(<[#]/.test(start) || !/\.txt$/i.test(file.name));
}

/** Several files, or one outside the boxes, are sorted into a tree and tables. */
async function drop(event) {
  const files = [...event.dataTransfer.files];
  if (!files.length) return;
  event.preventDefault();
  const zone = event.target.closest(".drop");
  if (zone && (files.length === 1 || pickerOf(zone).multiple)) return put(zone, files);
  const marks = await Promise.all(files.map(isTree));
  const tree = files[marks.indexOf(true)];
  const [traits, ...tables] = files.filter((file) => file !== tree);
  [[tree], [traits], tables].forEach((group, index) => group[0] && put(zones[index], group));
  send.focus();
}

const highlight = (target) => zones.forEach((zone) => zone.classList.toggle("over", zone.contains(target)));
document.ondragover = (event) => (event.preventDefault(), highlight(event.target));
document.ondragleave = () => highlight(null);
document.ondrop = (event) => (highlight(null), drop(event));

// A box holds a file or pasted text, whichever came last.
for (const zone of zones) {
  const pasted = zone.querySelector("textarea");
  if (pasted) pasted.oninput = () => put(zone, pasted.value.trim() ? [new File([pasted.value], pasted.dataset.file)] : []);
}

form.onsubmit = async (event) => {
  event.preventDefault();
  const body = new FormData();
  for (const [key, value] of new FormData(form)) if (value.name ?? value) body.append(key, value);
  const label = send.textContent;
  Object.assign(send, { disabled: true, textContent: "Reading…" });
  try {
    if (form.dataset.needsTree && !body.has("tree")) throw new Error("Choose or paste a tree.");
    const { id } = await request("POST", form.dataset.url, body);
    location.assign(`/data/${id}${form.dataset.query}`);
  } catch (problem) {
    error.textContent = problem.message;
  }
  Object.assign(send, { disabled: false, textContent: label });
};
