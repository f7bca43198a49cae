// What the tables hold, as the service reads them: their first rows, and the menus of columns and classes.
import { byId, choiceOf, element, form, queryOf, setControl, valuesOf } from "./form.js";

const MOST_COLUMNS_SHOWN = 40;
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

/** The options that bear on which line is the header, and on which columns and classes are found. */
export function readingOptions(query) {
  const bears =
    /_(column|prefix)$|^(truth_)?(header|charset|sheet)$|^(threshold|window|since|until|group_by|score_labels|label_map)$/;
  return new URLSearchParams([...query].filter(([name]) => bears.test(name)));
}

const hasTwoIdNames = () => queryOf().has("truth_id_column");

/** By role, the columns in use. Each table offers an id, and that counts only if they agree or both were named. */
export function foundIn(tables) {
  const found = Object.assign({}, ...tables.map((table) => table.found).reverse());
  const ids = new Set(tables.map((table) => table.found.id?.[0].toLowerCase()));
  if (ids.size > 1 && !hasTwoIdNames()) delete found.id;
  return found;
}

/** `before` is what the same files held when they were last read, perhaps in another encoding. */
export function showContents(tables, sources, before) {
  const found = foundIn(tables);
  const isSameSheet = tables.every((table, position) => table.sheets[0]?.[0] === before[position]?.sheets[0]?.[0]);
  const canChoose = tables.every((table) => table.has_header);
  for (const menu of form.querySelectorAll("[data-role]")) {
    const names = namesFor(menu, tables);
    const chosen = valuesOf(menu).map((name) => renamed(name, isSameSheet ? namesFor(menu, before) : [], names));
    const inUse = found[menu.dataset.role];
    fill(menu, chosen.length ? "Not set" : unsetText(menu, inUse, found), names);
    // The service reads the sheet that has the chosen columns.
    for (const [title, own] of tablesFor(menu, tables).flatMap((table) => table.sheets.slice(1))) {
      const further = own.filter((name) => !names.includes(name)).map((name) => new Option(name, name));
      if (further.length && own.length > 1) menu.append(element("optgroup", { label: `Sheet “${title}”` }, ...further));
    }
    const canBeNone = menu.dataset.none || (inUse && !["y_true", "group_by"].includes(menu.id));
    if (canBeNone) choiceOf(menu, "");
    setControl(menu, chosen);
    menu.disabled = !canChoose;
  }
  const classes = (tables.at(-1)?.classes ?? []).toSorted(new Intl.Collator("en", { numeric: true }).compare);
  const positive = valuesOf(byId("pos_label"));
  fill(byId("pos_label"), "Not set", classes);
  setControl(byId("pos_label"), positive);
  byId("labels").placeholder = classes.slice(0, 10).join("\n");
  byId("tables").replaceChildren(...tables.map((table, position) => firstRows(table, sources[position].name, found)));
}

const tablesFor = (menu, tables) =>
  ({ truth: tables.slice(-1), predictions: tables.slice(0, 1) })[menu.dataset.side] ?? tables;

function namesFor(menu, tables) {
  const [first = [], second] = tablesFor(menu, tables).map((table) => table.columns);
  if (!second) return first;
  if (menu.dataset.side !== "both") return [...new Set([...first, ...second])];
  return hasTwoIdNames() ? first : first.filter((name) => second.includes(name));
}

/** In another encoding a column may have another name, but it has the same place. */
function renamed(name, before, now) {
  const hasMoved = before.length === now.length && before.includes(name) && !now.includes(name);
  return hasMoved ? now[before.indexOf(name)] : name;
}

function unsetText(menu, unasked, found) {
  if (unasked) return `${unasked.length > 1 ? counted(unasked.length, "column") : unasked[0] || "Row labels"} (found)`;
  if (menu.id === "y_pred" && found.y_score) return "From the scores";
  return ["y_true", "y_pred"].includes(menu.id) ? "Choose…" : "Not set";
}

function fill(menu, unset, names) {
  menu.replaceChildren(new Option(unset, ""));
  for (const name of names) menu.append(new Option(name, name));
}

/** The columns in use come first, lest they be out of sight in a wide table. */
function firstRows({ columns, first_rows, found, sheets }, name, foundInAll) {
  const cells = new Map(Object.entries(first_rows));
  const roles = new Map();
  for (const { dataset, labels } of form.querySelectorAll("[data-role]")) {
    if (dataset.role in foundInAll)
      for (const column of found[dataset.role] ?? []) roles.set(column, labels[0].textContent);
  }
  const shown = [...new Set([...roles.keys(), ...columns.filter((own) => cells.has(own))])].slice(
    0,
    MOST_COLUMNS_SHOWN,
  );
  const cell = (tag, column, ...content) => element(tag, { className: roles.has(column) ? "used" : "" }, ...content);
  const text = (own) => element("bdi", { title: own }, own);
  const head = shown.map((column) => cell("th", column, element("small", {}, roles.get(column) ?? ""), text(column)));
  const rows = Array.from({ length: Math.max(0, ...shown.map((column) => cells.get(column)?.length ?? 0)) }, (_, row) =>
    element("tr", {}, ...shown.map((column) => cell("td", column, text(cells.get(column)?.[row] ?? "…")))),
  );
  const table = element("table", {}, element("thead", {}, element("tr", {}, ...head)), element("tbody", {}, ...rows));
  const [sheet, ...others] = sheets.map(([title]) => `“${title}”`);
  const caption = [
    `The first rows of ${name}${sheet ? `, sheet ${sheet}` : ""}: `,
    shown.length < columns.length ? `${shown.length} of its ` : "",
    `${counted(columns.length, "column")}.`,
    others.length ? ` Not read: ${others.slice(0, 10).join(", ")}${others.length > 10 ? " and more" : ""}.` : "",
  ];
  const box = element(
    "div",
    { className: "scroll", tabIndex: 0, role: "region", ariaLabel: `First rows of ${name}` },
    table,
  );
  return element("figure", {}, element("figcaption", { className: "note" }, caption.join("")), box);
}
