// The report on the page. It keeps the request that made it, so its downloads are its own whatever the form says.
import { byId, element, on } from "./form.js";
import { addressOf, curlCommand, isComparison, send } from "./request.js";
import { track } from "./track.js";

const MOST_FILES_NAMED = 5;

let shown = null; // {request, html}
let frame = document.querySelector("iframe");

const inFormat = (request, format) => ({
  ...request,
  query: new URLSearchParams([...request.query, ["format", format]]),
});
const stemOf = (name) => name.replace(/\.(gz|zstd?)$/i, "").replace(/(?<=.)\.\w+$/, "");

function fileName({ models }, extension) {
  return `${models.length > 1 ? "comparison" : stemOf(models[0].name)}-report.${extension}`;
}

function titleOf({ query, models, truth }) {
  const names = models.length > MOST_FILES_NAMED ? `${models.length} files` : models.map(({ name }) => name).join(", ");
  const kind = isComparison(query, models) ? "Comparison" : "Report";
  return `${kind} of ${names}${truth ? `, against the truth in ${truth.name}` : ""}`;
}

export async function showReport(request, transfer) {
  const asked = inFormat(request, "html");
  shown = { request, html: await send(asked, transfer) };
  byId("scored").textContent = titleOf(request);
  byId("curl").textContent = curlCommand(asked, { needsKey: Boolean(transfer.key), output: fileName(request, "html") });
  byId("copied").textContent = "";
  byId("result").hidden = false;
  // In a new frame, because Chromium may never lay out a page that loads into a frame that was hidden.
  const fresh = Object.assign(frame.cloneNode(), { srcdoc: shown.html });
  frame.replaceWith(fresh);
  frame = fresh;
  byId("result").focus({ preventScroll: true });
  byId("result").scrollIntoView();
}

export function dropReport() {
  shown = null;
  byId("result").hidden = true;
}

/** `request` is what Evaluate would send now. */
export function markIfStale(request) {
  if (!shown) return;
  const { parts } = shown.request;
  const isItsSource = ([, source], position) => source === parts[position][1];
  const hasItsSources = request.parts.length === parts.length && request.parts.every(isItsSource);
  byId("stale").hidden = hasItsSources && addressOf(request) === addressOf(shown.request);
}

function save(text, name, type) {
  const href = URL.createObjectURL(new Blob([text], { type }));
  element("a", { href, download: name }).click();
  URL.revokeObjectURL(href);
}

/** A report from the service holds no file's name, so it is written in here. */
function saveHtml() {
  const title = new XMLSerializer().serializeToString(new Text(titleOf(shown.request)));
  const named = shown.html.replace(/(?<=<(?:title|h1)>)(Classification report|Model comparison)/g, () => title);
  save(named, fileName(shown.request, "html"), "text/html");
}

// A track of its own, so that a download and an evaluation do not cancel each other.
const saving = track((isBusy) => (byId("copied").textContent = isBusy ? "Preparing the download…" : ""));

async function saveJson() {
  const own = shown;
  try {
    await saving(async (transfer) => {
      own.json ??= await send(inFormat(own.request, "json"), transfer);
      save(own.json, fileName(own.request, "json"), "application/json");
    });
  } catch (error) {
    byId("copied").textContent = `The download failed. ${error.message}`;
  }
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

on("save-html", "click", saveHtml);
on("save-json", "click", saveJson);
on("copy", "click", copyCommand);
addEventListener("message", ({ source, data }) => {
  if (source === frame.contentWindow && data.reportHeight) frame.style.height = `${data.reportHeight + 1}px`;
});
