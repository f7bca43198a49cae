// The ways in which files arrive: chosen, dropped or pasted.
import { addModels, takeModels, takeTruth } from "./data.js";
import { byId, on } from "./form.js";
import { Refusal } from "./request.js";
import { fromFile } from "./source.js";

function takeOneTruth([truth, ...others]) {
  if (others.length) throw new Refusal({ code: "no_rows", detail: "The truth is one file. Choose it alone." });
  takeTruth(truth);
}

// The last takes what lands anywhere else: a near miss would otherwise make the browser leave the page.
const ZONES = [
  { id: "truth", button: "choose-truth", input: "truth-file", use: takeOneTruth },
  { id: "rivals", button: "add", input: "added-file", use: addModels },
  { id: "drop", button: "choose", input: "file", use: takeModels },
];

/** `open(read, use)` reads sources, and uses them. */
export function listenForFiles(open) {
  function take([...files], use) {
    if (files.length) open(() => Promise.all(files.map(fromFile)), use);
  }

  for (const { button, input, use } of ZONES) {
    on(button, "click", () => byId(input).click());
    on(input, "change", ({ target }) => {
      take(target.files, use);
      target.value = ""; // so that the same file can be chosen again once it has been corrected
    });
  }
  for (const name of ["dragover", "dragleave", "drop"]) {
    addEventListener(name, (event) => {
      if (!event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      const zone = ZONES.find(({ id }) => byId(id).contains(event.target)) ?? ZONES.at(-1);
      for (const { id } of ZONES) byId(id).classList.toggle("aimed", name === "dragover" && id === zone.id);
      if (name === "drop") take(event.dataTransfer.files, zone.use);
    });
  }
  addEventListener("paste", ({ clipboardData }) => {
    // A spreadsheet offers its cells as text and as a picture.
    if (!clipboardData.types.includes("text/plain")) take(clipboardData.files, takeModels);
  });
}
