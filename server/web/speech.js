// The speech panel.

import { element, setOptions } from "./dom.js";
import { FilePanel } from "./file-panel.js";
import { capitalised, clock, facts, languageChoices } from "./format.js";
import { curlUpload, python, shellWord } from "./quoting.js";
import { Recorder } from "./recorder.js";
import { curl, keywords, program } from "./snippets.js";

const PATH = "/audio/transcriptions";

export class Speech extends FilePanel {
  #player = this.find("audio");
  #segments = this.find(".segments");
  #model = "";

  constructor(api) {
    super("speech", api);
    this.recorder = new Recorder(this.fields.record, {
      onFile: (file) => this.take([file]),
      onFailure: (error) => this.report({ error }),
    });
    this.fields.record.disabled = !isSecureContext;
    this.find(".insecure").hidden = isSecureContext;
    // The server reads formats that the browser cannot play.
    this.#player.addEventListener("error", () => (this.#player.hidden = true));
  }

  showEngines([engine]) {
    super.showEngines([engine]);
    this.#model = engine.model;
    setOptions(this.fields.language, [["", "Detect"], ...languageChoices(engine.languages)]);
  }

  preview(url) {
    Object.assign(this.#player, { src: url, hidden: false });
    this.#segments.replaceChildren();
  }

  snippets() {
    const name = this.file?.name ?? "speech.mp3";
    const options = this.#options();
    const { translate, ...standard } = options;
    const fields = Object.entries(options).map(([field, value]) => `-F ${shellWord(`${field}=${value}`)}`);
    return {
      curl: curl(PATH, `-F ${curlUpload("file", name)}`, ...fields),
      python: program([
        "transcript = client.audio.transcriptions.create(",
        `    file=open(${python(name)}, "rb"),`,
        ...keywords({ model: this.#model, ...standard, ...(translate && { extra_body: { translate } }) }),
        ")",
        "print(transcript.text)",
      ]),
    };
  }

  async run(signal) {
    const body = new FormData();
    body.append("file", this.file);
    for (const [field, value] of Object.entries(this.#options())) body.append(field, value);
    const { segments, language, duration } = await this.api.post(PATH, body, signal);
    this.#segments.replaceChildren(...segments.map((segment) => this.#row(segment)));
    return segments.length
      ? facts(capitalised(language), `${clock(duration)} of sound`)
      : "No speech was found";
  }

  #options() {
    const { language, english } = this.fields;
    return {
      response_format: "verbose_json",
      ...(language.value && { language: language.value }),
      ...(english.checked && { translate: true }),
    };
  }

  #row({ start, text }) {
    const onclick = () => {
      this.#player.currentTime = start;
      if (!this.#player.hidden) this.#player.play();
    };
    const time = element(
      "button",
      { type: "button", className: "quiet", title: "Play from here", onclick },
      clock(start),
    );
    return element("li", {}, time, element("span", { dir: "auto" }, text.trim()));
  }
}
