// One request, {route, query, headers, body}: sent from here, or spelled as a curl command.

/** An RFC 9457 problem, from the service or from this page. */
export class Refusal extends Error {
  constructor({ code, title, detail, columns, fixes = [] }) {
    super(detail);
    Object.assign(this, { code, title, columns, fixes });
  }
}

// Relative to the page, so that a path prefix carries over; and without a password that its address may hold.
export const locate = (path) => new URL(path, location.origin + location.pathname).href;
const addressOf = ({ route, query }) => `${locate(route)}?${query}`;

/** Resolves to the reply's text. XMLHttpRequest, because fetch cannot report an upload's progress. */
export function send(request, { key, signal, onProgress }) {
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    if (/[^ -~]/.test(key)) throw new Refusal({ code: "unauthorized", detail: "An API key has only ASCII characters." });
    const http = new XMLHttpRequest();
    http.open("POST", addressOf(request));
    for (const [name, value] of Object.entries(request.headers)) http.setRequestHeader(name, value);
    if (key) http.setRequestHeader("Authorization", `Bearer ${key}`);
    http.upload.onprogress = ({ loaded, total }) => onProgress(loaded, total);
    http.onload = () => (http.status === 200 ? resolve(http.responseText) : reject(refusalOf(http)));
    http.onerror = () => {
      const causes = "The service may be down, or the file may be too large or have changed since you chose it.";
      reject(new Refusal({ title: "No answer came", detail: causes }));
    };
    http.onabort = () => reject(signal.reason);
    signal.addEventListener("abort", () => http.abort());
    http.send(request.body);
  });
}

function refusalOf(http) {
  if (http.getResponseHeader("Content-Type")?.startsWith("application/problem+json")) {
    return new Refusal(JSON.parse(http.responseText));
  }
  return new Refusal({ detail: `Something between this page and the service answered with status ${http.status}.` });
}

// Between single quotes, a POSIX shell gives no character a meaning.
const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;

export function curlCommand(request, { file, url, text }, needsKey) {
  const words = [
    `curl --fail-with-body --globoff ${quoted(addressOf(request))}`,
    ...Object.entries(request.headers).map(([name, value]) => `-H ${quoted(`${name}: ${value}`)}`),
    ...(needsKey ? ['-H "Authorization: Bearer $CLASSMETRICS_TOKEN"'] : []),
    // "./" keeps a file named "-" from meaning standard input.
    `--data-binary ${file ? quoted(`@./${file}`) : "@-"} -o report.html`,
  ];
  const feed = file ? "" : url ? `curl --silent --globoff ${quoted(url)} |\n` : `printf %s ${quoted(text)} |\n`;
  return feed + words.join(" \\\n  ");
}
