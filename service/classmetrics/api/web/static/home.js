// The upload page: from a source to what it holds, and from the form to a report.
import { foundIn, readingOptions, showContents } from "./contents.js";
import {
  areAlike,
  byId,
  clearSettings,
  form,
  restoreSettings,
  setOption,
  settingsOf,
  showWhatApplies,
  takeObjective,
} from "./form.js";
import { clearProblem, showProblem } from "./problem.js";
import { Refusal, locate, send } from "./request.js";
import { copyCommand, dropReport, markIfStale, saveHtml, saveJson, showReport } from "./result.js";
import { fromAddress, fromFile, fromText, glanceAt, refuseIfChanged, sizeOf } from "./source.js";

const SAMPLE = "assets/digits.csv";
const SAMPLE_OPTIONS = { y_baseline_column: ["old_model"], gates: ["macro.f1 >= 0.75", "per_class.recall >= 0.7"] };
const TYPING_PAUSE_MS = 400;
const DEFAULTS = settingsOf();
const progress = document.querySelector("progress");

let sources = []; // the predictions, and then the truth if that is a file of its own
let tables = []; // what they hold
let tablesReadWith = null; // the options that they were last asked about with
let earlier = null; // {settings, truth} that a new file put aside
let isReplacing = false; // whether the edit under way replaces all the pasted text
let typing;

/** A track runs one piece of work at a time: new work cancels the old, whose answer would be about something else. */
function track(showBusy) {
  let running = new AbortController();
  return async (steps = () => {}) => {
    running.abort();
    const { signal } = (running = new AbortController());
    showBusy(true);
    try {
      await steps({ key: byId("key").value.trim(), signal });
    } catch (error) {
      if (!signal.aborted) throw error;
    } finally {
      if (!signal.aborted) showBusy(false);
    }
  };
}

const opening = track((isBusy) => (byId("source").ariaBusy = isBusy));
const looking = track((isBusy) => (byId("tables").ariaBusy = isBusy));
const scoring = track((isBusy) => {
  showProgress(0, 0);
  progress.hidden = byId("status").hidden = !isBusy;
});

function showProgress(sent, total) {
  if (sent < total) progress.value = sent / total;
  else progress.removeAttribute("value");
  byId("status").textContent = sent < total ? `Sent ${sizeOf(sent)} of ${sizeOf(total)}` : "Working…";
}

/** Brings all that follows from the sources and the form up to date. */
function refresh() {
  const [predictions, truth] = sources;
  const named = (source) => (source ? `${source.name} (${sizeOf(source.bytes.length)})` : "");
  byId("chosen").textContent = named(predictions);
  byId("chosen-truth").textContent = named(truth);
  byId("credit").hidden = !predictions?.url;
  byId("remove-truth").hidden = !truth;
  byId("truth").hidden = form.hidden = !predictions;
  byId("earlier").hidden = !earlier;
  showWhatApplies({ hasTruthFile: Boolean(truth), found: foundIn(tables) });
  markIfStale({ ...settingsOf(), sources });
}

/** Asks what the sources hold, unless that is known for these options. */
async function look() {
  clearTimeout(typing);
  refresh();
  const query = readingOptions(settingsOf().query);
  if (!sources.length || `${query}` === tablesReadWith) return;
  tablesReadWith = `${query}`;
  try {
    await looking(async (transfer) => {
      const before = tables;
      tables = JSON.parse(await send({ route: "page/contents", query, sources: sources.map(glanceAt) }, transfer));
      if (byId("problem")?.dataset.from === "look") clearProblem();
      showContents(tables, sources, before);
    });
    if (tablesReadWith === `${query}`) look(); // a chosen column may have a new name
  } catch (error) {
    tablesReadWith = null;
    if (byId("problem")?.dataset.from === "work") return; // scoring has said the same, or more
    showProblem(error, { focus: error.code === "unauthorized" && !sources[0].text, retry: look });
    byId("problem").dataset.from = "look";
  }
}

/** Work that a person has asked for, and waits on. */
async function work(on, steps) {
  clearProblem();
  try {
    await on((transfer) => steps({ ...transfer, onProgress: showProgress }));
  } catch (error) {
    showProblem(error, { focus: true, retry: evaluate });
    byId("problem").dataset.from = "work";
  }
  refresh();
}

