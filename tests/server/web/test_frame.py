"""Keys, the status strip and faults, on scripted engines."""

import json
import re
import threading

import pytest
from playwright.sync_api import expect

from engines.errors import LoadError
from engines.service import Description, Progress
from engines.settings import ServiceSettings
from engines.worker import Worker
from server.keys import Keys
from tests.server.scripted import ScriptedEngine, scripted_server, worker
from tests.server.web.visit import AWKWARD, MARKUP, REMOTE_HOST
from tests.support import KEY, wait_until

SET_HIDDEN = """(hidden) => {
  Object.defineProperty(document, "hidden", { value: hidden, configurable: true });
  document.dispatchEvent(new Event("visibilitychange"));
}"""
COUNT_FETCHES = """window.fetches = 0;
window.fetch = new Proxy(fetch, { apply: (original, _, given) => (window.fetches++, original(...given)) });"""


@pytest.fixture(scope="module")
def scripted():
    keys = Keys(KEY)
    with scripted_server(keys=keys) as (clients, engine):
        yield clients.url, engine, keys.ticket


def test_a_link_signs_in_and_never_holds_the_key(visit):
    keys = Keys("a+b&c=%41/ключ#")
    with scripted_server(keys=keys) as (clients, _):
        page, visit.url = visit.page, clients.url
        page.goto(f"{clients.url}/#ticket={keys.ticket.code}")
        expect(page.get_by_label("Message")).to_be_visible()
        assert page.url == f"{clients.url}/"
        assert page.evaluate("navigation.entries().map((entry) => entry.url)") == [page.url]
        assert not [url for url in visit.requests if keys.ticket.code in url.partition("#")[0]]
        page.reload()
        expect(page.get_by_label("Message")).to_be_visible()


def test_the_key_is_asked_for_once_and_can_be_forgotten(visit, scripted):
    visit.expected_failures.append("401")
    page = visit.open(scripted[0], key=None)
    field, error = page.get_by_label("API key"), page.locator("#sign-in .error")
    expect(field).to_be_focused()
    expect(error).to_be_empty()
    visit.assert_fits_a_phone()
    page.keyboard.type("wrong\n")
    expect(error).to_have_text("the API key is not valid")
    page.keyboard.type(f" {KEY} \n")
    expect(page.get_by_role("tab", name="Chat")).to_be_focused()
    page.reload()
    visit.press("Forget key")
    expect(field).to_be_visible()
    assert page.evaluate("localStorage.length") == 0

    page.goto(f"{scripted[0]}/#ticket={scripted[2].code}")  # only the fragment changes, so nothing is loaded
    expect(field).to_be_hidden()
    assert "#" not in page.evaluate("location.href")


def test_a_stale_link_says_why_it_does_not_sign_in(visit, scripted):
    visit.expected_failures.append("401")
    visit.url = scripted[0]
    visit.page.goto(f"{visit.url}/#ticket=stale")
    expect(visit.page.locator("#sign-in .error")).to_contain_text("has been used")


def test_a_key_that_stops_working_is_asked_for_again_and_no_text_is_lost(visit, scripted):
    visit.expected_failures.append("401")
    page = visit.open(scripted[0])
    page.route("**/completions", lambda route: route.continue_(headers={"Authorization": "Bearer revoked"}))
    visit.send("precious")
    expect(page.locator("#sign-in .error")).to_have_text("the API key is not valid")
    page.keyboard.type(f"{KEY}\n")
    expect(page.get_by_label("Message")).to_be_visible()
    expect(page.get_by_label("Message")).to_have_value("precious")


def test_without_auth_nothing_is_asked_and_the_snippets_need_no_key(visit, tmp_path):
    with scripted_server(keys=None) as (clients, _):
        page = visit.open(clients.url, key=None)
        visit.send("echo")
        expect(visit.shown(".answer")).to_have_text("echo")
        expect(page.get_by_role("button", name="Forget key")).to_be_hidden()
        assert all("echo" in output for output in visit.run_snippets(tmp_path, key=None))


def test_chat_snippets_send_what_the_page_sends(visit, tmp_path):
    class Listener(ScriptedEngine):
        def prepare(self, request):
            heard.append([message.content for message in request.messages])
            return super().prepare(request)

    heard = []
    with scripted_server(others={"my/listener": worker(Listener)}) as (clients, _):
        page = visit.open(clients.url)
        expect(page.locator("#strip [data-state=ready]")).to_have_count(2)
        page.get_by_label("Model").select_option("my/listener")
        visit.send(MARKUP)
        visit.finished()
        page.get_by_label("Message").fill(AWKWARD)
        curl, python = visit.run_snippets(tmp_path)
        visit.press("Send")
        visit.finished()
        assert heard[1:] == [[MARKUP, MARKUP, AWKWARD]] * 3
        assert curl.endswith("data: [DONE]\n\n")
        assert python == MARKUP
        expect(visit.shown(".answer")).to_have_text([MARKUP, MARKUP])
        expect(page.locator("main img, main b")).to_have_count(0)

        page.context.grant_permissions(["clipboard-read", "clipboard-write"])
        visit.press("Copy")
        expect(page.locator(".copy")).to_have_text("Copied")
        assert page.evaluate("navigator.clipboard.readText()") == page.locator("#curl").text_content() + "\n"


