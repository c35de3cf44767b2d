// The API key: taken from a sign-in link or a form, and remembered by the browser.

const STORED_AS = "quintet.key";

export class Key {
  #value = withStorage((storage) => storage.getItem(STORED_AS)) ?? "";

  get value() {
    return this.#value;
  }

  set value(key) {
    this.#value = key;
    withStorage((storage) => (key ? storage.setItem(STORED_AS, key) : storage.removeItem(STORED_AS)));
  }

  /** Browsers never send a fragment, so `#key=` reaches no server's or proxy's log. True if there was one. */
  takeFromAddress() {
    const key = new URLSearchParams(location.hash.slice(1).replaceAll("+", "%2B")).get("key");
    if (key === null) return false;
    history.replaceState(null, "", location.pathname + location.search);
    this.value = key;
    return true;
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
