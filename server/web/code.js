// Shows the current request as curl and as Python.

import { element } from "./dom.js";
import { Tabs } from "./tabs.js";

const QUOTED = /("[^"\\\n]*(?:\\.[^"\\\n]*)*":?)/;
const COPIED_MILLISECONDS = 1500;

export class Code {
  #root = document.querySelector("#code");
  #copy = this.#root.querySelector(".copy");
  #tabs = new Tabs(this.#root.querySelector("[role=tablist]"));

  constructor() {
    this.#tabs.select("curl");
    this.#copy.addEventListener("click", () => this.#copyShown());
  }

  show(snippets) {
    for (const [language, text] of Object.entries(snippets)) {
      const block = document.getElementById(language);
      if (block.textContent !== text) block.replaceChildren(...text.split(QUOTED).map(coloured));
    }
  }

  async #copyShown() {
    const block = document.getElementById(this.#tabs.selected);
    try {
      await navigator.clipboard.writeText(`${block.textContent}\n`); // the line break ends a here-document
      this.#copy.textContent = "Copied";
    } catch {
      getSelection().selectAllChildren(block); // only a secure context has a clipboard
      this.#copy.textContent = "Selected";
    }
    setTimeout(() => (this.#copy.textContent = "Copy"), COPIED_MILLISECONDS);
  }
}

/** Every second piece of the split is quoted. One that ends in a colon is a key, and stays plain. */
function coloured(piece, index) {
  return index % 2 && piece.endsWith('"') ? element("span", { className: "string" }, piece) : piece;
}
