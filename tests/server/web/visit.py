"""One browser tab on the page, and what a person does with it."""

import base64
import os
import subprocess
import sys

from playwright.sync_api import expect

from tests.support import KEY

PATIENCE_MILLISECONDS = 60_000
REMOTE_HOST = "quintet.test"  # the browser maps it to loopback, but does not count it as secure
MARKUP = "<img/src=x/onerror=alert(1)><b>bold</b>"
AWKWARD = "It's \"$HOME\" `id` !! \\n \\ %s {x} так 🙂 \x7f\u202e\nJSON\n\t'; echo '"

GIVE_FILE = """([how, name, type, content]) => {
  const data = new DataTransfer();
  const bytes = Uint8Array.from(atob(content), (letter) => letter.charCodeAt(0));
  data.items.add(new File([bytes], name, { type }));
  const options = { dataTransfer: data, clipboardData: data, bubbles: true, cancelable: true };
  const event = new (how === "drop" ? DragEvent : ClipboardEvent)(how, options);
  return !document.activeElement.dispatchEvent(event);
}"""
OVERFLOWING = """() => [...document.querySelectorAll("html, .card, .content, #tabs *, #strip li")]
  .filter((node) => node.scrollWidth > node.clientWidth)
  .map((node) => node.id || node.className || node.tagName)"""


class Visit:
    def __init__(self, page):
        self.page = page
        self.url = None
        self.requests = []
        self.expected_failures = []
        """Browsers log each failed request as an error. These are parts of such lines: "401"."""
        self._errors = []
        page.set_default_timeout(PATIENCE_MILLISECONDS)
        page.on("request", lambda request: self.requests.append(request.url))
        page.on("pageerror", lambda error: self._errors.append(str(error)))
        page.on("console", lambda line: line.type == "error" and self._errors.append(line.text))

    def open(self, url, key=KEY):
        self.url = url
        if key:
            self.page.add_init_script(f"sessionStorage.once ??= localStorage['quintet.key'] = {key!r}")
        self.page.goto(url)
        self.page.locator(
            "main:visible, #sign-in:visible"
        ).wait_for()  # key presses do not wait by themselves
        return self.page

    def unexpected_errors(self):
        return [
            error
            for error in self._errors
            if not (
                error.startswith("Failed to load") and any(part in error for part in self.expected_failures)
            )
        ]

    def tab(self, name):
        self.page.get_by_role("tab", name=name).click()

    def press(self, name):
        self.page.get_by_role("button", name=name).click()

    def send(self, message):
        self.page.get_by_label("Message").fill(message)
        self.press("Send")

    def shown(self, selector):
        return self.page.locator(f"main > section:not([hidden]) {selector}")

    def finished(self):
        """Waits for the request of the open tab, which must succeed."""
        expect(self.shown("form.busy")).to_have_count(0)
        assert self.shown(".error").text_content() == ""

    def give(self, how, name, media_type, content):
        """Drop or paste a file."""
        self.page.locator("main").wait_for()
        assert self.page.evaluate(GIVE_FILE, [how, name, media_type, base64.b64encode(content).decode()])

    def run_snippets(self, folder, key=KEY):
        """What the open tab's curl and its Python print, when they are run as they stand."""
        environment = {name: value for name, value in os.environ.items() if name != "QUINTET_API_KEY"}
        environment |= {"QUINTET_API_KEY": key} if key else {}
        outputs = []
        for block, interpreter in (("#curl", "sh"), ("#python", sys.executable)):
            code = self.page.locator(block).text_content()
            assert "QUINTET_API_KEY" in code
            assert KEY not in code
            done = subprocess.run(
                [interpreter], input=code.encode(), cwd=folder, env=environment, capture_output=True
            )
            assert done.returncode == 0, done.stderr.decode()
            outputs.append(done.stdout.decode())
        return outputs

    def assert_fits_a_phone(self):
        self.page.set_viewport_size({"width": 360, "height": 740})
        assert self.page.evaluate(OVERFLOWING) == []
