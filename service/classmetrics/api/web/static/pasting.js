// The box for text. A whole table that is pasted is new data. Typing corrects the text, and never discards a file.
import { correctModel, data, removeModel, takeModels } from "./data.js";
import { byId, on } from "./form.js";
import { fromText } from "./source.js";

const WHOLE_TABLE = /\S\s*\n\s*\S|^\s*[[{].*[\]}]\s*$/s; // several lines, or JSON
const box = byId("pasted");
const textInUse = () => data.models.find(({ text }) => text);

export function listenForText() {
  let isReplacing = false; // whether the edit under way replaces all the text
  on("pasted", "beforeinput", () => {
    isReplacing = !(box.value.slice(0, box.selectionStart) + box.value.slice(box.selectionEnd)).trim();
  });
  on("pasted", "input", () => takeEdit(isReplacing && WHOLE_TABLE.test(box.value)));
  on("use-text", "click", () => {
    takeModels([fromText(box.value)]);
    box.focus();
  });
}

function takeEdit(isNewTable) {
  const old = textInUse();
  const source = box.value.trim() ? fromText(box.value) : null;
  if (isNewTable || (source && !data.models.length)) takeModels([source]);
  else if (old && source) correctModel(old, source);
  else if (old) removeModel(old);
  else byId("unused-text").hidden = !source;
}

/** Text that is not among the data would seem to be. */
export function dropUnusedText() {
  if (!textInUse()) box.value = "";
  byId("unused-text").hidden = true;
}
