// The menus of sheets, columns and classes, filled from what the tables hold.
import { foundIn, tablesFor } from "./contents.js";
import { byId, choiceOf, counted, element, form, offerPicks, setControl, valuesOf } from "./form.js";

const CLASS_METRICS = { f1: "F1", precision: "Precision", recall: "Recall" };

const namesFor = (menu, tables) => [...new Set(tablesFor(menu, tables).flatMap((table) => table.columns))];
const titlesOf = (table) => table?.sheets.map(([title]) => title) ?? [];

/** `before` is what the same files held when they were last read, perhaps in another encoding. */
export function fillMenus(tables, before) {
  const isSameSheet = tables.every((table, position) => titlesOf(table)[0] === titlesOf(before[position])[0]);
  for (const menu of form.querySelectorAll("select[data-role]")) fillColumns(menu, tables, isSameSheet ? before : []);
  for (const list of form.querySelectorAll(".picks")) fillPicks(list, tables, isSameSheet ? before : []);
  fillSheets(...tables);
  fillClasses(tables.at(-1)?.classes ?? []);
}

function fill(menu, unset, names) {
  menu.replaceChildren(new Option(unset, ""));
  for (const name of names) menu.append(new Option(name, name));
}

/** The choice stays. */
function refill(menu, unset, names) {
  const chosen = valuesOf(menu);
  fill(menu, unset, names);
  setControl(menu, chosen);
}

/** In another encoding a column may have another name, but it has the same place. */
function chosenIn(control, tables, before) {
  const [old, now] = [namesFor(control, before), namesFor(control, tables)];
  const hasMoved = (name) => old.length === now.length && old.includes(name) && !now.includes(name);
  return valuesOf(control).map((name) => (hasMoved(name) ? now[old.indexOf(name)] : name));
}

function fillColumns(menu, tables, before) {
  const names = namesFor(menu, tables);
  const chosen = chosenIn(menu, tables, before);
  const found = foundIn(tablesFor(menu, tables));
  fill(menu, chosen.length ? "Not set" : unsetText(menu, found), names);
  // The service reads the sheet that has the chosen columns.
  for (const [title, own] of tablesFor(menu, tables).flatMap((table) => table.sheets.slice(1))) {
    const further = own.filter((name) => !names.includes(name)).map((name) => new Option(name, name));
    if (!further.length || own.length < 2) continue;
    menu.append(element("optgroup", { label: `Sheet “${title}”` }, ...further));
  }
  const isOptional = !["y_true", "group_by", "truth_id"].includes(menu.id);
  if (menu.dataset.none || (isOptional && found[menu.dataset.role])) choiceOf(menu, "");
  setControl(menu, chosen);
  menu.disabled = !tables.every((table) => table.has_header);
}

function unsetText(menu, found) {
  const unasked = found[menu.dataset.role];
  if (unasked?.length > 1) return `${counted(unasked.length, "column")} (found)`;
  if (unasked) return `${unasked[0] || "Row labels"} (found)`;
  if (menu.id === "y_pred" && found.y_score) return "From the scores";
  return ["y_true", "y_pred"].includes(menu.id) ? "Choose…" : "Not set";
}

/** data-without names the roles whose columns would be no use in this list. */
function fillPicks(list, tables, before) {
  const roles = list.dataset.without.split(" ");
  const free = ({ columns, found, has_header }) => {
    const taken = roles.flatMap((role) => found[role] ?? []);
    return has_header ? columns.filter((name) => !taken.includes(name)) : [];
  };
  offerPicks(list, tablesFor(list, tables).flatMap(free), chosenIn(list, tables, before));
}

/** The sheet that was read comes first in its table, so the menus sort them, lest each choice shuffle the rest. */
function fillSheets(predictions, truth) {
  const asked = byId("sheet").value;
  const [ours, theirs] = [titlesOf(predictions), titlesOf(truth)];
  const unset = (menu, [read]) => (read && !menu.value ? `${read} (found)` : "Not set");
  refill(byId("sheet"), unset(byId("sheet"), ours), sorted(ours));
  // The service looks for the predictions' sheet in the truth too, unless the truth has its own.
  const menu = byId("truth_sheet");
  const needsItsOwn = asked && theirs.length && !theirs.includes(asked) && !menu.value;
  refill(menu, needsItsOwn ? "Choose…" : unset(menu, theirs), sorted(theirs));
  if (needsItsOwn && theirs.length === 1) setControl(menu, theirs);
}

const sorted = (names) => names.toSorted(new Intl.Collator("en", { numeric: true }).compare);

function metricsOf(name) {
  const path = `per_class[${/["\]]/.test(name) ? JSON.stringify(name) : name}]`;
  return Object.entries(CLASS_METRICS).map(([key, title]) => new Option(`${title} of ${name}`, `${path}.${key}`));
}

function fillClasses(unsorted) {
  const classes = sorted(unsorted);
  refill(byId("pos_label"), "Not set", classes);
  byId("labels").placeholder = classes.slice(0, 10).join("\n");

  const metric = valuesOf(byId("metric"));
  byId("class-metrics").replaceChildren(...classes.flatMap(metricsOf));
  byId("class-metrics").hidden = !classes.length;
  setControl(byId("metric"), metric);
}
