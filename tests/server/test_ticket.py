import pytest

from server.errors import InvalidKey
from server.ticket import Ticket


def test_a_ticket_waits_for_its_first_use_and_ends_a_minute_after_it():
    now = 10**6
    ticket = Ticket("key", lambda: now)
    for wrong in ("", "key", "квиток"):
        with pytest.raises(InvalidKey):
            ticket.redeem(wrong)
    for now in (2 * 10**6, 2 * 10**6 + 59):  # noqa: B007
        assert ticket.redeem(ticket.code) == "key"
    now += 2
    with pytest.raises(InvalidKey):
        ticket.redeem(ticket.code)
