import pytest

from engines.translation.capitals import calm, is_shouted, shout


@pytest.mark.parametrize(
    ("language", "loud", "quiet"),
    [("uk", "«НЕ ВІДЧИНЯТИ»", "«Не відчиняти»"), ("tr", "İYİ KAPI GİRİŞİ", "İyi kapı girişi")],
)
def test_case_changes_both_ways(language, loud, quiet):
    assert (calm(loud, language), shout(quiet, language)) == (quiet, loud)


def test_acronyms_in_a_script_with_no_case_are_not_shouting():
    assert not is_shouted("NASA发射了火箭")
