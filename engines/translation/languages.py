"""From the tag that a caller wrote to one of a model's languages."""

from collections.abc import Iterable

from langcodes import Language, tag_is_valid
from langcodes.data_dicts import MACROLANGUAGES

# Written standards that people call by the name of their macrolanguage, although CLDR does not.
STANDARD_OF = {"nb": "no", "pbt": "ps", "quy": "qu", "fuv": "ff"}


def usual_tag(code: str) -> str:
    """The tag that people use for a model's code: `uk` for `ukr_Cyrl`, `zh-Hant` for `zho_Hant`."""
    language = _parse(code)
    if language.script == _script(Language.make(language.language)):
        language = language.update_dict({"script": None})
    return language.to_tag()


def is_language(tag: str) -> bool:
    return tag_is_valid(tag) and Language.get(tag).language not in (None, "und", "mul", "mis", "zxx")


def same_language(one: str, other: str) -> bool:
    first, second = _parse(one), _parse(other)
    names = {STANDARD_OF.get(name, name) for name in (str(first.language), str(second.language))}
    return len(names) == 1 and _script(first) == _script(second)


def match(tag: str, available: Iterable[str], *, loosely: bool = False) -> str | None:
    """The available tag that serves `tag`: `pt` for `pt-BR`, `zh-Hant` for `zh-TW`.

    A model may read more than it writes, so `loosely` accepts another script, or the macrolanguage.
    """
    wanted = _parse(tag)
    name = str(wanted.language)
    offers = {offer: Language.get(offer) for offer in available}
    for language in (name, (MACROLANGUAGES if loosely else STANDARD_OF).get(name)):
        forms = {offer: form for offer, form in offers.items() if form.language == language}
        if not loosely and _script(wanted) != _script(Language.make(name)):
            forms = {offer: form for offer, form in forms.items() if _script(form) == _script(wanted)}
        if forms:
            return min(forms, key=lambda offer: _distance(wanted, forms[offer]))
    return None


def _parse(tag: str) -> Language:
    language = Language.get(tag)
    return language if language.language == "tw" else language.prefer_macrolanguage()  # models keep Twi apart


def _script(language: Language) -> str | None:
    return language.maximize().script


def _distance(wanted: Language, offer: Language) -> tuple[bool, ...]:
    return (
        _script(offer) != _script(wanted),
        offer.territory != wanted.territory,
        offer.territory is not None,
        offer.script != wanted.script,
    )
