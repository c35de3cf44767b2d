import re

from tests.installation import SERVICES

SWITCHED_OFF = ('chat."my/local"', "embeddings", "speech", "translation")


def findings(printed):
    """Each subject's verdict, with its text and remedy."""
    found = re.findall(r"^(ok|note|FAIL) +(\w+) (.*(?:\n .*)?)", printed, re.MULTILINE)
    return {subject: f"{verdict} {text}" for verdict, subject, text in found}


def test_a_sound_machine_passes(quintet, gguf):
    found = findings(quintet.run("doctor", *quintet.only(chat=gguf, ocr="tesseract:ukr+eng")))
    assert list(found) == ["machine", "GPU", "storage", "libraries", *SERVICES]
    assert all(re.match("ok .* on cpu: loaded and ran", found[kind]) for kind in ("chat", "ocr"))


def test_each_failure_has_its_remedy_and_nothing_is_downloaded(quintet, hub, tmp_path):
    libraries = tmp_path / "libraries"
    (libraries / "gguf-0.1.dist-info").mkdir(parents=True)
    (libraries / "gguf-0.1.dist-info/METADATA").write_text("Name: gguf\nVersion: 0.1\n")
    (libraries / "llama_cpp.py").write_text("import os, signal; os.kill(os.getpid(), signal.SIGILL)")
    (libraries / "cv2.py").write_text("raise ImportError('libGL.so.1: cannot open shared object file')")
    quintet.environment["PYTHONPATH"] = str(libraries)
    flags = quintet.only(chat="a/chat", ocr="tesseract:eng", embeddings="a/vectors")
    found = findings(quintet.run("doctor", *flags, status=1))
    remedies = {
        "libraries": "0.1 is installed",
        "chat": "built for another CPU",
        "ocr": "apt-get install -y libgl1",
        "embeddings": "quintet pull",
    }
    for subject, remedy in remedies.items():
        assert found[subject].startswith("FAIL") and remedy in found[subject]
    assert hub.requests == 0


def test_a_refused_default_leads_to_hints_that_get_somewhere(quintet):
    flags = quintet.configured("".join(f"{name}.enabled = false\n" for name in SWITCHED_OFF))
    assert "pull --small" in quintet.run("pull", *flags, status=1)
    assert findings(quintet.run("doctor", *flags))["ocr"].startswith("note")
    with quintet.serve(*flags) as server:
        assert f"quintet pull --config={flags[-1]} --device=cpu" in server.loaded().log()
