// The upload page: from a source to its columns, and from the form to a report.
import { byId, clearProblem, form, offerColumns, queryOf, showProblem } from "./form.js";
import { Refusal, curlCommand, locate, send } from "./request.js";
import { columnsOf, describe, headersOf } from "./source.js";

const SAMPLE = "assets/digits.csv";
const SAMPLE_GATES = "macro.f1 >= 0.75\nper_class.recall >= 0.7";
const TYPING_PAUSE_MS = 400;
const progress = document.querySelector("progress");

let frame = document.querySelector("iframe");
let input = null; // {blob, origin, and the source with its columns once they have been read}
let shown = null; // {request, html} of the report on the page
let running = new AbortController();
let typing;

/** Runs one piece of work at a time: new work cancels the old, whose answer would be about something else. */
async function work(steps, { focus = true } = {}) {
  clearTimeout(typing);
  running.abort();
  const { signal } = (running = new AbortController());
  clearProblem();
  showProgress(0, 0);
  try {
    await steps({ key: byId("key").value.trim(), signal, onProgress: showProgress });
  } catch (error) {
    if (!signal.aborted) showProblem(error, { focus });
  }
  if (signal.aborted) return;
  progress.hidden = true;
  byId("status").textContent = "";
}

function showProgress(sent, total) {
  progress.hidden = false;
  if (sent < total) progress.value = sent / total;
  else progress.removeAttribute("value");
  byId("status").textContent = sent < total ? `Sent ${size(sent)} of ${size(total)}` : "Working…";
}

function size(bytes) {
  return bytes < 1e6 ? `${Math.ceil(bytes / 1e3)} kB` : `${(bytes / 1e6).toFixed(1)} MB`;
}

function take(blob, origin, name) {
  if (byId("gates").value === SAMPLE_GATES) byId("gates").value = ""; // they were not meant for another table
  input = blob && { blob, origin };
  if (!origin.text) byId("pasted").value = "";
  byId("chosen").textContent = blob ? `${name} (${size(blob.size)})` : "";
  byId("credit").hidden = !origin.url;
  byId("charset").value = "";
  byId("result").hidden = true;
}

async function readColumns(transfer) {
  const reading = input;
  if (!reading) return offerColumns([]);
  try {
    const source = await describe(reading.blob, reading.origin);
    if (source.utf16) byId("charset").value = "utf-16";
    offerColumns(await columnsOf(source, byId("charset").value, transfer));
    reading.source = source;
  } catch (error) {
    if (!transfer.signal.aborted) offerColumns([]);
    throw error;
  }
}

async function evaluate(transfer) {
  byId("result").hidden = true;
  if (!input) throw new Refusal({ code: "no_rows", detail: "Choose a file, paste a table or try the sample." });
  if (!input.source) await readColumns(transfer);
  const { source } = input;
  const query = queryOf();
  query.set("format", "html");
  const headers = headersOf(source, byId("charset").value);
  const request = { route: byId("route").value, query, headers, body: source.blob };
  shown = { request, html: await send(request, transfer) };
  byId("curl").textContent = curlCommand(request, source.origin, Boolean(transfer.key));
  byId("copied").textContent = "";
  byId("result").hidden = false;
  showReport(shown.html);
  byId("result").focus({ preventScroll: true });
  byId("result").scrollIntoView();
}

/** In a new frame, because Chromium may never lay out a page that loads into a frame that was hidden. */
function showReport(html) {
  const fresh = Object.assign(frame.cloneNode(), { srcdoc: html });
  frame.replaceWith(fresh);
  frame = fresh;
}

function takeFile(file) {
  if (!file) return;
  take(file, { file: file.name }, file.name);
  work(readColumns);
}

async function trySample(transfer) {
  const reply = await fetch(SAMPLE, { signal: transfer.signal });
  if (!reply.ok) throw new Refusal({ detail: `The sample did not load: status ${reply.status}.` });
  take(await reply.blob(), { url: locate(SAMPLE) }, "digits.csv");
  const key = byId("key").value;
  form.reset(); // options meant for another table would be refused
  byId("key").value = key;
  byId("gates").value = SAMPLE_GATES;
  await readColumns(transfer);
  byId("y_baseline").value = "old_model";
  await evaluate(transfer);
}

function save(text, name, type) {
  const href = URL.createObjectURL(new Blob([text], { type }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  URL.revokeObjectURL(href);
}

async function saveJson(transfer) {
  const query = new URLSearchParams(shown.request.query);
  query.set("format", "json");
  save(await send({ ...shown.request, query }, transfer), "report.json", "application/json");
}

async function copyCommand() {
  try {
    await navigator.clipboard.writeText(byId("curl").textContent);
    byId("copied").textContent = "Copied.";
  } catch {
    // Over plain HTTP there is no navigator.clipboard.
    byId("curl").closest("details").open = true;
    getSelection().selectAllChildren(byId("curl"));
    byId("copied").textContent = document.execCommand("copy") ? "Copied." : "Selected. Press Ctrl+C to copy it.";
  }
}

const on = (id, event, listener) => byId(id).addEventListener(event, listener);
on("choose", "click", () => byId("file").click());
on("file", "change", ({ target }) => {
  takeFile(target.files[0]);
  target.value = ""; // so that the same file can be chosen again once it has been corrected
});
on("pasted", "input", ({ target: { value: text } }) => {
  running.abort();
  take(text.trim() ? new Blob([text]) : null, { text }, "Pasted text");
  clearTimeout(typing);
  typing = setTimeout(() => work(readColumns, { focus: false }), TYPING_PAUSE_MS);
});
on("charset", "change", () => work(readColumns, { focus: false }));
on("sample", "click", () => work(trySample));
on("save-html", "click", () => save(shown.html, "report.html", "text/html"));
on("save-json", "click", () => work(saveJson));
on("copy", "click", copyCommand);
form.addEventListener("submit", (event) => {
  event.preventDefault();
  work(evaluate);
});

// A file may land anywhere: a near miss would otherwise make the browser leave the page.
for (const name of ["dragover", "dragleave", "drop"]) {
  addEventListener(name, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    document.body.classList.toggle("dragging", name === "dragover");
    if (name === "drop") takeFile(event.dataTransfer.files[0]);
  });
}
addEventListener("paste", ({ clipboardData }) => {
  // A spreadsheet offers its cells as text and as a picture.
  if (!clipboardData.types.includes("text/plain")) takeFile(clipboardData.files[0]);
});
addEventListener("message", ({ source, data }) => {
  if (source === frame.contentWindow && data.reportHeight) frame.style.height = `${data.reportHeight + 1}px`;
});
