// The names of the sources, and what can be done with each.
import { data, earlier, removeModel, takeTruth } from "./data.js";
import { byId, element } from "./form.js";
import { sizeOf } from "./source.js";

const named = (source) => `${source.name} (${sizeOf(source.bytes.length)})`;

export function showChosen() {
  const { models, truth } = data;
  byId("chosen").replaceChildren(...models.map(itemFor));
  byId("chosen-truth").textContent = truth ? named(truth) : "";
  byId("awaited").hidden = !truth || models.length > 0;
  byId("runs").hidden = new Set(models.map(({ name }) => name)).size === models.length;
  byId("credit").hidden = !models.some(({ url }) => url);
  byId("truth-question").hidden = Boolean(truth);
  byId("remove-truth").hidden = !truth;
  byId("truth").hidden = !truth && !models.length;
  byId("rivals").hidden = !models.length;
  byId("earlier").hidden = !earlier;
}

function itemFor(source) {
  const item = element("li", {}, element("bdi", {}, named(source)));
  if (data.models.length === 1) return item;
  // Files that are dropped together often include the truth.
  if (source.file && !data.truth) item.append(buttonFor("It is the truth", takeTruth, source));
  item.append(buttonFor("Remove", removeModel, source));
  return item;
}

function buttonFor(text, act, source) {
  const button = element("button", { ariaLabel: `${text}: ${source.name}` }, text);
  button.addEventListener("click", () => {
    act(source);
    byId("add").focus(); // the button itself is gone
  });
  return button;
}
