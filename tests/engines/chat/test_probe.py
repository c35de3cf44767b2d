import pytest

from engines.chat import probe
from engines.errors import EngineError
from tests.engines.chat.tiny_models import dialect, model_file, template
from tests.support import config_with, serving

FIRST_QUESTION_ONLY = "{{ (messages | selectattr('role', 'eq', 'user') | first).content }}\nAnswer:"
HELLO = {"model": "my/local", "messages": [{"role": "user", "content": "Hello"}], "max_tokens": 4}


def test_a_model_that_cannot_be_shown_a_tool_result_is_refused_tools_and_that_is_remembered(
    monkeypatch, tmp_path
):
    monkeypatch.setenv("QUINTET_HOME", str(tmp_path))
    config = config_with(chat={"model": str(model_file("plain", FIRST_QUESTION_ONLY, "qwen3"))})
    for _ in range(2):
        with serving(config) as clients:
            [model] = clients.http.get("/v1/models").json()["data"]
            assert model["capabilities"] == ["chat", "streaming", "json_object", "json_schema"]
            tools = [{"type": "function", "function": {"name": "now"}}]
            clients.refusal(
                "/v1/chat/completions", code="unsupported_model_capability", json=HELLO | {"tools": tools}
            )
        monkeypatch.setattr(probe, "probe", lambda dialect: pytest.fail("probed again"))


def test_the_default_models_architecture_vocabulary_and_template_serve_together(monkeypatch, tmp_path):
    monkeypatch.setenv("QUINTET_HOME", str(tmp_path))
    path = model_file("qwen", template("Qwen-Qwen3-0.6B"), "qwen3")
    think = {
        "logit_bias": {str(dialect("qwen", template("Qwen-Qwen3-0.6B")).vocabulary.special["<think>"]): 20}
    }
    with serving(config_with(chat={"model": str(path)})) as clients:
        tools = [{"type": "function", "function": {"name": "now"}}]
        request = HELLO | {
            "max_tokens": 40,
            "tools": tools,
            "tool_choice": "required",
            "parallel_tool_calls": False,
        }
        [call] = clients.sdk.chat.completions.create(**request, **think).choices[0].message.tool_calls
        assert (call.function.name, call.function.arguments) == ("now", "{}")

        def prompt_tokens(**fields):
            return clients.http.post("/v1/chat/completions", json=HELLO | fields).json()["usage"][
                "prompt_tokens"
            ]

        empty_reasoning = 4  # <think>, a blank line, </think>, a blank line
        assert prompt_tokens(reasoning_effort="low") == prompt_tokens() - empty_reasoning
        assert (
            prompt_tokens(chat_template_kwargs={"enable_thinking": True}) == prompt_tokens() - empty_reasoning
        )


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("", "no chat template"),
        ("{% if %}", "not valid"),
        ("Hi", "leaves"),
        ("<|channel|>analysis", "gpt-oss"),
    ],
)
def test_an_unusable_template_stops_the_load(source, cause):
    with pytest.raises(EngineError, match=cause):
        probe.probe(dialect("plain", source))
