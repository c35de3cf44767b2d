// A list of tabs, with the keys that the ARIA pattern gives it.

export class Tabs {
  #tabs;
  #onSelect;
  /** The id of the panel that is shown. */
  selected;

  constructor(list, onSelect = () => {}) {
    this.#tabs = [...list.querySelectorAll("[role=tab]")];
    this.#onSelect = onSelect;
    for (const [index, tab] of this.#tabs.entries()) {
      tab.addEventListener("click", () => this.select(panelOf(tab)));
      tab.addEventListener("keydown", (event) => this.#move(event, index));
    }
  }

  /** An unknown id selects the first tab. */
  select(id) {
    const chosen = this.#tabs.find((tab) => panelOf(tab) === id) ?? this.#tabs[0];
    for (const tab of this.#tabs) {
      tab.setAttribute("aria-selected", tab === chosen);
      tab.tabIndex = tab === chosen ? 0 : -1;
      document.getElementById(panelOf(tab)).hidden = tab !== chosen;
    }
    this.selected = panelOf(chosen);
    this.#onSelect(this.selected);
  }

  #move(event, from) {
    const to = { ArrowLeft: from - 1, ArrowRight: from + 1, Home: 0, End: -1 }[event.key];
    if (to === undefined || event.altKey || event.metaKey) return; // those go back and forward
    event.preventDefault();
    const tab = this.#tabs.at(to % this.#tabs.length);
    tab.focus();
    this.select(panelOf(tab));
  }
}

function panelOf(tab) {
  return tab.getAttribute("aria-controls");
}
