// Competitions keep the truth and the predictions in files of their own. Given one alone, the service misses a column.
import { data, takeTruth } from "./data.js";
import { byId, element } from "./form.js";

const LACKS_LABELS = /There is no column "y_(true|pred)"/;
const LACKS_PREDICTIONS = /There is no column [^.]*"y_pred"/;
const bold = (text) => element("b", {}, text);

/** Adds to the problem that is shown, if the service has no fix for it. */
export function pointToTheTruth({ message, fixes = [] }) {
  if (data.truth || fixes.length || !LACKS_LABELS.test(message)) return;
  const [source, rival] = data.models;
  if (rival) {
    advise("If one file holds the true labels, press ", bold("It is the truth"), " beside it, or add it with ");
  } else if (LACKS_PREDICTIONS.test(message)) {
    advise("If this holds only the true labels, give the predictions first, and then this with ");
    if (source.file) offerToKeep(source);
  }
  byId("problem").scrollIntoView({ block: "nearest" });
}

function advise(...start) {
  byId("problem").lastChild.before(element("p", {}, ...start, bold("Choose the truth"), "."));
}

function offerToKeep(source) {
  const effect = element("small", {}, "Then choose the file of predictions");
  const button = element("button", { type: "button" }, "Keep this file as the truth", effect);
  button.addEventListener("click", () => {
    takeTruth(source);
    byId("choose").focus();
  });
  byId("problem").lastChild.append(button);
}
