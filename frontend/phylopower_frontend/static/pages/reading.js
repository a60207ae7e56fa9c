// A data set's page: the options for reading its files, and the names to settle.

import { request } from "../api.js";
import { embedded, partsOf } from "../dom.js";
import { contextOf } from "../form/context.js";
import { clearErrors, showError } from "../form/field.js";
import { group } from "../form/widgets.js";

const { schema, shown, data } = embedded("setup");
const form = document.getElementById("reading");
const parts = partsOf(form);
const fields = group(schema, data.reading, contextOf(schema, data), { shown, fold: () => "All reading options" });
parts.fields.append(fields.element);

async function apply(reading) {
  clearErrors(form);
  try {
    await request("PATCH", form.dataset.api, { reading });
    location.reload();
  } catch (problem) {
    const path = problem.field?.replace(/^reading\./, "");
    const at = showError(fields, { field: path, message: problem.message });
    if (at) at.control.focus();
    else parts.error.textContent = problem.message;
  }
}

form.onsubmit = (event) => (event.preventDefault(), apply(fields.get()));
document.getElementById("suggestions")?.addEventListener("submit", (event) => {
  event.preventDefault();
  const reading = fields.get();
  const names = { ...reading.synonyms?.names, ...Object.fromEntries(new FormData(event.target)) };
  apply({ ...reading, synonyms: { ...reading.synonyms, names } });
});
