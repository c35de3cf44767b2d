import pytest

from server.config import ConfigError, load_config


@pytest.fixture
def written(tmp_path):
    def load(text, encoding="utf-8", **flags):
        (tmp_path / "quintet.toml").write_text(text, encoding=encoding)
        return load_config(tmp_path / "quintet.toml", **flags)

    return load


def test_a_file_changes_only_what_it_names(written):
    config = written('[chat."my/local"]\nslots = 2\n[chat."my/other"]\nmodel = "a/b"\n[ocr]\nenabled = false')
    built_in = load_config()
    assert config.chat["my/local"] == built_in.chat["my/local"].model_copy(update={"slots": 2})
    assert (config.chat["my/other"].model, config.ocr.enabled, config.speech) == (
        "a/b",
        False,
        built_in.speech,
    )


def test_a_file_saved_on_windows_is_read(written):
    assert written("[speech]\r\nqueue = 1\r\n", "utf-8-sig").speech.queue == 1


def test_small_leaves_a_named_model_alone(written):
    config = written('[speech]\nmodel = "a/b"', small=True, chat_model="c/d:Q8_0")
    assert (config.speech.model, config.speech.cuda_model, config.speech.small_model) == ("a/b", None, None)
    assert config.chat["my/local"].model == "c/d:Q8_0"
    assert (config.translation.model, config.translation.cuda_model) == ("google-t5/t5-small", None)


def test_a_path_is_relative_to_the_file(written, tmp_path):
    (tmp_path / "my models").mkdir()
    assert written('[speech]\nmodel = "my models"').speech.model == str(tmp_path / "my models")


def test_the_flag_outranks_a_services_device_which_outranks_the_servers(written):
    text = '[server]\ndevice = "cuda"\n[ocr]\ndevice = "cpu"'
    assert (written(text).ocr.device, written(text).speech.device) == ("cpu", "cuda")
    assert written(text, device="auto").ocr.device == "auto"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[speech]\nmodle = 'a/b'", "speech.modle: unknown key"),
        ("[speach]\nslots = 1", "speach: unknown key"),
        ("[speech]\nslots = 0", "speech.slots: .*greater than or equal to 1"),
        ("[speech]\nslots = '4'", "speech.slots: .*integer"),
        ("[speech]\nmodel = './gone'", "speech.model: .*gone does not exist"),
        ("[server]\ndevice = 'gpu'", "server.device: .*'cuda'"),
        ("[chat]\nmodel = 'a/b'", r'\[chat."my/local"\]'),
        ("[chat.'my/x']\nslots = 1", "chat.my/x.model: .*required"),
        ("[chat.'мій']\nmodel = 'a/b'", "chat.мій"),
        ("speech = 5", "speech: "),
        ("[speech", "quintet.toml: .*line 1|end of document"),
    ],
)
def test_a_mistake_is_reported_with_its_key_and_cause(written, text, message):
    with pytest.raises(ConfigError, match=message):
        written(text)


def test_a_missing_file_is_reported(tmp_path):
    with pytest.raises(ConfigError, match="No such file"):
        load_config(tmp_path / "none.toml")
