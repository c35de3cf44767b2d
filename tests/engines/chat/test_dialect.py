import pytest

from engines.chat.probe import force_reply
from engines.chat.types import ChatRequest, Message
from tests.engines.chat.tiny_models import dialect, template


@pytest.mark.parametrize(
    ("vocabulary", "name", "text"),
    [
        ("qwen", "Qwen-Qwen3-0.6B", "<think>\nA\n</think>\n\n<tool_call>B<|im_start|> "),
        ("mistral", "mistralai-Ministral-3-14B-Reasoning-2512", " goes on[THINK]A[/THINK][TOOL_CALLS]"),
    ],
)
def test_a_raw_reply_keeps_its_markup_and_its_first_space(vocabulary, name, text):
    raw = dialect(vocabulary, template(name)).raw()
    deltas = force_reply(raw, ChatRequest((Message("user", "Go."),)), text)
    assert "".join(delta.content for delta in deltas) == text
