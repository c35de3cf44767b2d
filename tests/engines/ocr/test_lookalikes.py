import pytest

from engines.ocr.lookalikes import CYRILLIC_TWINS, LATIN_TWINS, repair

SWAP = str.maketrans(LATIN_TWINS + CYRILLIC_TWINS, CYRILLIC_TWINS + LATIN_TWINS)


@pytest.mark.parametrize(
    "line",
    [
        "Ґанок, їжак, Європа, сорока, copy",
        "Він і вона, а не сіра роса",
        "I have a cap and a map",
        "Натисніть Copy у вікні",
    ],
)
def test_every_twin_may_be_misread(line):
    assert repair([line.translate(SWAP)]) == [line]
    assert repair([line]) == [line]


@pytest.mark.parametrize(
    "line",
    [
        "Wi-Fi-роутер",
        "SMSка",
        "купив iPhone та чохол",
        "З 5 травня",
        "No 5 is shut",
        "naïve café",
        "ЗОВНІ 30",
    ],
)
def test_what_was_printed_so_is_left_alone(line):
    assert repair([line]) == [line]


@pytest.mark.parametrize(
    ("read", "printed"),
    [
        ("від З травня 2О2З року", "від 3 травня 2023 року"),
        ("Наказ Мо 15, будинок No7", "Наказ № 15, будинок №7"),
        ("Сопpany", "Conpany"),
    ],
)
def test_figures_and_near_twins(read, printed):
    assert repair([read]) == [printed]


def test_context_reaches_across_lines():
    assert repair(["Дякуємо за", "поїздку", "каса".translate(SWAP), "A", "далі"])[2:4] == ["каса", "А"]
    assert repair([]) == []
