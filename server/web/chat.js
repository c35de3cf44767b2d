// The chat panel.

import { element, setOptions } from "./dom.js";
import { Panel } from "./panel.js";
import { Reply } from "./reply.js";
import { curlJson, keywords, program } from "./snippets.js";

const PATH = "/chat/completions";

export class Chat extends Panel {
  #turns = this.find(".turns");
  #messages = [];
  #engines = [];

  constructor(api) {
    super("chat", api);
    this.fields.model.addEventListener("change", () => this.showEngines(this.#engines));
    this.fields.clear.addEventListener("click", () => {
      this.stop();
      this.report({});
      this.#messages = [];
      this.#turns.replaceChildren();
      this.fields.message.focus();
      this.changed();
    });
  }

  submitsOn(enter) {
    return enter.target === this.fields.message ? !enter.shiftKey : super.submitsOn(enter);
  }

  showEngines(engines) {
    this.#engines = engines;
    const { model } = this.fields;
    setOptions(
      model,
      engines.map(({ id }) => [id, id]),
    );
    model.hidden = engines.length < 2;
    super.showEngines(engines.filter(({ id }) => id === model.value));
  }

  changed() {
    this.fields.clear.hidden = !this.#messages.length;
    super.changed();
  }

  snippets() {
    const body = this.#body(this.#nextOrLastMessages());
    return {
      curl: curlJson(PATH, body),
      python: program([
        "stream = client.chat.completions.create(",
        ...keywords(body),
        ")",
        "for chunk in stream:",
        "    text = chunk.choices[0].delta.content",
        '    print(text or "", end="", flush=True)',
      ]),
    };
  }

  async run(signal) {
    const { message } = this.fields;
    const messages = this.#messages; // "New chat" starts another list, which this reply must not join
    const question = { role: "user", content: message.value };
    const bubble = element("p", { className: "question", dir: "auto" }, question.content);
    const reply = new Reply();
    messages.push(question);
    message.value = "";
    this.#turns.append(bubble, reply.root);
    this.#turns.scrollTop = this.#turns.scrollHeight;
    this.changed();

    const body = { ...this.#body(messages), stream_options: { include_usage: true } };
    try {
      for await (const chunk of this.api.stream(PATH, body, signal)) this.#following(() => reply.add(chunk));
      if (!reply.text) throw new Error("The model ended its turn without a word.");
    } finally {
      if (reply.text) {
        messages.push({ role: "assistant", content: reply.text });
        this.#following(() => reply.end());
      } else {
        // Nothing came, so the message goes back to where it can be changed and sent again.
        messages.pop();
        if (bubble.isConnected) message.value = [question.content, message.value].filter(Boolean).join("\n");
        bubble.remove();
        reply.root.remove();
      }
      this.changed();
    }
  }

  #body(messages) {
    return { model: this.fields.model.value, messages, stream: true };
  }

  #nextOrLastMessages() {
    const draft = this.fields.message.value;
    const next = { role: "user", content: draft || "Hello!" };
    if (draft || !this.#messages.length) return [...this.#messages, next];
    return this.#messages.slice(0, this.#messages.findLastIndex(({ role }) => role === "user") + 1);
  }

  /** Keeps the newest text in view, unless the reader has scrolled away from it. */
  #following(change) {
    const { scrollHeight, scrollTop, clientHeight } = this.#turns;
    change();
    if (scrollHeight - scrollTop - clientHeight < 24) this.#turns.scrollTop = this.#turns.scrollHeight;
  }
}
