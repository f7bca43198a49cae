// Asking the service what the tables hold: their first rows, their sheets, and the columns and classes that it finds.
import { routeOf } from "./request.js";
import { glanceAt } from "./source.js";

// The options that bear on which line is the header, and on which columns and classes are found.
const BEARING = [
  /_(column|prefix)$/,
  /^(truth_)?(header|charset|sheet|records_path)$/,
  /^(threshold|window|since|until|group_by|score_labels|label_map|label_separator|model_columns|metric)$/,
];

/** The first model stands for all. A second says that it has rivals, which changes how its columns are found. */
export function contentsRequest({ task, query }, { models: [first, second], truth }) {
  const bearing = [...query].filter(([name]) => BEARING.some((pattern) => pattern.test(name)));
  const parts = [["predictions", first]];
  if (truth) parts.push(["truth", truth]);
  else if (second) parts.push(["baseline", second]);
  return {
    route: routeOf("page/contents", task),
    query: new URLSearchParams(bearing),
    parts: parts.map(([part, source]) => [part, glanceAt(source)]),
  };
}

/** By role, the columns in use. */
export const foundIn = (tables) => Object.assign({}, ...tables.map((table) => table.found).reverse());

/** Those whose columns a control lists. */
export function tablesFor(control, tables) {
  if (control.dataset.side === "truth") return tables.slice(-1);
  return control.dataset.side === "predictions" ? tables.slice(0, 1) : tables;
}
