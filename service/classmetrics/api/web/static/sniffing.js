// What the form needs to know of a source before the service has read it.

const FIRST_BYTES = 4096;
const BINARY = /^(PAR1|ARROW1|PK\x03\x04|\xff{4}|\xd0\xcf\x11\xe0|\x93NUMPY)/;
const JSON_START = /^\s*(\[\s*)?\{\s*"/;
const CONLL_NAME = /\.(conll\w*|iob2?|bio)(\.gz|\.zstd?)?$/i;
const ENDS_IN_ANY_TAG = /(^|\s)([A-Z](-\S+)?|-?\d+)$/;
const ENDS_IN_SPAN_TAG = /(^|\s)(O|[BIMELSU]-[^\s,;]+)$/;

/** {type, hasEncoding, isConll}. The type is empty where the name and the first bytes tell the service enough. */
export function sniff(name, bytes, isPasted) {
  const start = String.fromCharCode(...bytes.subarray(0, FIRST_BYTES));
  const isText = !BINARY.test(start) && !JSON_START.test(start);
  const lines = isText ? wholeLines(start, bytes.length > FIRST_BYTES) : [];
  return {
    type: typeOf(start, isPasted ? lines : []),
    hasEncoding: isText && !isPasted && !isAscii(bytes),
    isConll: CONLL_NAME.test(name) || (!/\.csv$/i.test(name) && areTagged(lines)),
  };
}

function wholeLines(start, isCut) {
  const lines = start.split("\n").slice(0, isCut ? -1 : undefined);
  return lines.map((line) => line.trim()).filter((line) => line && !/^(#|-DOCSTART-)/.test(line));
}

/** With spans, text that is not named .csv is read as CoNLL. A pasted table has no name, but its header shows it. */
function typeOf(start, [firstPasted]) {
  if (/^(\xff\xfe|\xfe\xff)(?!\0\0)/.test(start)) return "text/plain;charset=utf-16";
  return firstPasted && !ENDS_IN_ANY_TAG.test(firstPasted) ? "text/csv" : "";
}

const areTagged = (lines) =>
  lines.every((line) => ENDS_IN_SPAN_TAG.test(line)) && lines.some((line) => /(^|\s)[BISU]-\S+$/.test(line));

/** Every encoding on offer reads such text alike. */
function isAscii(bytes) {
  for (let at = 0; at < bytes.length; at++) if (bytes[at] > 127 || bytes[at] === 0) return false;
  return true;
}
