// The panel that ranks sentences by the cosine of their embeddings.

import { element } from "./dom.js";
import { count } from "./format.js";
import { Panel } from "./panel.js";
import { python } from "./quoting.js";
import { curlJson, program } from "./snippets.js";

const PATH = "/embeddings";

export class Similarity extends Panel {
  #ranking = this.find(".ranking");
  #model = "";

  constructor(api) {
    super("similarity", api);
  }

  showEngines([engine]) {
    super.showEngines([engine]);
    this.#model = engine.model;
  }

  snippets() {
    const input = this.#texts();
    return {
      curl: curlJson(PATH, { input }),
      python: program(
        [
          `texts = ${python(input)}`,
          "answer = client.embeddings.create(",
          `    model=${python(this.#model)},`,
          "    input=texts,",
          ")",
          "first, *others = [row.embedding for row in answer.data]",
          "for text, other in zip(texts[1:], others):",
          "    dot = sum(a * b for a, b in zip(first, other))",
          "    norms = math.hypot(*first) * math.hypot(*other)",
          '    print(f"{dot / norms:.2f}", text)',
        ],
        ["math"],
      ),
    };
  }

  async run(signal) {
    const input = this.#texts();
    this.#ranking.replaceChildren();
    const { data } = await this.api.post(PATH, { input }, signal);
    const [first, ...others] = data.map(({ embedding }) => embedding);
    const scored = others.map((other, index) => ({ text: input[index + 1], score: cosine(first, other) }));
    this.#ranking.replaceChildren(...scored.sort((one, other) => other.score - one.score).map(row));
    return `Cosine in ${count(first.length, "dimension")}`;
  }

  #texts() {
    const { sentence, others } = this.fields;
    return [sentence.value, ...others.value.split("\n").filter((line) => line.trim())];
  }
}

function cosine(one, other) {
  const dot = one.reduce((sum, value, index) => sum + value * other[index], 0);
  return dot / (Math.hypot(...one) * Math.hypot(...other));
}

function row({ text, score }) {
  return element(
    "li",
    {},
    element("span", { dir: "auto" }, text),
    element("data", { value: score }, score.toFixed(2)),
    element("progress", { value: Math.max(score, 0), ariaHidden: "true" }),
  );
}