function evaluate() {
  look();
  return work(scoring, async (transfer) => {
    const request = { ...settingsOf(), sources };
    await Promise.all(sources.map(refuseIfChanged));
    await showReport(request, transfer);
  });
}

/** Options that were meant for other data would change the numbers quietly, so they are put aside. */
function startOver() {
  const settings = settingsOf();
  if (sources[1] || !areAlike(settings, DEFAULTS)) earlier = { settings, truth: sources[1] };
  clearSettings();
  dropReport();
  tables = [];
  showContents([], [], []);
}

function take(...taken) {
  scoring();
  looking();
  clearProblem();
  [sources, tablesReadWith] = [taken.filter(Boolean), null];
  if (sources[0] && !sources[0].text) byId("pasted").value = "";
  refresh();
}

/** `use` gets the source, unless something else has been chosen by the time that it is read. */
function open(read, use) {
  return work(opening, async ({ signal }) => {
    const source = await read();
    signal.throwIfAborted();
    use(source);
    look();
  });
}

function readOne(files) {
  if (files.length === 1) return fromFile(files[0]);
  throw new Refusal({ code: "no_rows", detail: "Give one file at a time: the predictions, and then the truth." });
}

function takePredictions(source) {
  startOver();
  take(source);
}

function takeTruth(source) {
  if (sources[1]) startOver();
  setOption("y_true_column", []); // a first file of truth only completes the data, so the other options stay
  // In the predictions' encoding UTF-8 would be garbled quietly, whereas a truth that is not UTF-8 gets a refusal.
  if (byId("charset").value) setOption("truth_charset", ["utf-8"]);
  tables = [];
  take(sources[0], source);
}

function takeSample(source) {
  takePredictions(source);
  for (const [name, texts] of Object.entries(SAMPLE_OPTIONS)) setOption(name, texts);
  evaluate();
}

function restoreEarlier() {
  restoreSettings(earlier.settings);
  tables = [];
  take(sources[0], sources[1] ?? earlier.truth);
  earlier = null;
  look();
}

const on = (id, event, listener) => byId(id).addEventListener(event, listener);
for (const [button, input, use] of [
  ["choose", "file", takePredictions],
  ["choose-truth", "truth-file", takeTruth],
]) {
  on(button, "click", () => byId(input).click());
  on(input, "change", ({ target }) => {
    const files = [...target.files];
    target.value = ""; // so that the same file can be chosen again once it has been corrected
    if (files.length) open(() => readOne(files), use);
  });
}
on("remove-truth", "click", () => open(() => null, takeTruth));
on("sample", "click", () => open(() => fromAddress(locate(SAMPLE)), takeSample));
on("restore", "click", restoreEarlier);
// Text that replaces all the text is a new table. Any other edit corrects the same one.
on("pasted", "beforeinput", ({ target: { value, selectionStart, selectionEnd } }) => {
  isReplacing = !(value.slice(0, selectionStart) + value.slice(selectionEnd)).trim();
});
on("pasted", "input", ({ target: { value } }) => {
  opening();
  const source = value.trim() ? fromText(value) : null;
  if (source && sources[0]?.text && !isReplacing) take(source, sources[1]);
  else takePredictions(source);
  clearTimeout(typing);
  typing = setTimeout(look, TYPING_PAUSE_MS);
});
on("objective", "input", takeObjective);
form.addEventListener("input", refresh);
form.addEventListener("change", look);
form.addEventListener("submit", (event) => {
  event.preventDefault();
  evaluate();
});
on("again", "click", evaluate);
on("save-html", "click", saveHtml);
on("save-json", "click", () => work(scoring, saveJson));
on("copy", "click", copyCommand);

// A file may land anywhere: a near miss would otherwise make the browser leave the page.
for (const name of ["dragover", "dragleave", "drop"]) {
  addEventListener(name, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    const isTruth = byId("truth").contains(event.target);
    document.body.dataset.dragging = name === "dragover" ? (isTruth ? "truth" : "predictions") : "";
    const files = [...event.dataTransfer.files];
    if (name === "drop") open(() => readOne(files), isTruth ? takeTruth : takePredictions);
  });
}
addEventListener(
  "paste",
  ({
    clipboardData: {
      types,
      files: [...files],
    },
  }) => {
    // A spreadsheet offers its cells as text and as a picture.
    if (files.length && !types.includes("text/plain")) open(() => readOne(files), takePredictions);
  },
);
