// Follows the state of the engines: often while something is going on, seldom otherwise, never unseen.

import { KeyRefused } from "./api.js";

const BUSY_MILLISECONDS = 1000;
const IDLE_MILLISECONDS = 5000;
// Each capability's panel and title, in the order of the tabs.
const CAPABILITIES = {
  speech_to_text: { panel: "speech", title: "Speech" },
  ocr: { panel: "ocr", title: "OCR" },
  translation: { panel: "translation", title: "Translation" },
  embeddings: { panel: "similarity", title: "Embeddings" },
};

export class Status {
  #api;
  #onEngines;
  #onFailure;
  #timer;
  #asking;
  #refused = false;

  constructor(api, { onEngines, onFailure }) {
    this.#api = api;
    this.#onEngines = onEngines;
    this.#onFailure = onFailure;
    document.addEventListener("visibilitychange", () => this.#refused || this.refresh());
  }

  /** Ask after `delay` milliseconds, in place of whatever was planned or under way. */
  refresh(delay = 0) {
    clearTimeout(this.#timer);
    this.#asking?.abort();
    if (!document.hidden) this.#timer = setTimeout(() => this.#ask(), delay);
  }

  async #ask() {
    const { signal } = (this.#asking = new AbortController());
    this.#refused = false;
    try {
      const models = await this.#api.get("/models", signal);
      const capabilities = await this.#api.get("/capabilities", signal);
      const engines = enginesOf(models.data, capabilities.data);
      this.#onEngines(engines);
      const busy = engines.some(({ state, inflight, queued }) => state === "loading" || inflight || queued);
      this.refresh(busy ? BUSY_MILLISECONDS : IDLE_MILLISECONDS);
    } catch (error) {
      this.#refused = error instanceof KeyRefused;
      if (signal.aborted || this.#refused) return;
      this.#onFailure(error.message);
      this.refresh(IDLE_MILLISECONDS);
    }
  }
}

/** The entries of both lists in one shape, each with its `panel`, `title` and `model`. */
function enginesOf(models, capabilities) {
  const chat = models.map((entry) => ({
    ...entry,
    panel: "chat",
    title: models.length > 1 ? entry.id : "Chat",
    model: entry.name,
  }));
  const unlisted = {
    id: "",
    panel: "chat",
    title: "Chat",
    state: "off",
    notes: ["no chat model is on offer"],
  };
  const others = Object.entries(CAPABILITIES).map(([id, names]) => ({
    ...capabilities.find((entry) => entry.id === id),
    ...names,
  }));
  return [...(chat.length ? chat : [unlisted]), ...others];
}
