"""How each family of models is told what to translate into what."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from engines.errors import LoadError
from engines.translation.languages import STANDARD_OF, usual_tag


@dataclass(frozen=True)
class Prompt:
    instruction: str = ""
    """Goes through the tokenizer, ahead of the text."""
    source_tokens: tuple[str, ...] = ()
    target_tokens: tuple[str, ...] = ()


@dataclass(frozen=True)
class Family:
    sources: dict[str, str] = field(repr=False)
    """The model's own name for each language, by tag."""
    targets: dict[str, str] = field(repr=False)
    instruction: str | None = None
    """T5 and its descendants are asked in words. The others get a language token on either side."""

    @property
    def fits_float16(self) -> bool:
        """T5's activations overflow it."""
        return self.instruction is None

    def prompt(self, source: str, target: str) -> Prompt:
        if self.instruction:
            return Prompt(self.instruction.format(self.targets[target]))
        return Prompt("", (self.sources[source],), (self.targets[target],))


# Where a model's code is not what the language is registered as, or not what people ask for.
NLLB_TAGS = {
    "kor_Hang": "ko",
    "sat_Beng": "sat",  # trained on Ol Chiki, despite the name
    "nob_Latn": STANDARD_OF["nb"],
    "pbt_Arab": STANDARD_OF["pbt"],
    "quy_Latn": STANDARD_OF["quy"],
    "fuv_Latn": STANDARD_OF["fuv"],
}
M2M_TAGS = {"__ns__": "nso"}
MADLAD_TAGS = {"<2crh_Latn>": "crh-Latn", "<2kaa_Latn>": "kaa-Latn", "<2ber_Latn>": "ber-Latn"}


def recognise(control_tokens: Sequence[str]) -> Family:
    """A model's family and languages, both read from its vocabulary."""

    def languages(pattern: str, exceptions: dict[str, str]) -> dict[str, str]:
        found = (code for token in control_tokens if (code := re.fullmatch(pattern, token)))
        return dict(sorted((exceptions.get(code[0]) or usual_tag(code[1]), code[0]) for code in found))

    if "eng_Latn" in control_tokens:
        nllb = languages(r"([a-z]{3}_[A-Z][a-z]{3})", NLLB_TAGS)
        return Family(nllb, nllb)
    if "__en__" in control_tokens:
        m2m = languages(r"__([a-z]{2,3})__", M2M_TAGS)
        return Family(m2m, m2m)
    if "<2en>" in control_tokens:
        madlad = languages(r"<2([a-z]{2,3}(_[A-Z][a-z]{3})?(_[A-Z]{2})?)>", MADLAD_TAGS)
        return Family(madlad, madlad, "{}")
    if "<extra_id_0>" in control_tokens:
        targets = {"de": "German", "fr": "French", "ro": "Romanian"}
        return Family({"en": "English"}, targets, "translate English to {}:")
    raise LoadError("the model is none of NLLB-200, M2M-100, MADLAD-400 and T5")
