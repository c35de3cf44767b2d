"""From the tag that a caller wrote to Whisper's code for the language."""

from collections.abc import Sequence

from langcodes import Language, tag_is_valid

from engines.errors import InvalidInput

UNSPACED = {"zh", "yue", "ja", "th", "lo", "my"}
WHISPER_CODES = {"nb": "no", "jv": "jw", "fil": "tl"}  # where they differ from the standard ones


def whisper_language(tag: str, available: Sequence[str]) -> str:
    """`en` for `EN`, `en-US` or `eng`."""
    if tag_is_valid(tag):
        code = str(Language.get(tag).prefer_macrolanguage().language)
        if (code := WHISPER_CODES.get(code, code)) in available:
            return code
    raise InvalidInput(
        f"language: {tag!r} is not a language of this model. Leave it out to have it detected, "
        f"or name one of: {', '.join(available)}"
    )
