// Calls the server. Every failure becomes an Error whose message can be shown as it is.

export const BASE_URL = new URL("v1", document.baseURI).href;

export class KeyRefused extends Error {}

export class Api {
  #key;
  #onRefused;

  constructor(key, onRefused) {
    this.#key = key;
    this.#onRefused = onRefused;
  }

  async get(path, signal) {
    return (await this.#fetch(path, { signal })).json();
  }

  /** `body` is a FormData, or anything that JSON can hold. */
  async post(path, body, signal) {
    return (await this.#post(path, body, signal)).json();
  }

  async *stream(path, body, signal) {
    const response = await this.#post(path, body, signal);
    for await (const line of lines(response.body)) {
      if (!line.startsWith("data: ")) continue;
      if (line === "data: [DONE]") return;
      const event = JSON.parse(line.slice("data: ".length));
      if (event.error) throw new Error(event.error.message);
      yield event;
    }
    throw new Error("The connection closed before the reply was whole.");
  }

  #post(path, body, signal) {
    const content =
      body instanceof FormData
        ? { body }
        : { body: JSON.stringify(body), headers: { "Content-Type": "application/json" } };
    return this.#fetch(path, { method: "POST", signal, ...content });
  }

  async #fetch(path, options) {
    const key = this.#key.value;
    // A header holds bytes, and fetch takes them one to a character.
    const bearer = key && {
      Authorization: `Bearer ${String.fromCharCode(...new TextEncoder().encode(key))}`,
    };
    const response = await fetch(BASE_URL + path, {
      ...options,
      headers: { ...options.headers, ...bearer },
    }).catch((cause) => Promise.reject(new Error("The server cannot be reached.", { cause })));
    if (response.ok) return response;

    const answer = await response.json().catch(() => null); // a proxy's own errors are not JSON
    const message = answer?.error?.message ?? `The server answered with status ${response.status}.`;
    if (response.status !== 401) throw new Error(message);
    if (key === this.#key.value) this.#onRefused(message); // and not one that has been replaced since
    throw new KeyRefused(message);
  }
}

async function* lines(body) {
  const reader = body.pipeThrough(new TextDecoderStream()).getReader();
  const read = () => reader.read().catch(() => ({ done: true })); // the caller notices the missing end
  let unfinished = "";
  for (let chunk = await read(); !chunk.done; chunk = await read()) {
    const pieces = (unfinished + chunk.value).split("\n");
    unfinished = pieces.pop();
    yield* pieces;
  }
}
