import shutil
import subprocess

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.server.web.visit import PATIENCE_MILLISECONDS, REMOTE_HOST, Visit

FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--disable-sync",
    "--no-proxy-server",
    f"--host-resolver-rules=MAP {REMOTE_HOST} 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--use-fake-device-for-media-stream",
]


@pytest.fixture(scope="module")
def speech_file(tmp_path_factory):
    """What the browser's microphone hears, over and over."""
    file = tmp_path_factory.mktemp("sound") / "speech.wav"
    subprocess.run(["espeak-ng", "-v", "en-us", "-s", "150", "-w", file, "Good morning, London."], check=True)
    return file


# Not for the session: Playwright keeps an event loop running in this thread, and other tests start their own.
@pytest.fixture(scope="module")
def browser(speech_file):
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("there is no chromium on PATH")
    expect.set_options(timeout=PATIENCE_MILLISECONDS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=chromium, args=[*FLAGS, f"--use-file-for-fake-audio-capture={speech_file}"]
        )


@pytest.fixture
def visit(browser):
    """A fresh profile. Each test also proves that the page logged no error and called no other origin."""
    with browser.new_context(reduced_motion="reduce", locale="en-US") as context:
        visit = Visit(context.new_page())
        yield visit
        assert visit.unexpected_errors() == []
        assert [url for url in visit.requests if not url.removeprefix("blob:").startswith(visit.url)] == []
