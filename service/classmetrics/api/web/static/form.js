// The form holds the options, and nothing else does. A control with a name is the option of that name.
// A fieldset with a name is a control too: a list of picks, with a checkbox for each.

export const form = document.querySelector("form");
export const byId = (id) => document.getElementById(id);
export const controlsOf = (name) => [...form.querySelectorAll(`[name="${CSS.escape(name)}"]`)];
export const on = (id, event, listener) => byId(id).addEventListener(event, listener);
export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
export const labelOf = (control) => (control.labels?.[0] ?? control.querySelector("legend")).textContent.trim();

const lines = (text) =>
  text
    .split("\n")
    .map((line) => line.trim())
    .filter(Boolean);
const otherOptions = () => lines(byId("others").value).map((line) => line.match(/^([^=]*?)\s*(?:=\s*(.*))?$/s));

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export function queryOf() {
  const query = new URLSearchParams();
  for (const control of form.querySelectorAll("[name]")) {
    for (const value of valuesOf(control)) query.append(control.name, value);
  }
  for (const [, name, value = ""] of otherOptions()) query.append(name, value);
  return query;
}

export const isAmongOthers = (name) => otherOptions().some(([, own]) => own === name);

/** A blank control says nothing. A choice marked data-empty sends its option with no value, which means "none". */
export function valuesOf(control) {
  if (control.type === "checkbox") return control.checked ? [control.value] : [];
  if (control.type === "fieldset") return [...control.elements].flatMap(valuesOf);
  if (control.type === "textarea") return lines(control.value);
  if (control.selectedOptions?.[0]?.hasAttribute("data-empty")) return [""];
  return control.value ? [control.value] : [];
}

/** In the option's own control if that can say it, and otherwise in the box for others. */
export function setOption(name, texts) {
  const controls = controlsOf(name);
  for (const control of controls) setControl(control, texts);
  const isSaid = JSON.stringify(controls.flatMap(valuesOf).sort()) === JSON.stringify(texts.toSorted());
  if (!isSaid) for (const control of controls) setControl(control, []);
  const others = otherOptions()
    .filter(([, own]) => own !== name)
    .map(([line]) => line);
  byId("others").value = [...others, ...(isSaid ? [] : texts.map((text) => `${name}=${text}`))].join("\n");
}

export function setControl(control, texts) {
  if (control.type === "checkbox") control.checked = texts.includes(control.value);
  else if (control.type === "fieldset") offerPicks(control, picksOf(control), texts);
  else if (!control.options) control.value = texts.join("\n");
  else if (texts.length === 1) choiceOf(control, texts[0]).selected = true;
  else control.selectedIndex = 0;
}

const picksOf = (list) => [...list.elements].map((box) => box.value);
const pickFor = (value) =>
  element("label", {}, element("input", { type: "checkbox", value }), element("bdi", {}, value));

/** The boxes are kept if they can be, since one of them may have the focus. */
export function offerPicks(list, offered, chosen) {
  const names = [...new Set([...offered, ...chosen])];
  if (JSON.stringify(names) !== JSON.stringify(picksOf(list))) {
    list.querySelector("div").replaceChildren(...names.map(pickFor));
  }
  for (const box of list.elements) setControl(box, chosen);
}

/** A menu takes what it lacks, such as a pattern of columns. */
export function choiceOf(menu, text) {
  const isIt = (choice) => choice.value === text && choice.hasAttribute("data-empty") === (text === "");
  const there = [...menu.options].find(isIt);
  if (there) return there;
  const added = new Option(text || menu.dataset.none || "None", text);
  added.toggleAttribute("data-empty", text === "");
  added.toggleAttribute("data-added");
  menu.options[0].after(added);
  return added;
}

/** All that says how to score, as {task, query}. */
export const settingsOf = () => ({ task: byId("task").value, query: queryOf() });
export const areAlike = (one, other) => one.task === other.task && `${one.query}` === `${other.query}`;

export function clearSettings() {
  for (const choice of form.querySelectorAll("[data-added]")) choice.remove();
  const key = byId("key").value;
  form.reset();
  byId("key").value = key;
}

export function restoreSettings({ task, query }) {
  byId("task").value = task;
  for (const name of new Set([...queryOf().keys(), ...query.keys()])) setOption(name, query.getAll(name));
}
