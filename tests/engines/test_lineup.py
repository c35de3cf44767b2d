import random
from collections import Counter
from itertools import count

from engines.engine import Job
from engines.lineup import Lineup


def join(lineup, *names):
    """A job's owner is the first letter of its name."""
    for name in names:
        lineup.add(Job(name, None, name[0]))
    return [job.work for job in lineup.fill()]


def end_oldest(lineup):
    job = lineup.running[0]
    job.done = True
    lineup.drop_ended()
    lineup.fill()
    return job.work


def test_owners_take_turns_at_one_slot():
    lineup = Lineup(1, count(1).__next__)
    join(lineup, "a1", "a2", "a3", "a4", "b1", "b2")
    assert [end_oldest(lineup) for _ in range(6)] == ["a1", "b1", "a2", "b2", "a3", "a4"]


def test_an_owner_with_every_slot_pauses_its_newest_jobs_for_another():
    lineup = Lineup(4)
    join(lineup, "a1", "a2", "a3", "a4", "a5")
    assert join(lineup, "b1", "b2", "b3") == ["a4", "a3"]
    assert [job.work for job in lineup.running] == ["a1", "a2", "b1", "b2"]
    assert [job.work for job in lineup.waiting] == ["a3", "a4", "a5", "b3"]


def test_slots_stay_full_and_fair_and_each_job_is_counted_once():
    generator, lineup = random.Random(0), Lineup(5)
    for number in range(500):
        join(lineup, f"{generator.choice('aaaabbc')}{number}")
        while lineup.running and generator.random() < 0.48:
            end_oldest(lineup)
        held = Counter(job.owner for job in lineup.running)
        assert not lineup.waiting or len(lineup.running) == 5
        assert all(max(held.values()) - held[job.owner] < 2 for job in lineup.waiting)
        assert lineup.fill() == []
    while lineup.running:
        end_oldest(lineup)
    assert sum(lineup.waits.counts) == 500


def test_the_time_to_clear_follows_the_length_of_the_queue_and_of_its_jobs():
    now = 0
    lineup = Lineup(2, lambda: now)
    join(lineup, *"aaaaaaaa")
    now = 10
    assert lineup.seconds_to_clear() == 30  # six wait, and two at a time take 10 s or more
    end_oldest(lineup)
    end_oldest(lineup)
    assert lineup.seconds_to_clear() == 20
    assert lineup.waits.seconds == 20