def test_errors_show_the_servers_message(visit, scripted):
    visit.expected_failures += ["400", "503"]
    page = visit.open(scripted[0])
    visit.send("invalid")
    expect(visit.shown(".error")).to_have_text("messages: scripted refusal")
    expect(page.get_by_label("Message")).to_have_value("invalid")
    visit.send("half garble")
    expect(visit.shown(".error")).to_have_text("scripted garbage")
    expect(visit.shown(".answer")).to_have_text("half")
    visit.tab("Translate")
    expect(visit.shown(".notice")).to_contain_text("switched off")
    visit.press("Translate")
    expect(visit.shown(".error")).to_contain_text("switched off")


def test_a_file_over_the_limit_is_refused_unsent(visit, scripted, tmp_path):
    (tmp_path / "huge.png").write_bytes(bytes(23 * 2**20 + 1))
    visit.open(scripted[0])
    visit.tab("OCR")
    visit.shown("input[type=file]").set_input_files(tmp_path / "huge.png")
    expect(visit.shown(".error")).to_contain_text("the limit is 23 MiB")
    assert not [url for url in visit.requests if url.endswith("/ocr")]


def test_the_strip_shows_progress_notes_failures_and_queues(visit):
    loaded = threading.Event()

    def load():
        loaded.wait()
        return ScriptedEngine(), Description("maker/tiny", "cuda", notes=("runs its small model because",))

    def fail():
        raise LoadError(f"no such file {MARKUP * 5}")

    download = Progress("downloading", 30_000_000, 120_000_000)
    slow = Worker("slow", ServiceSettings(model="maker/big"), load, lambda: download)
    with scripted_server(slots=1, others={"my/slow": slow, "my/broken": worker(fail)}) as (clients, _):
        page = visit.open(clients.url)
        busy, loading, broken = (page.locator("#strip li").nth(index) for index in range(3))
        expect(loading).to_contain_text("Downloading · 30 MB of 120 MB")
        expect(loading.get_by_role("progressbar")).to_have_js_property("value", 0.25)
        expect(broken).to_contain_text(re.compile(f"Failed.*no such file {re.escape(MARKUP)}"))
        broken.locator("summary").click()

        body = {"model": "my/local", "messages": [{"role": "user", "content": "hold"}]}
        held = [clients.send_unread("/v1/chat/completions", body) for _ in range(2)]
        expect(busy).to_contain_text("CPU · 1/1 running · 1 queued")
        loaded.set()
        expect(loading).to_contain_text(re.compile("Ready.*tiny.*CUDA.*runs its small model"))
        expect(broken.locator("details")).to_have_attribute("open", "")
        visit.assert_fits_a_phone()
        for connection in held:
            connection.close()

        visit.expected_failures.append("ERR_")
    expect(page.locator("#trouble")).to_have_text("The server cannot be reached.")


def test_polling_stops_while_the_page_is_hidden(visit, scripted):
    visit.page.clock.install()
    visit.page.add_init_script(COUNT_FETCHES)
    page = visit.open(scripted[0])
    expect(page.locator("#strip")).to_contain_text("Ready")
    with page.expect_response("**/capabilities"):
        page.clock.run_for(5000)
    page.evaluate(SET_HIDDEN, True)
    before = page.evaluate("fetches")
    page.clock.run_for(60_000)
    assert page.evaluate("fetches") == before
    with page.expect_response("**/capabilities"):
        page.evaluate(SET_HIDDEN, False)


def test_escape_stops_a_reply_and_frees_the_engine(visit, scripted):
    url, engine, _ = scripted
    page = visit.open(url)
    page.get_by_label("Message").press_sequentially("begun hold\n")
    expect(visit.shown(".answer")).to_have_text("begun")
    released = engine.released
    visit.tab("Chat")  # the focus need not be in the form
    page.keyboard.press("Escape")
    expect(visit.shown(".figures")).to_contain_text("stopped")
    wait_until(lambda: engine.released > released)
    visit.press("New chat")
    expect(visit.shown(".turns")).to_be_empty()
    assert json.dumps("begun hold") not in page.locator("#curl").text_content()


def test_an_insecure_context_says_why_it_cannot_record(visit, scripted):
    page = visit.open(scripted[0].replace("127.0.0.1", REMOTE_HOST))
    visit.tab("Speech")
    expect(page.get_by_role("button", name="Record")).to_be_disabled()
    expect(page.get_by_text("only over HTTPS or on localhost")).to_be_visible()
    visit.press("Copy")
    page.wait_for_function("() => !getSelection().isCollapsed")
    assert page.evaluate("String(getSelection())").startswith(f"curl {visit.url}/v1/audio/transcriptions")
