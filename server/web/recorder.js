// The button that records from the microphone.

import { clock } from "./format.js";

export class Recorder {
  #button;
  #onFile;
  #recording = null;
  #opening = false;

  constructor(button, { onFile, onFailure }) {
    this.#button = button;
    this.#onFile = onFile;
    button.addEventListener("click", async () => {
      if (this.#recording) return this.stop();
      if (this.#opening) return; // the browser is still asking for permission
      this.#opening = true;
      await this.#start().catch((error) => onFailure(`The microphone cannot be used: ${error.message}`));
      this.#opening = false;
    });
  }

  stop() {
    this.#recording?.stop();
  }

  async #start() {
    const microphone = await navigator.mediaDevices.getUserMedia({ audio: true });
    const recording = (this.#recording = new MediaRecorder(microphone));
    const began = performance.now();
    const showTime = () => this.#show(`Finish ${clock((performance.now() - began) / 1000)}`);
    const timer = setInterval(showTime, 250);
    // With no time slice, the data comes once: at the end, or when the microphone is unplugged.
    recording.addEventListener("dataavailable", ({ data }) => {
      clearInterval(timer);
      microphone.getTracks().forEach((track) => track.stop());
      this.#recording = null;
      this.#show("Record");
      const extension = data.type.match(/\/(\w+)/)?.[1] ?? "webm";
      this.#onFile(new File([data], `recording.${extension}`, { type: data.type }));
    });
    recording.start();
    showTime();
  }

  #show(label) {
    this.#button.textContent = label;
    this.#button.classList.toggle("recording", this.#recording !== null);
  }
}
