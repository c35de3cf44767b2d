// A panel whose input is a file. A subclass's `preview(url)` shows a new file and clears the old result.

import { element } from "./dom.js";
import { size } from "./format.js";
import { Panel } from "./panel.js";

// The server's limit. Checking it here spares reading and sending a file that is sure to be refused.
const MAX_MEBIBYTES = 23;

export class FilePanel extends Panel {
  file = null;
  #urls = [];

  constructor(id, api) {
    super(id, api);
    const input = this.find("input[type=file]");
    this.fields.choose.addEventListener("click", () => input.click());
    input.addEventListener("change", () => {
      if (input.files.length) this.take([...input.files]);
      input.value = ""; // so that choosing the same file again is a change
    });
  }

  async start() {
    if (this.file) await super.start();
    else this.fields.choose.click();
  }

  take([file, ...others]) {
    if (others.length) return this.report({ error: "Give one file at a time." });
    if (file.size > MAX_MEBIBYTES * 2 ** 20) {
      return this.report({ error: `${file.name} is ${size(file.size)}; the limit is ${MAX_MEBIBYTES} MiB.` });
    }
    this.file = file;
    this.#urls.forEach((url) => URL.revokeObjectURL(url));
    // The link's copy has no type, so that opening it can never show a file as a page of this origin.
    this.#urls = [file, file.slice(0, file.size, "application/octet-stream")].map(URL.createObjectURL);
    const [shown, saved] = this.#urls;

    // The snippets read a file of this name, which a recording or a pasted image becomes only by saving.
    const link = element("a", { href: saved, download: file.name, title: "Save this file" }, file.name);
    this.find(".file").replaceChildren(link, element("span", { className: "hint" }, size(file.size)));
    this.find(".picker").classList.add("filled");
    this.preview(shown);
    this.changed();
    this.start();
  }
}
