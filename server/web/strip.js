// The status strip: a cell for each engine.

import { element, setText } from "./dom.js";
import { capitalised, facts, size } from "./format.js";

export class Strip {
  #list = document.querySelector("#strip");
  #cells = [];

  /** Cells change in place, so that an opened note and the keyboard's focus outlast a poll. */
  show(engines) {
    if (engines.length !== this.#cells.length) {
      this.#cells = engines.map(() => new Cell());
      this.#list.replaceChildren(...this.#cells.map((cell) => cell.root));
    }
    engines.forEach((engine, index) => this.#cells[index].show(engine));
    this.#list.classList.remove("stale");
  }

  markStale() {
    this.#list.classList.add("stale");
  }
}

class Cell {
  #title = element("strong");
  #state = element("span", { className: "state" });
  #model = element("p", { className: "model" });
  #activity = element("p", { className: "activity" });
  #bar = element("progress");
  #note = element("summary");
  #details = element("details", {}, this.#note);
  root = element(
    "li",
    {},
    element("p", { className: "name" }, this.#title, this.#state),
    this.#model,
    this.#activity,
    this.#bar,
    this.#details,
  );

  show(engine) {
    const { title, state, model, progress, notes } = engine;
    this.root.dataset.state = state;
    setText(this.#title, title);
    setText(this.#state, capitalised(state));
    setText(this.#model, shortName(model ?? ""));
    this.#model.title = model ?? "";
    setText(this.#activity, state === "ready" ? load(engine) : progress ? headway(progress) : "");

    this.#bar.hidden = state !== "loading";
    this.#bar.ariaLabel = `Loading ${title}`;
    if (progress?.total) this.#bar.value = progress.done / progress.total;
    else this.#bar.removeAttribute("value");

    this.#details.hidden = !notes.length || state === "loading" || state === "off";
    setText(this.#note, notes.join("; "));
  }
}

/** Without the publisher or the folder, which would crowd out the name. */
function shortName(model) {
  return model.split("/").findLast(Boolean) ?? "";
}

function load({ device, copies, inflight, capacity, queued }) {
  const devices = `${copies > 1 ? `${copies} × ` : ""}${device?.toUpperCase() ?? ""}`;
  return facts(devices, inflight && `${inflight}/${capacity} running`, `${queued} queued`);
}

function headway({ task, done, total }) {
  return facts(capitalised(task), total ? `${size(done)} of ${size(total)}` : done && size(done));
}
