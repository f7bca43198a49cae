// The upload page: from the data to what it holds, and from the form to a report.
import { showWhatApplies, takeObjective } from "./applies.js";
import { showChosen } from "./chosen.js";
import { contentsRequest } from "./contents.js";
import { data, keepEncodingsApart, onDataChange, restoreEarlier, sourcesOf, takeModels, takeTruth } from "./data.js";
import { listenForFiles } from "./files.js";
import { byId, form, on, setOption, settingsOf } from "./form.js";
import { fillMenus } from "./menus.js";
import { dropUnusedText, listenForText } from "./pasting.js";
import { showFirstRows } from "./preview.js";
import { clearProblem, showProblem } from "./problem.js";
import { addressOf, locate, scoringRequest, send } from "./request.js";
import { dropReport, markIfStale, showReport } from "./result.js";
import { fromAddress, refuseIfChanged, sizeOf } from "./source.js";
import { track } from "./track.js";
import { pointToTheTruth } from "./truth-advice.js";

const SAMPLE = "assets/digits.csv";
const SAMPLE_OPTIONS = { y_baseline_column: ["old_model"], gates: ["macro.f1 >= 0.75", "per_class.recall >= 0.7"] };
const TYPING_PAUSE_MS = 400;
const progress = document.querySelector("progress");

let tables = []; // what the first model's source holds, and then the truth's
let tablesReadAt = null; // the address, with its options, at which they were last asked about
let typing;

const opening = track((isBusy) => (byId("source").ariaBusy = isBusy));
const looking = track((isBusy) => (byId("tables").ariaBusy = isBusy));
const scoring = track((isBusy) => {
  showProgress(0, 0);
  progress.hidden = byId("status").hidden = !isBusy;
});
const isTyping = () => document.activeElement === byId("pasted");

function showProgress(sent, total) {
  if (sent < total) progress.value = sent / total;
  else progress.removeAttribute("value");
  byId("status").textContent = sent < total ? `Sent ${sizeOf(sent)} of ${sizeOf(total)}` : "Working…";
}

/** Brings all that follows from the data and the form up to date. */
function refresh() {
  form.hidden = !data.models.length;
  showWhatApplies(data, tables);
  markIfStale(scoringRequest(settingsOf(), data));
}

function showTables(now) {
  fillMenus(now, tables);
  showFirstRows(now, data);
  tables = now;
}

/** Asks what the data holds, unless that is known for these options. */
async function look() {
  clearTimeout(typing);
  refresh();
  if (!data.models.length) return;
  const request = contentsRequest(settingsOf(), data);
  const address = addressOf(request);
  if (address === tablesReadAt) return;
  tablesReadAt = address;
  try {
    await looking(async (transfer) => {
      showTables(JSON.parse(await send(request, transfer)));
      if (byId("problem")?.dataset.from === "look") clearProblem();
    });
    if (tablesReadAt === address) look(); // a chosen column may have a new name
  } catch (error) {
    tablesReadAt = null;
    if (byId("problem")?.dataset.from === "work") return; // scoring has said the same, or more
    // Nothing else can be done with a table that cannot be read, but half-typed text is no reason to interrupt.
    const isInTheWay = error.code === "unauthorized" || (!tables.length && !byId("problem"));
    showProblem(error, { focus: isInTheWay && !isTyping(), retry: look });
    byId("problem").dataset.from = "look";
  }
}

/** Work that a person has asked for, and waits on. */
async function work(onTrack, steps) {
  clearProblem();
  try {
    await onTrack((transfer) => steps({ ...transfer, onProgress: showProgress }));
  } catch (error) {
    showProblem(error, { focus: true, retry: evaluate });
    byId("problem").dataset.from = "work";
    pointToTheTruth(error);
  }
  refresh();
}

function evaluate() {
  look();
  return work(scoring, async (transfer) => {
    const request = scoringRequest(settingsOf(), data);
    await Promise.all(sourcesOf(data).map(refuseIfChanged));
    await showReport(request, transfer);
  });
}

/** `use` gets what was read, unless something else has been given by then. */
function open(read, use) {
  return work(opening, async ({ signal }) => {
    const sources = await read();
    signal.throwIfAborted();
    use(sources);
  });
}

function takeSample(source) {
  takeModels([source]);
  for (const [name, texts] of Object.entries(SAMPLE_OPTIONS)) setOption(name, texts);
  evaluate();
}

onDataChange(({ isNew, hasOtherColumns }) => {
  scoring();
  looking();
  clearProblem();
  if (isNew) dropReport();
  if (hasOtherColumns) showTables([]);
  tablesReadAt = null;
  showChosen();
  dropUnusedText();
  refresh();
  clearTimeout(typing);
  if (isTyping() && data.models[0]?.text) typing = setTimeout(look, TYPING_PAUSE_MS);
  else look();
});
listenForFiles(open);
listenForText();
on("pasted", "input", () => opening()); // a file that is still being read is no longer meant
on("remove-truth", "click", () => takeTruth(null));
on("sample", "click", () => open(() => fromAddress(locate(SAMPLE)), takeSample));
on("restore", "click", restoreEarlier);
on("objective", "input", takeObjective);
on("charset", "input", () => keepEncodingsApart(data.truth));
on("again", "click", evaluate);
form.addEventListener("input", refresh);
form.addEventListener("change", look);
form.addEventListener("submit", (event) => {
  event.preventDefault();
  evaluate();
});
