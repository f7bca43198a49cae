// Which fields show. Each word of an element's data-if names a condition here, and all of them must hold.
import { foundIn } from "./contents.js";
import { byId, form, queryOf, setControl, valuesOf } from "./form.js";
import { isComparison } from "./request.js";

const goalFields = () => [...form.querySelectorAll("[data-objective]")];
const controlsIn = (part) => [...part.querySelectorAll("[name], #others")];
const isSet = (control) => valuesOf(control).length > 0;
const picksIn = (id) => byId(id).elements.length;

/** The menu of objectives is no option. It says which of their numbers to ask for. */
export function takeObjective() {
  for (const input of goalFields())
    input.value = input.dataset.objective === byId("objective").value ? input.dataset.start : "";
}

function showObjective() {
  const goal = goalFields().find((input) => input.value);
  if (goal) byId("objective").value = goal.dataset.objective;
  else if (!goalFields().includes(document.activeElement)) byId("objective").value = "";
}

function conditionsOf({ models, truth }, tables) {
  const [query, task, found] = [queryOf(), byId("task").value, foundIn(tables)];
  const scores = found.model_scores ? 1 : (found.y_score?.length ?? 0);
  const isComparing = isComparison(query, models);
  return {
    read: tables.length > 0,
    truth: Boolean(truth),
    matched: Boolean(truth) || models.length > 1,
    sheets: tables[0]?.sheets.length > 1,
    "truth-sheets": tables[1]?.sheets.length > 1,
    encoding: models.some((source) => source.hasEncoding),
    "truth-encoding": truth?.hasEncoding,

    "one-label": task === "",
    multilabel: task === "multilabel",
    spans: task === "spans",
    "no-spans": task !== "spans",

    comparison: isComparing,
    "one-model": !isComparing,
    "model-columns": models.length === 1 && tables[0]?.columns.length > 2 && picksIn("model_columns") > 1,
    "no-model-columns": !query.has("model_columns"),

    scores: scores > 0 && task !== "spans",
    "one-score": scores === 1 && task === "",
    threshold: scores === 1 || (scores > 1 && task === "multilabel"),
    [byId("objective").value]: true,

    groups: query.has("group_by"),
    window: query.has("window"),
    mistakes: query.getAll("include").includes("mistakes"),
    "other-columns": picksIn("slice_by") > 0,
  };
}

/** A field that is set shows even if it cannot apply, so that no option acts unseen. With data-lapses it is cleared. */
export function showWhatApplies(data, tables) {
  showObjective();
  byId("metric").options[0].text = byId("task").value === "spans" ? "Micro F1" : "Macro F1"; // the default
  const holds = conditionsOf(data, tables);
  const applies = (words) => words.split(" ").every((word) => holds[word]);
  for (const field of form.querySelectorAll("[data-lapses]")) {
    if (!applies(field.dataset.lapses)) for (const control of controlsIn(field)) setControl(control, []);
  }
  for (const part of form.querySelectorAll("[data-if]")) {
    const isNeeded = controlsIn(part).some(isSet) || part.querySelector("[aria-invalid]");
    part.hidden = !applies(part.dataset.if) && !isNeeded;
  }
  for (const section of form.querySelectorAll("details")) {
    const set = controlsIn(section).filter(isSet).length;
    section.querySelector("summary").dataset.set = set ? `${set} set` : "";
  }
}
