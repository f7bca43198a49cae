// A refusal in the page's words, at the control that can settle it, with its fixes as buttons.
import { byId, controlsOf, element, form, isAmongOthers, labelOf, setOption, valuesOf } from "./form.js";

// Where a cause speaks to the author of a request, what it means here.
const OWN_WORDS = [
  [/ Send it in the header .*/, ""],
  [/Give JSON as its format or content type\./, "Rename the file to end in .json."],
  [/its type is application\/x-ndjson/, "rename the file to end in .jsonl"],
  [/give its format or content type, such as text\/csv/, "rename the file to end in .csv"],
  [/name its charset/, "choose its text encoding"],
  [/, or send (?=y_)/, ", or choose a "],
  [/Send a tally instead \(.*?\), or score/, "Score"],
  [/\bin labels\b/g, "under Classes"],
  // Nobody here has asked for a column called y_true, and the menus list those that there are.
  [/There is no column "y_true" or "y_pred"\./, "Choose the columns of the true labels and of the predictions."],
  [/There is no column "y_true"\./, "Choose the column of the true labels."],
  [/There is no column "y_pred"\./, "Choose the column of the predictions."],
  [/ Name the right one with the option [\w ]+\./g, ""],
  [/(?<=Choose the column[^.]*\.) The columns are: (?:"(?:[^"\\]|\\.)*"|[^".])*\./g, ""],
  [/To score one model, use evaluate\./, "Tick another column, or add a file of another name."],
  [/It is for evaluate\./, "It is for the report of one model."],
  [/name it with id_column/, "choose it under id_column"],
  [/give that file as truth \(--truth\)/, "press Choose the truth"],
];
const ABOUT_THE_SOURCE = ["unreadable_body", "unsupported_media_type", "limit_exceeded", "no_rows", "length_mismatch"];
// Quoted text is the user's, and could spell anything. Outside it, a word with an underscore may be an option or a role.
const QUOTED_OR_NAME = /("(?:[^"\\]|\\.)*"|(?<![.\w])[a-z]+(?:_[a-z]+)+\b)/;

/** Of an option's several controls, one that is set. */
function controlFor(name) {
  const controls = [...controlsOf(name), ...controlsOf(`${name}_column`)];
  return controls.find((control) => valuesOf(control).length) ?? controls[0];
}

const titleOf = (name) => controlFor(name) && labelOf(controlFor(name));

export function clearProblem() {
  byId("problem")?.remove();
  for (const control of document.querySelectorAll("[aria-invalid]")) {
    control.removeAttribute("aria-invalid");
    control.removeAttribute("aria-describedby");
  }
}

/** `retry` is called once a fix has been applied. */
export function showProblem(error, { focus, retry }) {
  clearProblem();
  const { message, fixes = [] } = error;
  const control = controlToSettle(error);
  const cause = element("p", {}, ...inOwnWords(OWN_WORDS.reduce((text, pair) => text.replace(...pair), message)));
  const buttons = element("p", { className: "buttons" }, ...fixes.map((fix) => buttonFor(fix, retry)));
  const note = element("div", { id: "problem", role: "alert" }, cause, buttons);
  control.closest(".fields, #source, #run").after(note);
  for (let own = control; own !== document.body; own = own.parentElement) {
    own.hidden = false;
    if (own.matches("details")) own.open = true;
  }
  control.setAttribute("aria-invalid", "true");
  control.setAttribute("aria-describedby", note.id);
  if (focus) {
    control.focus();
    note.scrollIntoView({ block: "nearest" });
  }
}

/** An option goes by the label of its control. */
function inOwnWords(text) {
  return text.split(QUOTED_OR_NAME).map((piece, position) => {
    if (position % 2 === 0) return piece;
    if (piece.startsWith('"')) return element("bdi", {}, piece);
    return titleOf(piece) ? element("b", {}, titleOf(piece)) : element("code", {}, piece);
  });
}

/** The choice in the menu of tasks, if the fix needs another route. */
function taskOf({ multilabel, spans }) {
  if (multilabel === undefined && spans === undefined) return null;
  const task = spans ? "spans" : multilabel ? "multilabel" : "";
  return [...byId("task").options].find(({ value }) => value === task);
}

function buttonFor(fix, retry) {
  const changes = Object.entries(fix.options).map(([name, value]) => [name, textsOf(value)]);
  const task = taskOf(fix);
  const effects = [...(task ? [`${labelOf(byId("task"))}: ${task.text}`] : []), ...changes.map(effectOf)];
  const button = element(
    "button",
    { type: "button" },
    ...inOwnWords(fix.description),
    element("small", {}, effects.join(" · ")),
  );
  button.addEventListener("click", () => {
    if (task) task.selected = true;
    for (const [name, texts] of changes) setOption(name, texts);
    retry();
  });
  return button;
}

function textsOf(value) {
  if (value === null) return [];
  if (Array.isArray(value)) return value.length ? value.map(String) : [""];
  return typeof value === "object" ? Object.entries(value).map((pair) => pair.join("=")) : [String(value)];
}

/** What the form will say. */
function effectOf([name, texts]) {
  const control = controlFor(name);
  const choices = [...(control?.options ?? [])].filter(({ value }) => value);
  const said = (text) => choices.find(({ value }) => value === text)?.text || text || control?.dataset.none || "None";
  return `${titleOf(name) ?? name}: ${texts.map(said).join(", ") || "Not set"}`;
}

/** That of the best fix, or else of the first option that the cause names. */
function controlToSettle({ code, message, fixes = [] }) {
  if (code === "unauthorized") return byId("key");
  const placeOf = (name) => (isAmongOthers(name) ? byId("others") : controlFor(name));
  if (fixes.length) {
    const names = Object.keys(fixes[0].options);
    return taskOf(fixes[0]) ? byId("task") : (names.map(placeOf).find(Boolean) ?? byId("evaluate"));
  }
  if (form.hidden || ABOUT_THE_SOURCE.includes(code)) return byId("choose");
  const models = byId("model_columns");
  if (message.startsWith("Two or more models") && valuesOf(models).length) return models;
  const prose = message.replace(/"(?:[^"\\]|\\.)*"/g, "");
  if (/\bgate\b/i.test(prose)) return byId("gates");
  if (isAmongOthers(message.match(/^"?([^" ]*)/)[1])) return byId("others");
  const words = prose.match(/\w+/g) ?? [];
  words.sort((one, other) => other.includes("_") - one.includes("_")); // "window" and "labels" may be only words
  return words.map(placeOf).find(Boolean) ?? byId("evaluate");
}
