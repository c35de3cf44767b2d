// The translation panel.

import { setOptions } from "./dom.js";
import { languageChoices, languageName } from "./format.js";
import { Panel } from "./panel.js";
import { python } from "./quoting.js";
import { curlJson, program } from "./snippets.js";

const PATH = "/translations";

export class Translation extends Panel {
  #result = this.find(".result");

  constructor(api) {
    super("translation", api);
  }

  showEngines([engine]) {
    super.showEngines([engine]);
    const choices = languageChoices(engine.languages);
    // The example is in English, so the first target is another of the reader's languages.
    const targets = [...navigator.languages.map((tag) => tag.split("-")[0]), "uk", "de"];
    setOptions(this.fields.source, [["", "Detect"], ...choices]);
    setOptions(
      this.fields.target,
      choices,
      targets.filter((tag) => tag !== "en"),
    );
  }

  snippets() {
    const body = this.#body();
    return {
      curl: curlJson(PATH, body),
      python: program([
        `body = ${python(body)}`,
        "result = client.post(",
        `    "${PATH}", body=body, cast_to=object`,
        ")",
        'print(result["text"])',
      ]),
    };
  }

  async run(signal) {
    this.#result.textContent = "";
    const answer = await this.api.post(PATH, this.#body(), signal);
    const { text, source_language: source, target_language: target } = answer;
    Object.assign(this.#result, { textContent: text, lang: target });
    return source && `${languageName(source)} to ${languageName(target)}`;
  }

  #body() {
    const { text, source, target } = this.fields;
    return {
      input: text.value,
      ...(source.value && { source_language: source.value }),
      target_language: target.value || "en", // a model lists no languages until it has loaded
    };
  }
}
