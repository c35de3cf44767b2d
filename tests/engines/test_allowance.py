import random
from contextlib import ExitStack, suppress

import pytest

from engines.allowance import Allowance
from engines.errors import Busy


def allowance(limit):
    return Allowance(limit, lambda: Busy("full"))


def taken(held, shared, owner, tries):
    """How many of `tries` single helpings the owner gets."""
    before = shared.total
    with suppress(Busy):
        for _ in range(tries):
            held.enter_context(shared.hold(owner))
    return shared.total - before


def test_a_latecomer_gets_an_equal_share_of_a_full_limit():
    shared = allowance(12)
    with ExitStack() as held:
        assert [taken(held, shared, owner, 99) for owner in "abca"] == [12, 6, 4, 0]
    assert shared.total == 0


def test_one_helping_larger_than_the_limit_is_served_alone():
    shared = allowance(10)
    with shared.hold("a", 50), pytest.raises(Busy), shared.hold("b", 1):
        pass


def test_any_number_of_owners_stay_within_twice_the_limit():
    generator, shared = random.Random(0), allowance(100)
    with ExitStack() as held:
        for _ in range(1000):
            with suppress(Busy):
                held.enter_context(shared.hold(str(generator.randrange(300)), generator.randint(1, 30)))
        assert 100 < shared.total <= 200
