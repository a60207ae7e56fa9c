// Buttons and forms that make one call to the server, declared in the page:
//   data-call="PATCH /api/v1/…"  the call; a form sends its fields and a button its data-body
//   data-ask="Delete this?"      asks first; with data-name, for a new name
//   data-go="/analyses/{id}"     where to go afterwards, filled from the answer; else reload
//   data-done="Saved."          says so before reloading
//   data-reveal="token"          stays, and shows that key of the answer in the page's #revealed

import { request } from "./api.js";
import { ask, tell } from "./dialog.js";
import { partsOf } from "./dom.js";

async function call(source, body) {
  const { call, go, reveal, done } = source.dataset;
  const answer = await request(...call.split(" "), body);
  if (reveal) {
    const box = document.getElementById("revealed");
    const { text, copy } = partsOf(box);
    text.textContent = copy.dataset.text = answer[reveal];
    box.hidden = false;
    copy.focus();
  } else if (go) {
    location.assign(go.replace("{id}", answer?.id));
  } else {
    if (done) await tell(done);
    location.reload();
  }
}

document.addEventListener("click", async ({ target }) => {
  if (!target.matches("button[data-call]")) return;
  const { ask: question, name, body } = target.dataset;
  const typed = question ? await ask(question, { verb: target.textContent, name }) : "";
  if (typed === null) return;
  target.disabled = true;
  try {
    await call(target, name === undefined ? body && JSON.parse(body) : { name: typed });
  } catch (error) {
    await tell(error.message);
  }
  target.disabled = false;
});

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (!form.dataset.call) return;
  event.preventDefault();
  const value = (input) => ({ checkbox: input.checked, number: input.valueAsNumber })[input.type] ?? input.value;
  const named = [...form.elements].filter((input) => input.name);
  try {
    form.querySelector(".error").textContent = "";
    await call(form, Object.fromEntries(named.map((input) => [input.name, value(input)])));
  } catch (error) {
    form.querySelector(".error").textContent = error.message;
  }
});

// Paths become whole links only here, because a proxy may hide the public address from the server.
document.addEventListener(
  "click",
  ({ target }) => target.dataset.link && (target.dataset.text = location.origin + target.dataset.link),
  { capture: true },
);
