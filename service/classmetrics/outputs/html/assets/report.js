// The report reads fine without this script. It adds sorting, filters and a sign that a table scrolls, and tells a
// page that frames it how tall it is.
const collate = new Intl.Collator(undefined, { numeric: true }).compare;
const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
const nameIn = (cell) => (cell.querySelector("bdi") ?? cell).textContent;
const sorted = new Map(); // each table's rows as the reader has sorted them, to which a filter returns

// Numbers come first. The collator alone would take a minus for a dash.
function byName(a, b) {
  const [x, y] = [a, b].map((name) => (/^-?\d+(\.\d+)?$/.test(name) ? Number(name) : Infinity));
  return x === y ? collate(a, b) : x - y;
}

function sortBy(header) {
  const sign = header.ariaSort === "ascending" ? -1 : 1;
  for (const other of header.parentElement.cells) other.ariaSort = null;
  header.ariaSort = sign > 0 ? "ascending" : "descending";
  const order = header.closest(".table").querySelector(".order");
  if (order) order.textContent = `Sorted by ${header.textContent}, ${header.ariaSort}.`;

  const body = header.closest("table").tBodies[0];
  const cells = [...body.rows].map((row) => row.cells[header.cellIndex]);
  const valued = cells.filter((cell) => "value" in cell.dataset);
  const others = cells.filter((cell) => !("value" in cell.dataset)); // names, or undefined values, which stay last
  valued.sort((a, b) => sign * (a.dataset.value - b.dataset.value));
  others.sort((a, b) => sign * byName(nameIn(a), nameIn(b)));
  sorted.set(body, [...valued, ...others].map((cell) => cell.parentElement));
  arrange(body, sorted.get(body));
}

function arrange(body, rows) {
  if (rows.every((row, place) => row.previousElementSibling === (rows[place - 1] ?? null))) return;
  body.replaceChildren(); // at once, as rows that leave one by one take quadratic time
  body.append(...rows);
}

function addFilter(box) {
  const input = make("input", { type: "search", placeholder: "Filter by name", ariaLabel: `Filter ${box.ariaLabel}` });
  const status = make("output");
  const body = box.querySelector("tbody");
  const rows = [...body.rows];
  const namesIn = (row) => [...row.querySelectorAll("bdi")].map((name) => name.textContent.toLowerCase());
  input.addEventListener("input", () => {
    const wanted = input.value.trim().toLowerCase();
    for (const row of rows) row.hidden = !namesIn(row).some((name) => name.includes(wanted));
    const ordered = sorted.get(body) ?? rows;
    const exact = new Set(ordered.filter((row) => namesIn(row).includes(wanted)));
    arrange(body, [...exact, ...ordered.filter((row) => !exact.has(row))]);
    const shown = rows.filter((row) => !row.hidden).length;
    status.textContent = wanted && `Only the ${shown.toLocaleString("en")} with “${wanted}” shown.`;
  });
  const tools = box.parentElement.querySelector(".tools");
  tools.querySelector(".note").append(" ", status);
  tools.append(input);
}

function addScrollSign(box) {
  const sign = make("p", { className: "sign", ariaHidden: "true", textContent: "Scroll sideways for more →" });
  const watcher = new ResizeObserver(() => sign.classList.toggle("shown", box.scrollWidth > box.clientWidth + 1));
  for (const part of [box, box.firstElementChild]) watcher.observe(part);
  box.before(sign);
}

// The button lies over its heading and holds no text, because Chromium prints a button only on a table's first page.
for (const header of document.querySelectorAll("[data-sortable] thead th")) {
  const button = make("button", { ariaLabel: `Sort by ${header.textContent}` });
  button.addEventListener("click", () => sortBy(header));
  header.append(button);
}
document.querySelectorAll(".scroll.long").forEach(addFilter);
document.querySelectorAll(".scroll").forEach(addScrollSign);

if (parent !== window) {
  const tellHeight = () => parent.postMessage({ reportHeight: document.body.offsetHeight }, "*");
  new ResizeObserver(tellHeight).observe(document.body);
}
