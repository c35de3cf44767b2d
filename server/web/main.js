// Puts the page together.

import { Api } from "./api.js";
import { Chat } from "./chat.js";
import { Code } from "./code.js";
import { setText } from "./dom.js";
import { watchDrops } from "./drops.js";
import { FilePanel } from "./file-panel.js";
import { Gate } from "./gate.js";
import { Key } from "./key.js";
import { Ocr } from "./ocr.js";
import { Similarity } from "./similarity.js";
import { Speech } from "./speech.js";
import { Status } from "./status.js";
import { Strip } from "./strip.js";
import { Tabs } from "./tabs.js";
import { Translation } from "./translation.js";

const SETTLE_MILLISECONDS = 200; // for a request that starts or stops to show in its engine's counts

const key = new Key();
await key.takeFromAddress();

const trouble = document.querySelector("#trouble");
const gate = new Gate(key, () => status.refresh());
const api = new Api(key, (message) => {
  setText(trouble, "");
  gate.close(message);
});
const strip = new Strip();
const code = new Code();
const panels = {
  chat: new Chat(api),
  speech: new Speech(api),
  ocr: new Ocr(api),
  translation: new Translation(api),
  similarity: new Similarity(api),
};

const showCode = () => code.show(panels[tabs.selected].snippets());
const tabs = new Tabs(document.querySelector("#tabs"), (id) => {
  history.replaceState({ tab: id }, ""); // which outlasts a reload
  if (id !== "speech") panels.speech.recorder.stop(); // never record out of sight
  showCode();
});

const status = new Status(api, {
  onEngines(engines) {
    setText(trouble, "");
    strip.show(engines);
    for (const [id, panel] of Object.entries(panels)) {
      panel.showEngines(engines.filter((engine) => engine.panel === id));
    }
    showCode();
    gate.open();
  },
  onFailure(message) {
    setText(trouble, message);
    strip.markStale();
  },
});

watchDrops((files) => {
  const [{ type }] = files;
  if (/^(audio|video)\//.test(type)) tabs.select("speech");
  else if (/^image\/|pdf$/.test(type) || !(panels[tabs.selected] instanceof FilePanel)) tabs.select("ocr");
  panels[tabs.selected].take(files);
});
document.addEventListener("keydown", (event) => gate.isOpen && panels[tabs.selected].onKey(event));
document.addEventListener("input", showCode);
document.addEventListener("activity", () => status.refresh(SETTLE_MILLISECONDS));
// A sign-in link that is pasted over this page's address does not load the page again.
addEventListener("hashchange", () => key.takeFromAddress().then(() => status.refresh()));

tabs.select(history.state?.tab);
status.refresh();
