// What is to be scored: its bytes, how to send them, and its column names.
import { send } from "./request.js";

const CSV = "text/csv";
const JSON_TEXT = "application/json";
const JSON_LINES = "application/x-ndjson";
const PARQUET = "application/vnd.apache.parquet";
const WORKBOOK = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet";
const BY_EXTENSION = { csv: CSV, tsv: CSV, jsonl: JSON_LINES, ndjson: JSON_LINES, parquet: PARQUET, pq: PARQUET };
const START_BYTES = 256 * 1024;
const NEWLINE = 10;
const NO_SUCH_COLUMN = "\u0001";

/** `origin` tells curl where to find the same bytes: {file}, {url} or {text}. */
export async function describe(blob, origin) {
  const start = new Uint8Array(await blob.slice(0, START_BYTES).arrayBuffer());
  const startsWith = (...bytes) => bytes.every((byte, position) => start[position] === byte);
  const extension = origin.file?.toLowerCase().replace(/\.gz$/, "").split(".").pop();
  const text = new TextDecoder().decode(start);
  return {
    blob,
    origin,
    start,
    type: Object.hasOwn(BY_EXTENSION, extension) ? BY_EXTENSION[extension] : typeOf(text, extension),
    gzipped: startsWith(0x1f, 0x8b),
    utf16: startsWith(0xff, 0xfe) || startsWith(0xfe, 0xff),
  };
}

function typeOf(text, extension) {
  if (text.startsWith("PAR1")) return PARQUET;
  if (text.startsWith("PK\x03\x04")) return WORKBOOK;
  if (/^\s*\{.*\}\s*\n\s*\{/.test(text)) return JSON_LINES;
  return extension === "json" || /^\s*[[{]/.test(text) ? JSON_TEXT : CSV;
}

export function headersOf(source, charset) {
  return {
    "Content-Type": charset && source.type === CSV ? `${CSV}; charset=${charset}` : source.type,
    ...(source.gzipped && { "Content-Encoding": "gzip" }),
  };
}

/** Asks for a column that cannot exist: the refusal lists those that do, as the service itself reads them. */
export async function columnsOf(source, charset, transfer) {
  const query = new URLSearchParams({ y_true_column: NO_SUCH_COLUMN });
  let columns = [];
  for (const body of beginnings(source)) {
    try {
      await send({ route: "v1/evaluate", query, headers: headersOf(source, charset), body }, transfer);
    } catch (error) {
      // A JSON object has no header. Nor has a blank line.
      if (!["column_not_found", "invalid_request", "no_rows"].includes(error.code)) throw error;
      columns = error.columns ?? [];
    }
    if (columns.length > 1) break;
  }
  return columns;
}

/** The parts worth asking about. A CSV's first line goes alone, lest a row full of separators be taken for it. */
function beginnings({ blob, start, type, gzipped, utf16 }) {
  if (gzipped || [JSON_TEXT, PARQUET, WORKBOOK].includes(type)) return [blob];
  if (utf16) return [blob.slice(0, START_BYTES)];
  const upTo = (newline) => (newline < 0 ? blob : blob.slice(0, newline + 1));
  const wholeLines = blob.size > START_BYTES ? upTo(start.lastIndexOf(NEWLINE)) : blob;
  return type === CSV ? [upTo(start.indexOf(NEWLINE)), wholeLines] : [wholeLines];
}
