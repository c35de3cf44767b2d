import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from langcodes import tag_is_valid

from engines.errors import InvalidInput, LoadError, MissingCapability
from engines.translation import serbian
from engines.translation.families import recognise
from engines.translation.pairs import Pairs
from server.routes.translation import LANGUAGE_TAG
from tests.engines.translation.tiny_models import M2M_CODES, MADLAD_CODES, NLLB_CODES

TOKENS = {
    "nllb": NLLB_CODES,
    "m2m": [f"__{code}__" for code in M2M_CODES["m2m100"]],
    "madlad": [f"<2{code}>" for code in MADLAD_CODES],
}
PAIRS = {family: Pairs(recognise(tokens)) for family, tokens in TOKENS.items()}


def token_for(family, target):
    prompt = PAIRS[family].find("pl" if target.startswith("it") else "it", target).prompt
    return prompt.instruction or prompt.target_tokens[0]


@pytest.mark.parametrize("family", ["nllb", "m2m"])
def test_listed_tags_and_the_models_tokens_match_one_to_one(family):
    tags = PAIRS[family].languages
    assert sorted(token_for(family, tag) for tag in tags) == sorted(TOKENS[family])
    assert all(tag_is_valid(tag) and LANGUAGE_TAG.fullmatch(tag) for tag in tags)


def test_madlads_script_region_and_task_tokens_are_not_languages():
    listed = {token_for("madlad", tag) for tag in PAIRS["madlad"].languages}
    assert set(TOKENS["madlad"]) - listed == {"<2Latn>", "<2CA>", "<2translate>", "<2en_xx_simple>", "<2sh>"}


@pytest.mark.parametrize(
    ("tag", "nllb", "m2m", "madlad"),
    [
        ("UK", "ukr_Cyrl", "__uk__", "<2uk>"),
        ("ukr", "ukr_Cyrl", "__uk__", "<2uk>"),
        ("ger", "deu_Latn", "__de__", "<2de>"),
        ("pt-BR", "por_Latn", "__pt__", None),
        ("fr-CA", "fra_Latn", "__fr__", "<2fr_CA>"),
        ("fr-BE", "fra_Latn", "__fr__", "<2fr>"),
        ("zh-TW", "zho_Hant", None, "<2zh_Hant>"),
        ("zh-Hans", "zho_Hans", "__zh__", "<2zh>"),
        ("yue", "yue_Hant", None, None),
        ("sr-Latn", "srp_Cyrl", "__sr__", "<2sr>"),
        ("no", "nob_Latn", "__no__", "<2no>"),
        ("nb-NO", "nob_Latn", "__no__", "<2no>"),
        ("nn", "nno_Latn", None, None),
        ("tl", "tgl_Latn", "__tl__", "<2fil>"),
        ("iw", "heb_Hebr", "__he__", None),
        ("ar-EG", "arb_Arab", "__ar__", None),
        ("fa-AF", "prs_Arab", "__fa__", None),
        ("ko-KR", "kor_Hang", "__ko__", None),
        ("ps", "pbt_Arab", "__ps__", None),
        ("uk-Latn", None, None, None),
    ],
)
def test_a_tag_finds_the_right_token_or_none(tag, nllb, m2m, madlad):
    for family, token in {"nllb": nllb, "m2m": m2m, "madlad": madlad}.items():
        if token:
            assert token_for(family, tag) == token
        else:
            with pytest.raises(MissingCapability, match=f"target_language: {tag} .* between .*uk"):
                token_for(family, tag)


@pytest.mark.parametrize(("source", "token"), [("zh-TW", "__zh__"), ("arz", "__ar__"), ("nn", "__no__")])
def test_a_source_may_be_read_as_its_nearest_language(source, token):
    assert PAIRS["m2m"].find(source, "en").prompt.source_tokens == (token,)


def test_only_the_same_language_in_the_same_script_needs_no_work():
    assert PAIRS["nllb"].find("pt-BR", "por") is PAIRS["nllb"].find("nb", "no") is None
    assert PAIRS["nllb"].find("zh-TW", "zh").prompt.source_tokens == ("zho_Hant",)


@pytest.mark.parametrize("tag", ["xx", "und", "en-12", "en-US-US"])
def test_what_is_no_language_is_refused(tag):
    with pytest.raises(InvalidInput, match=f"source_language: {tag} is not a language"):
        PAIRS["nllb"].check("source_language", tag)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.from_regex(r"(en|zh|sr|sgn|art|[A-Za-z]{2,3})(-[A-Za-z0-9]{2,8}){0,3}", fullmatch=True))
def test_any_tag_that_the_route_lets_in_is_served_or_explained(tag):
    try:
        PAIRS["nllb"].check("target_language", tag)
        assert token_for("nllb", tag) in NLLB_CODES
    except (InvalidInput, MissingCapability) as error:
        assert tag in str(error)


def test_an_unknown_family_is_explained():
    with pytest.raises(LoadError, match="none of NLLB-200"):
        recognise(["<s>", "</s>", "<unk>"])


def test_serbian_changes_alphabet_but_foreign_words_do_not():
    cyrillic, latin = "Љубав, ЊЕГОШ и џеп: Ђорђе воли Windows.", "Ljubav, NJEGOŠ i džep: Đorđe voli Windows."
    assert (serbian.to_latin(cyrillic), serbian.to_cyrillic(latin)) == (latin, cyrillic)
    assert PAIRS["nllb"].find("sr-Latn", "en").before(latin) == cyrillic
