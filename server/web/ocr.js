// The OCR panel.

import { element, svgElement } from "./dom.js";
import { FilePanel } from "./file-panel.js";
import { count, facts } from "./format.js";
import { python, shellWord } from "./quoting.js";
import { curlPiped, program } from "./snippets.js";

const PATH = "/ocr";

export class Ocr extends FilePanel {
  #sheets = this.find(".sheets");
  #text = this.find(".text");
  #picture;

  constructor(api) {
    super("ocr", api);
  }

  preview(url) {
    this.#picture = element("img", { src: url, alt: this.file.name, draggable: false });
    const shown = sheet(this.#picture);
    this.#picture.addEventListener("error", () => shown.remove());
    this.#sheets.replaceChildren(shown);
    this.#text.textContent = "";
  }

  snippets() {
    const name = this.file?.name ?? "scan.png";
    return {
      curl: [
        `{ printf '{"image_base64": "'`,
        `  base64 < ${shellWord(name)} | tr -d '\\n'`,
        `  printf '"}'; } |`,
        curlPiped(PATH),
      ].join("\n"),
      python: program(
        [
          `with open(${python(name)}, "rb") as file:`,
          "    image = base64.b64encode(file.read()).decode()",
          'body = {"image_base64": image}',
          `result = client.post("${PATH}", body=body, cast_to=object)`,
          'print(result["text"])',
        ],
        ["base64"],
      ),
    };
  }

  async run(signal) {
    const picture = this.#picture;
    const body = { image_base64: await dataUrl(this.file) };
    const { text, pages, lines, confidence } = await this.api.post(PATH, body, signal);
    // A browser draws no PDF, TIFF or HEIC as an image, and of an animation no chosen frame.
    const drawn =
      pages.length === 1 &&
      (await picture.decode().then(
        () => true,
        () => false,
      ));
    signal.throwIfAborted();
    const sheets = pages.map((page, index) => {
      const layer = boxes(
        page,
        lines.filter((line) => line.page === index + 1),
        !drawn,
      );
      return drawn ? sheet(picture, layer) : sheet(layer);
    });
    this.#sheets.replaceChildren(...sheets);
    this.#text.textContent = text;
    if (!lines.length) return "No text was found";
    return facts(count(lines.length, "line"), `confidence ${confidence.toFixed(2)}`);
  }
}

function sheet(...layers) {
  return element("div", { className: "sheet" }, ...layers);
}

/** The boxes of one page. On a `blank` one, each holds its text, since there is no picture to show it. */
function boxes({ width, height }, lines, blank) {
  const layer = svgElement("svg", {
    viewBox: `0 0 ${width} ${height}`,
    role: "img",
    "aria-label": "Lines found",
  });
  for (const line of lines) {
    const tip = svgElement("title", {}, facts(line.text, line.confidence.toFixed(2)));
    if (blank) layer.append(lettering(line));
    layer.append(svgElement("polygon", { points: line.box.join(" ") }, tip));
  }
  return layer;
}

function lettering({ text, box: [[left, top], , [endX, endY], [x, y]] }) {
  const height = Math.hypot(x - left, y - top);
  const degrees = (Math.atan2(endY - y, endX - x) * 180) / Math.PI;
  const attributes = {
    transform: `translate(${x} ${y}) rotate(${degrees})`,
    y: -0.2 * height,
    "font-size": 0.85 * height,
    textLength: Math.hypot(endX - x, endY - y),
    lengthAdjust: "spacingAndGlyphs",
  };
  return svgElement("text", attributes, text);
}

function dataUrl(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result);
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(file);
  });
}
