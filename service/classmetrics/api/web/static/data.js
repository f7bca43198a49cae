// Which sources are to be scored, and what becomes of the settings when they change.
import { areAlike, byId, clearSettings, restoreSettings, setOption, settingsOf } from "./form.js";

const DEFAULTS = settingsOf();

export let data = { models: [], truth: null }; // a source for each model, and the truth if that is a file of its own
export let earlier = null; // {settings, truth} that new data put aside

let listener;

/** It is told what is now out of date: {isNew} for the report, and {hasOtherColumns} for the menus. */
export function onDataChange(own) {
  listener = own;
}

export const sourcesOf = ({ models, truth }) => (truth ? [...models, truth] : models);

function change(changes, { isNew = false, hasOtherColumns = true } = {}) {
  const before = sourcesOf(data);
  data = { ...data, ...changes };
  const unseen = sourcesOf(data).filter((source) => isNew || !before.includes(source));
  if (hasOtherColumns && unseen.some((source) => source.isConll)) byId("task").value = "spans";
  listener({ isNew: isNew || !data.models.length, hasOtherColumns });
}

/** Options that were meant for other data would change the numbers quietly, so they are put aside. */
function startOver(changes) {
  const settings = settingsOf();
  const truth = changes.truth === data.truth ? null : data.truth;
  if (truth || !areAlike(settings, DEFAULTS)) earlier = { settings, truth };
  clearSettings();
  change(changes, { isNew: true });
}

/** A truth that came first has been waiting for them. */
export const takeModels = (models) => startOver({ models, truth: data.models.length ? null : data.truth });

export const addModels = (added) => change({ models: [...data.models, ...added] }, { hasOtherColumns: false });

export const removeModel = (source) => change({ models: data.models.filter((own) => own !== source) });

export function correctModel(old, corrected) {
  change({ models: data.models.map((own) => (own === old ? corrected : own)) }, { hasOtherColumns: false });
}

/** It may be among the models so far. A first file of truth only completes the data, so the options stay. */
export function takeTruth(truth) {
  const models = data.models.filter((own) => own !== truth);
  if (data.truth) return startOver({ models, truth });
  setOption("y_true_column", []);
  keepEncodingsApart(truth);
  change({ models, truth });
}

/** In the predictions' encoding UTF-8 would be garbled quietly, whereas a truth that is not UTF-8 gets a refusal. */
export function keepEncodingsApart(truth) {
  if (truth && byId("charset").value && !byId("truth_charset").value) setOption("truth_charset", ["utf-8"]);
}

export function restoreEarlier() {
  const { settings, truth } = earlier;
  earlier = null;
  restoreSettings(settings);
  change({ truth: data.truth ?? truth });
}
