// What is to be scored. The service tells its format, by its name and first bytes.
import { Refusal, noAnswer } from "./request.js";
import { sniff } from "./sniffing.js";

const GLANCE_BYTES = 8e6;
const NEWLINE = 10;
const HAS_LINES = /\.(csv|tsv|txt|jsonl|ndjson|conll)$/i;

/** {name, bytes}, what they show, and where curl finds the same bytes: {file}, {url} or {text}. */
function sourceOf(name, buffer, origin) {
  const bytes = new Uint8Array(buffer);
  return { name, bytes, ...sniff(name, bytes, "text" in origin), ...origin };
}

export const fromText = (text) => sourceOf("Pasted text", new TextEncoder().encode(text), { text });

/** A copy, so that the rows shown, the report and its downloads are of the same bytes whatever becomes of the file. */
export async function fromFile(file) {
  try {
    return sourceOf(file.name, await file.arrayBuffer(), { file });
  } catch {
    const detail = `The browser cannot read ${JSON.stringify(file.name)}. It may be a folder, or too large to hold.`;
    throw new Refusal({ code: "unreadable_body", detail });
  }
}

export async function fromAddress(url) {
  const lost = () => Promise.reject(noAnswer());
  const reply = await fetch(url).catch(lost);
  if (!reply.ok) throw new Refusal({ detail: `The sample did not load: status ${reply.status}.` });
  return sourceOf(url.split("/").pop(), await reply.arrayBuffer().catch(lost), { url });
}

/** Whoever corrects a file and evaluates again does not mean the copy. */
export async function refuseIfChanged({ name, file, bytes }) {
  if (!file) return;
  // Chromium refuses to read a file that has changed. Firefox reads what is there now.
  const now = await file.arrayBuffer().then(
    (buffer) => new Uint8Array(buffer),
    () => null,
  );
  if (now?.length === bytes.length && areEqual(now, bytes)) return;
  const detail = `${JSON.stringify(name)} has changed or moved since you chose it. Choose it again.`;
  throw new Refusal({ code: "unreadable_body", detail });
}

function areEqual(ours, theirs) {
  for (let at = 0; at < ours.length; at++) if (ours[at] !== theirs[at]) return false;
  return true;
}

/** Enough to show what it holds: of a large text, the first lines. Other formats cannot be cut. */
export function glanceAt(source) {
  const start = source.bytes.subarray(0, GLANCE_BYTES);
  const canBeCut = start.length < source.bytes.length && HAS_LINES.test(source.name) && !start.includes(0);
  const end = canBeCut ? start.lastIndexOf(NEWLINE) + 1 : 0;
  return end ? { ...source, bytes: start.subarray(0, end) } : source;
}

export function sizeOf(bytes) {
  return bytes < 1e6 ? `${Math.ceil(bytes / 1e3)} kB` : `${(bytes / 1e6).toFixed(1)} MB`;
}
