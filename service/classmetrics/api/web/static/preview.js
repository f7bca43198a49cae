// The first rows of each table, as the service reads them.
import { tablesFor } from "./contents.js";
import { byId, counted, element, form, labelOf } from "./form.js";

const MOST_COLUMNS_SHOWN = 40;
const MOST_SHEETS_NAMED = 10;

export function showFirstRows(tables, { models, truth }) {
  const boxes = byId("tables").querySelectorAll(".rows");
  for (const [position, source] of [models[0], truth].entries()) {
    const table = tables[position];
    const rivals = position === 0 ? models.length - 1 : 0;
    boxes[position].replaceChildren(table ? figureOf(table, rolesIn(table, tables), source.name, rivals) : "");
  }
}

/** By column, what it is used as. */
function rolesIn(table, tables) {
  const roles = new Map();
  const controls = [...form.querySelectorAll("[data-role]")];
  controls.sort((one, other) => (one.dataset.role === "id") - (other.dataset.role === "id")); // labels before ids
  for (const control of controls.filter((own) => tablesFor(own, tables).includes(table))) {
    const columns = control.dataset.role.split(" ").flatMap((role) => table.found[role] ?? []);
    for (const column of columns) roles.set(column, control.dataset.heading ?? labelOf(control));
  }
  return roles;
}

/** The columns in use come first, lest they be out of sight in a wide table. */
function figureOf(table, roles, name, rivals) {
  const cells = new Map(Object.entries(table.first_rows));
  const all = new Set([...roles.keys(), ...table.columns.filter((column) => cells.has(column))]);
  const shown = [...all].slice(0, MOST_COLUMNS_SHOWN);
  const region = { className: "scroll", tabIndex: 0, role: "region", ariaLabel: `First rows of ${name}` };
  const caption = captionOf(table, name, shown.length) + (rivals ? " Your choices apply to every model." : "");
  return element(
    "figure",
    {},
    element("figcaption", { className: "note" }, caption),
    element("div", region, gridOf(shown, cells, roles)),
  );
}

function gridOf(columns, cells, roles) {
  const cell = (tag, column, ...content) => element(tag, { className: roles.has(column) ? "used" : "" }, ...content);
  const text = (own) => element("bdi", { title: own }, own);
  const head = columns.map((column) => cell("th", column, element("small", {}, roles.get(column) ?? ""), text(column)));
  const length = Math.max(0, ...columns.map((column) => cells.get(column)?.length ?? 0));
  const rows = Array.from({ length }, (_, row) =>
    element("tr", {}, ...columns.map((column) => cell("td", column, text(cells.get(column)?.[row] ?? "…")))),
  );
  return element("table", {}, element("thead", {}, element("tr", {}, ...head)), element("tbody", {}, ...rows));
}

function captionOf({ columns, sheets }, name, columnsShown) {
  const [sheet, ...others] = sheets.map(([title]) => `“${title}”`);
  const unread = others.slice(0, MOST_SHEETS_NAMED).join(", ") + (others.length > MOST_SHEETS_NAMED ? " and more" : "");
  return [
    `The first rows of ${name}${sheet ? `, sheet ${sheet}` : ""}: `,
    columnsShown < columns.length ? `${columnsShown} of its ` : "",
    `${counted(columns.length, "column")}.`,
    unread && ` Not read: ${unread}.`,
  ].join("");
}
