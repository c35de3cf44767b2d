// One streamed reply, and how fast it came.

import { element } from "./dom.js";
import { count, duration, facts } from "./format.js";

const SHORTEST_TIMED_MILLISECONDS = 20; // below this, the network's bunching is all that a rate would show
const ENDINGS = { stop: "", length: "the context is full" };

export class Reply {
  #reasoning = element("p", { className: "reasoning", dir: "auto" });
  #answer = element("p", { className: "answer", dir: "auto" });
  #figures = element("p", { className: "figures" });
  root = element(
    "div",
    { className: "reply", ariaBusy: "true" },
    this.#reasoning,
    this.#answer,
    this.#figures,
  );

  #sent = performance.now();
  #first;
  #latest;
  #pieces = 0;
  #usage;
  #finishReason;

  get text() {
    return this.#answer.textContent;
  }

  add({ choices: [choice], usage }) {
    const { content = "", reasoning_content: reasoning = "" } = choice?.delta ?? {};
    this.#usage ??= usage;
    this.#finishReason ??= choice?.finish_reason;
    if (!content && !reasoning) return;
    this.#latest = performance.now();
    this.#first ??= this.#latest;
    this.#pieces += 1;
    if (reasoning) this.#reasoning.append(reasoning);
    if (content) this.#answer.append(content);
    this.#figures.textContent = this.#speed();
  }

  end() {
    this.root.ariaBusy = "false";
    this.#figures.textContent = facts(
      this.#speed(),
      this.#usage && count(this.#usage.completion_tokens, "token"),
      `first after ${duration(this.#first - this.#sent)}`,
      ENDINGS[this.#finishReason] ?? "stopped",
    );
  }

  /** Tokens are counted in the last chunk only. Until then the pieces stand in, and each is one or more. */
  #speed() {
    const milliseconds = this.#latest - this.#first;
    if (milliseconds < SHORTEST_TIMED_MILLISECONDS) return "";
    const rate = (((this.#usage?.completion_tokens ?? this.#pieces) - 1) * 1000) / milliseconds;
    return `${this.#usage ? "" : "≥ "}${rate.toFixed(rate < 10 ? 1 : 0)} tokens/s`;
  }
}
