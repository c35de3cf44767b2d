"""The arithmetic alone, with round sizes. test_placer.py has the built-in models on real cards' sizes."""

from hypothesis import given, settings
from hypothesis import strategies as st

from engines.chat.fit import WORKING_BYTES
from engines.placement import Need, Spot, place

GIB = 2**30


def gib(*sizes):
    return {gpu: size * GIB for gpu, size in enumerate(sizes)}


def chat(size, **options):
    return Need(size * GIB, elastic=True, **options)


def test_without_a_gpu_all_stay_on_the_cpu():
    assert place({}, {"chat": chat(4), "ocr": Need(GIB, required=True)}) == {"chat": Spot(), "ocr": Spot()}


def test_chat_comes_first_and_gets_what_is_left_too():
    spots = place(gib(8), {"speech": Need(3 * GIB), "ocr": Need(GIB), "chat": chat(6)})
    assert spots == {"speech": Spot(), "ocr": Spot({0: GIB}), "chat": Spot({0: 7 * GIB})}


def test_a_large_model_does_not_push_another_service_to_the_cpu():
    needs = {"speech": Need(2 * GIB, 6 * GIB), "ocr": Need(GIB)}
    assert place(gib(6), needs) == {"speech": Spot({0: 2 * GIB}), "ocr": Spot({0: GIB})}
    assert place(gib(7), needs) == {"speech": Spot({0: 6 * GIB}, large=True), "ocr": Spot({0: GIB})}


def test_chat_spans_no_more_gpus_than_it_needs():
    assert list(place(gib(12, 24, 24), {"chat": chat(20)})["chat"].gpus) == [1]
    assert list(place(gib(12, 24, 24), {"chat": chat(40)})["chat"].gpus) == [1, 2]
    assert place(gib(12, 24, 24), {"chat": chat(90)})["chat"].gpus == gib(12, 24, 24)


def test_each_gpu_that_chat_spans_costs_working_memory():
    spots = place(gib(8, 8), {"chat": chat(12), "ocr": Need(4 * GIB - WORKING_BYTES + 1)})
    assert spots["ocr"] == Spot()


def test_chat_leaves_a_nearly_full_gpu_alone():
    assert place({0: WORKING_BYTES}, {"chat": chat(4)}) == {"chat": Spot()}


def test_two_chat_models_take_a_gpu_each():
    spots = place(gib(24, 24), {"one": chat(6), "two": chat(6)})
    assert spots == {"one": Spot({0: 24 * GIB}), "two": Spot({1: 24 * GIB})}


def test_others_keep_off_chats_gpu_while_they_can():
    spots = place(gib(80, 4), {"chat": chat(6), "speech": Need(3 * GIB), "ocr": Need(2 * GIB)})
    assert [list(spot.gpus) for spot in spots.values()] == [[0], [1], [0]]


def test_a_named_gpu_is_kept_for_the_service_that_names_it():
    speech = Need(GIB, required=True, named_gpus=(1,))
    spots = place(gib(6, 80), {"chat": chat(20), "speech": speech, "ocr": Need(GIB)})
    assert spots == {"chat": Spot({0: 6 * GIB}), "speech": Spot({1: GIB}), "ocr": Spot()}
    only_one = place(gib(8), {"chat": chat(4, required=True, named_gpus=(0,)), "ocr": Need(GIB)})
    assert only_one["ocr"] == Spot({0: GIB})


def test_services_that_require_cuda_come_before_chat_and_crowd_together():
    needs = {"chat": chat(11), "speech": Need(3 * GIB, required=True), "ocr": Need(GIB, required=True)}
    assert place(gib(8), needs)["chat"] == Spot({0: 4 * GIB})
    assert [list(spot.gpus) for spot in place(gib(12, 12), needs).values()] == [[0], [1], [1]]


SIZES = st.integers(GIB, 40 * GIB)
NEEDS = st.builds(
    Need, SIZES, st.none() | SIZES, st.booleans(), named_gpus=st.sampled_from([(), (0,), (1, 2)])
)


@settings(derandomize=True, database=None, deadline=None, max_examples=200)
@given(st.lists(st.integers(0, 80 * GIB), max_size=4), st.lists(NEEDS, max_size=6))
def test_no_gpu_is_promised_more_than_it_has(cards, needs):
    spots = place(dict(enumerate(cards)), {str(index): need for index, need in enumerate(needs)}).values()
    for gpu, free in enumerate(cards):
        assert sum(spot.gpus.get(gpu, 0) for spot in spots) <= free
    for need, spot in zip(needs, spots, strict=True):
        assert set(spot.gpus) <= set(need.named_gpus or range(len(cards)))
        if spot.gpus and (spot.large or not need.elastic):
            [share] = spot.gpus.values()
            assert share >= (need.large if spot.large else need.usual)
