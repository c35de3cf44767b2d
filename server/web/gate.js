// Shows either the form that asks for the key, or the rest of the page.

export class Gate {
  #form = document.querySelector("#sign-in");
  #input = this.#form.querySelector("input");
  #error = this.#form.querySelector(".error");
  #forget = document.querySelector("#forget");
  #key;

  constructor(key, onEntered) {
    this.#key = key;
    this.#form.addEventListener("submit", (event) => {
      event.preventDefault();
      key.value = this.#input.value.trim();
      this.#input.value = this.#error.textContent = "";
      onEntered();
    });
    this.#forget.addEventListener("click", () => {
      key.value = "";
      location.reload(); // which drops the conversation too
    });
  }

  get isOpen() {
    return this.#form.hidden;
  }

  /** The server has answered 401. With no key sent that is no mistake, so its message is not shown. */
  close(message) {
    if (this.#key.value) this.#error.textContent = message;
    else this.#error.textContent ||= this.#key.linkFault;
    this.#key.value = "";
    document.body.classList.remove("open");
    this.#form.hidden = false;
    this.#input.focus();
  }

  open() {
    const wasAsking = !this.#form.hidden;
    document.body.classList.add("open");
    this.#form.hidden = true;
    this.#forget.hidden = !this.#key.value;
    if (wasAsking) document.querySelector("#tabs [aria-selected=true]").focus();
  }
}
