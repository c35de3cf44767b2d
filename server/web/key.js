// The API key: taken from a sign-in link or a form, and remembered by the browser.

const STORED_AS = "quintet.key";

export class Key {
  #value = withStorage((storage) => storage.getItem(STORED_AS)) ?? "";
  /** Why the server refused the sign-in link, if it did. */
  linkFault = "";

  get value() {
    return this.#value;
  }

  set value(key) {
    this.#value = key;
    withStorage((storage) => (key ? storage.setItem(STORED_AS, key) : storage.removeItem(STORED_AS)));
  }

  /** Trades a sign-in link's `#ticket=` for the key. A spent ticket changes nothing. */
  async takeFromAddress() {
    const ticket = location.hash.match(/^#ticket=([\w-]+)/)?.[1];
    if (!ticket) return;
    history.replaceState(null, "", location.pathname + location.search);
    const asking = fetch("web/sign-in", { method: "POST", headers: { "X-Ticket": ticket } });
    const response = await asking.catch(() => null); // the status strip reports a server that is gone
    const answer = await response?.json().catch(() => null);
    if (answer?.key) this.value = answer.key;
    this.linkFault = answer?.error?.message ?? "";
  }
}

/** A browser that blocks site data throws here. The key then lasts as long as the page. */
function withStorage(use) {
  try {
    return use(localStorage);
  } catch {
    return null;
  }
}
