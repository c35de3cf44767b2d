"""Mistral's three generations. The server gives calls their ids, so the model writes a fixed one."""

from engines.chat.tools.format import ToolFormat

CALL_ID = "call00001"

MISTRAL_LIST = ToolFormat(
    name="mistral-list",
    opener="[TOOL_CALLS]",
    lead="[",
    head='{"name": "NAME", "arguments": ',
    tail=f', "id": "{CALL_ID}"}}',
    separator=", ",
    closer="]",
)
MISTRAL_WITH_ID = ToolFormat(
    name="mistral-id",
    opener="[TOOL_CALLS]",
    head=f"NAME[CALL_ID]{CALL_ID}[ARGS]",
    tail="",
    separator="[TOOL_CALLS]",
)
MISTRAL = ToolFormat(
    name="mistral", opener="[TOOL_CALLS]", head="NAME[ARGS]", tail="", separator="[TOOL_CALLS]"
)
