// The form: its controls become a query, and a refusal is shown at the control that can settle it.

export const form = document.querySelector("form");
export const byId = (id) => document.getElementById(id);

const USUAL_NAMES = {
  y_true: ["label", "labels", "truth", "true", "true_label", "actual", "target", "gold", "ground_truth", "obs"],
  y_pred: ["prediction", "predictions", "pred", "predicted", "predicted_label"],
};
const ABOUT_THE_SOURCE = ["unreadable_body", "unsupported_media_type", "limit_exceeded", "no_rows", "length_mismatch"];
// Options that refusals offer as a way out, and that have no control of their own.
const ONLY_BY_NAME = /^(header=|timestamp_(unit|format)|label_(format|map)|score_(labels|type)|y_confidence_column)$/;

const lines = (text) => text.split("\n").map((line) => line.trim()).filter(Boolean);

/** Fills the column menus from a header. A choice that is still there stays. */
export function offerColumns(names) {
  const named = (wanted) => names.find((name) => name.toLowerCase() === wanted);
  byId("columns").hidden = byId("columns").disabled = names.length === 0;
  for (const menu of byId("columns").elements) {
    const before = menu.value;
    const isRole = "role" in menu.dataset;
    menu.replaceChildren(new Option(menu.id === "y_true" ? "Choose…" : "None", ""));
    // What the service would use unasked needs no option, but turning that off does.
    menu.dataset.found = (isRole && named(menu.id)) || "";
    const likely = menu.dataset.found || USUAL_NAMES[menu.id]?.map(named).find(Boolean) || "";
    menu.options[0].toggleAttribute("data-empty", Boolean(likely));
    if (menu.id === "count") {
      menu.options[0].text = "Not set";
      menu.add(new Option("None: each row counts once", ""));
      menu.options[1].toggleAttribute("data-empty");
    }
    for (const name of names) menu.add(new Option(name, name));
    menu.value = names.includes(before) ? before : likely;
  }
}

export function queryOf() {
  const query = new URLSearchParams();
  for (const control of form.querySelectorAll("[name]:enabled")) {
    for (const value of valuesOf(control)) query.append(control.name, value);
  }
  for (const line of lines(byId("others").value)) {
    const [name, ...value] = line.split("=");
    query.append(name.trim(), value.join("=").trim());
  }
  return query;
}

/** A blank control says nothing. One marked data-empty sends its option with no value, which means "none". */
function valuesOf(control) {
  if (control.type === "checkbox") return control.checked ? [""] : [];
  if (control.type === "textarea") return lines(control.value);
  if (control.selectedOptions?.[0]?.hasAttribute("data-empty")) return [""];
  return control.value && control.value !== control.dataset.found ? [control.value] : [];
}

export function clearProblem() {
  byId("problem")?.remove();
  for (const control of form.querySelectorAll("[aria-invalid]")) {
    control.removeAttribute("aria-invalid");
    control.removeAttribute("aria-describedby");
  }
}

export function showProblem(error, { focus }) {
  clearProblem();
  const control = causeOf(error);
  const note = Object.assign(document.createElement("p"), { id: "problem", className: "problem", role: "alert" });
  const fixes = error.fixes ?? [];
  // The detail ends with the fixes in the API's words. Here they are buttons.
  const cause = fixes.length ? error.message.split(` ${fixes[0].description}, `)[0] : error.message;
  note.append(Object.assign(document.createElement("strong"), { textContent: error.title ?? "" }), cause);
  note.append(...fixes.map(buttonFor));
  control.closest(".field").append(note);
  control.closest("details")?.setAttribute("open", "");
  control.setAttribute("aria-invalid", "true");
  control.setAttribute("aria-describedby", note.id);
  if (focus) {
    control.focus();
    note.scrollIntoView({ block: "nearest" });
  }
}

function buttonFor(fix) {
  const button = Object.assign(document.createElement("button"), { type: "button", textContent: fix.description });
  button.addEventListener("click", () => {
    if (fix.multilabel !== undefined) byId("route").selectedIndex = Number(fix.multilabel);
    for (const [name, value] of Object.entries(fix.options)) setOption(name, textsOf(value));
    form.requestSubmit();
  });
  return button;
}

function textsOf(value) {
  if (value === null) return [];
  if (Array.isArray(value)) return value.length ? value.map(String) : [""];
  return typeof value === "object" ? Object.entries(value).map((pair) => pair.join("=")) : [String(value)];
}

/** In the option's own control if that can say it, and otherwise in the box for others. */
function setOption(name, texts) {
  if (name === "charset") return void (byId(name).value = texts[0]); // it is needed before the columns are known
  const controls = [...form.querySelectorAll(`[name="${CSS.escape(name)}"]:enabled`)];
  for (const control of controls) {
    if (control.type === "checkbox") control.checked = false;
    else control.value = texts.join("\n");
  }
  const isSaid = JSON.stringify(controls.flatMap(valuesOf)) === JSON.stringify(texts);
  if (!isSaid) controls.forEach((control) => (control.value = ""));
  const others = lines(byId("others").value).filter((line) => line.split("=")[0].trim() !== name);
  byId("others").value = [...others, ...(isSaid ? [] : texts.map((text) => `${name}=${text}`))].join("\n");
}

/** A refusal names its way out, so the option that it names is the place to look. */
function causeOf({ code, message }) {
  if (code === "unauthorized") return byId("key");
  const prose = message.replace(/"(?:[^"\\]|\\.)*"/g, ""); // quoted text is the user's, and could spell anything
  if (code === "unreadable_body" && prose.includes("charset")) return byId("charset");
  const words = prose.match(/header=|\w+/g) ?? []; // without its "=", "header" is only a word
  if (ABOUT_THE_SOURCE.includes(code)) return byId(words.some((word) => ONLY_BY_NAME.test(word)) ? "others" : "choose");
  if (/\bgate\b/i.test(prose)) return byId("gates");

  const typed = lines(byId("others").value).map((line) => line.split("=")[0].trim());
  if (typed.some((name) => message.startsWith(`"${name}"`) || message.startsWith(`${name} `))) return byId("others");
  const option = (word) => (ONLY_BY_NAME.test(word) ? byId("others") : form.querySelector(`[name="${word}"]:enabled`));
  const column = (word) => option(`${word}_column`);
  return words.map(option).find(Boolean) || words.map(column).find(Boolean) || byId("evaluate");
}
