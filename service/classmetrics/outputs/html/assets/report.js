// The report reads fine without this script. It adds sorting, and tells a page that frames it how tall it is.
const byName = new Intl.Collator(undefined, { numeric: true }).compare;

function sortBy(header) {
  const sign = header.ariaSort === "ascending" ? -1 : 1;
  for (const other of header.parentElement.cells) other.ariaSort = null;
  header.ariaSort = sign > 0 ? "ascending" : "descending";

  const body = header.closest("table").tBodies[0];
  const cells = [...body.rows].map((row) => row.cells[header.cellIndex]);
  const valued = cells.filter((cell) => "value" in cell.dataset);
  const others = cells.filter((cell) => !("value" in cell.dataset)); // names, or undefined values, which stay last
  valued.sort((a, b) => sign * (a.dataset.value - b.dataset.value));
  others.sort((a, b) => sign * byName(a.textContent, b.textContent));
  body.replaceChildren(...[...valued, ...others].map((cell) => cell.parentElement));
}

for (const header of document.querySelectorAll("[data-sortable] thead th")) {
  const button = document.createElement("button");
  button.append(...header.childNodes);
  button.addEventListener("click", () => sortBy(header));
  header.append(button);
}

if (parent !== window) {
  const tellHeight = () => parent.postMessage({ reportHeight: document.body.offsetHeight }, "*");
  new ResizeObserver(tellHeight).observe(document.body);
}
