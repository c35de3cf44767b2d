// What the five panels share: one request at a time, a button that starts and stops it, and its error.
//
// A subclass has `snippets()`, which gives `{curl, python}` for its inputs, and `async run(signal)`, which
// makes the request and may return a few words on the result.

import { KeyRefused } from "./api.js";
import { setText } from "./dom.js";
import { duration, facts } from "./format.js";

export class Panel {
  #running = null;
  #label;

  constructor(id, api) {
    this.api = api;
    this.form = document.querySelector(`#${id} form`);
    this.fields = this.form.elements;
    this.#label = this.fields.go.textContent;
    this.form.addEventListener("submit", (event) => {
      event.preventDefault();
      if (!this.#running) this.start();
    });
    this.fields.go.addEventListener("click", (event) => {
      if (!this.#running) return;
      event.preventDefault();
      this.stop();
    });
  }

  find(selector) {
    return this.form.querySelector(selector);
  }

  /** A key that was pressed anywhere on the page while this panel shows. */
  onKey(event) {
    if (event.isComposing) return;
    if (event.key === "Escape") this.stop();
    if (event.key !== "Enter" || !this.submitsOn(event)) return;
    event.preventDefault();
    this.form.requestSubmit();
  }

  submitsOn(enter) {
    return enter.ctrlKey || enter.metaKey;
  }

  /** Called after each poll with this panel's engines: one, or for chat one an address. */
  showEngines([{ state, notes }]) {
    const notice = state === "loading" ? "The model is still loading." : notes.join("; ");
    setText(this.find(".notice"), state === "ready" ? "" : notice);
  }

  /** Replaces the running request, if there is one. */
  async start() {
    this.stop();
    const request = (this.#running = new AbortController());
    const began = performance.now();
    this.#showBusy(true);
    this.report({ summary: "Working…" });
    let outcome;
    try {
      const words = await this.run(request.signal);
      outcome = { summary: facts(words, duration(performance.now() - began)) };
    } catch (error) {
      outcome = error instanceof KeyRefused ? {} : { error: error.message };
    }
    if (this.#running === request) this.#finish(outcome);
  }

  stop() {
    if (!this.#running) return;
    this.#running.abort();
    this.#finish({ summary: "Stopped" });
  }

  report({ summary = "", error = "" }) {
    this.find(".summary")?.replaceChildren(summary);
    this.find(".error").textContent = error;
  }

  /** Tells the page that the snippets have changed by other means than typing. */
  changed() {
    this.form.dispatchEvent(new Event("input", { bubbles: true }));
  }

  #finish(outcome) {
    this.report(outcome);
    this.#running = null;
    this.#showBusy(false);
  }

  #showBusy(busy) {
    this.fields.go.textContent = busy ? "Stop" : this.#label;
    this.form.classList.toggle("busy", busy);
    this.form.dispatchEvent(new Event("activity", { bubbles: true }));
  }
}
