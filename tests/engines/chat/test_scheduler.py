"""The scheduler against a scripted model, which keeps its own cells and checks every call."""

import random
import zlib
from array import array
from contextlib import suppress
from dataclasses import replace

import pytest

from engines.chat.pace import Pace
from engines.chat.scheduler import Scheduler
from engines.chat.sequence import Sequence

PACE = Pace(alone=64, beside_replies=16)


def next_token(tokens):
    """Depends on every token before it, so one stray token in a slot changes all that follow."""
    mixed = zlib.crc32(array("I", tokens))
    return tokens[-7] if len(tokens) > 7 and mixed % 5 else mixed % 50  # often a repeat, which invites drafts


def never_repeats(tokens):
    return 10_000 + len(tokens)


class ScriptedModel:
    def __init__(
        self, cells=1000, slots=8, rewinds=True, answer=never_repeats, cost=lambda tokens: 10 + tokens
    ):
        self.answer, self.cost, self.seconds = answer, cost, 0
        self.cells, self.slots, self.rewinds = cells, slots, rewinds
        self.held = [[] for _ in range(slots)]  # of cells; a cell is a list that holds its token
        self.steps, self.outputs = [], []
        self.fail_next = False

    @property
    def used_cells(self):
        return len({id(cell) for slot in self.held for cell in slot})

    def decode(self, feeds):
        assert len({feed.slot for feed in feeds}) == len(feeds)
        assert sum(len(feed.tokens) for feed in feeds) <= PACE.largest_batch(4)
        for feed in feeds:
            assert feed.tokens and feed.position == len(self.held[feed.slot])
            self.held[feed.slot] += [[token] for token in feed.tokens]
            if self.fail_next:
                self.fail_next = False
                raise OSError("scripted fault")
        assert self.used_cells <= self.cells
        self.steps.append([len(feed.tokens) for feed in feeds])
        self.outputs.append(sum(feed.outputs for feed in feeds))
        self.seconds += self.cost(sum(self.steps[-1]))
        texts = [([token for [token] in self.held[feed.slot]], feed.outputs) for feed in feeds]
        return [
            self.answer(text[: len(text) - back]) for text, outputs in texts for back in range(outputs)[::-1]
        ]

    def scheduler(self):
        return Scheduler(self, 4, PACE)

    def can_rewind(self, slot, length):
        return self.rewinds

    def copy(self, source, target, length):
        assert not self.held[target] and (self.rewinds or length == len(self.held[source]))
        self.held[target] = self.held[source][:length]

    def truncate(self, slot, length):
        assert self.rewinds or length in (0, len(self.held[slot]))
        del self.held[slot][length:]


def run(scheduler, *sequences, reply=5):
    ends = {sequence: len(sequence.tokens) + reply for sequence in sequences}
    while ends:
        for sequence, token in scheduler.step(list(ends)):
            sequence.tokens.append(token)
            if len(sequence.tokens) == ends[sequence]:
                scheduler.release(sequence)
                del ends[sequence]


def surviving_faults(step):
    with suppress(OSError):
        yield from step


def prompt(length, start=100, owner="a", **fields):
    return Sequence(owner, list(range(start, start + length)), **{"history": length - 2} | fields)


@pytest.mark.parametrize("rewinds", [True, False])
@pytest.mark.parametrize("seed", range(40))
def test_random_traffic_gets_right_replies_and_leaks_nothing(seed, rewinds):
    chance = random.Random(seed)
    model = ScriptedModel(
        cells=chance.choice([200, 300, 2000]), slots=chance.choice([5, 8]), rewinds=rewinds, answer=next_token
    )
    scheduler = model.scheduler()
    conversations = [[chance.randrange(50) for _ in range(70)] for _ in range(2)]
    active, to_arrive = {}, 40
    for _ in range(20_000):
        if to_arrive and len(active) < 8 and chance.random() < 0.3:
            to_arrive -= 1
            earlier = chance.choice(conversations)
            tokens = earlier[: chance.choice([0, 50, 150])] + [
                chance.randrange(50) for _ in range(chance.randint(1, 30))
            ]
            sequence = Sequence(chance.choice("ab"), tokens, max(0, len(tokens) - 3), chance.random() < 0.1)
            active[sequence] = chance.randint(len(tokens) + 1, 200)
        if active and chance.random() < 0.01:
            scheduler.release(cancelled := chance.choice(list(active)))
            del active[cancelled]
        model.fail_next = chance.random() < 0.002
        for sequence, token in surviving_faults(scheduler.step(list(active))):
            assert token == next_token(sequence.tokens)
            sequence.tokens += [token] + [7] * chance.choice([0, 0, 0, 4])  # as a grammar would force
            if len(sequence.tokens) >= active[sequence]:
                scheduler.release(sequence)
                conversations.append(sequence.tokens)
                del active[sequence]
        assert scheduler.cache.used_cells == model.used_cells
        if not (active or to_arrive):
            break

    assert not active and not scheduler.cache.live_slots
    scheduler.cache.clear_idle()
    assert model.used_cells == scheduler.cache.used_cells == 0


def test_four_replies_share_each_step():
    model = ScriptedModel()
    run(model.scheduler(), *(prompt(5, start) for start in (100, 200, 300, 400)))
    assert model.steps == [[5] * 4] + [[1] * 4] * 4


def test_a_long_prompt_is_read_in_chunks_between_a_replys_tokens():
    model = ScriptedModel()
    run(model.scheduler(), prompt(5), prompt(200, start=300), reply=20)
    assert model.steps[1:9] == [[1, 16]] * 8


@pytest.mark.parametrize("rewinds", [True, False])
def test_the_next_turn_reuses_the_conversation_though_the_reply_was_rewritten(rewinds):
    scheduler = ScriptedModel(rewinds=rewinds).scheduler()
    run(scheduler, prompt(100))
    run(scheduler, prompt(100, start=500))
    run(scheduler, second_turn := Sequence("a", list(range(100, 198)) + [1] * 30, history=126))
    assert second_turn.cached == 98


@pytest.mark.parametrize("rewinds", [True, False])
def test_a_prompt_that_arrives_four_times_at_once_is_read_once(rewinds):
    model = ScriptedModel(rewinds=rewinds)
    run(model.scheduler(), *(prompt(300) for _ in range(4)), reply=1)
    assert sum(map(sum, model.steps)) < 350


def test_a_short_prompt_does_not_wait_out_a_long_one():
    model = ScriptedModel(cells=9000)
    scheduler = model.scheduler()
    sequences = [prompt(8000), prompt(100, start=9000)]
    while next(scheduler.step(sequences), None) is None:
        pass
    assert sequences[1].unfed == 0 and len(model.steps) <= 4


def test_owners_share_no_prefix():
    scheduler = ScriptedModel().scheduler()
    run(scheduler, prompt(100))
    run(scheduler, stranger := prompt(100, owner="b"))
    run(scheduler, seeded_stranger := prompt(100, owner="c", reproducible=True))
    assert stranger.cached == seeded_stranger.cached == 0


def test_short_requests_do_not_starve_one_that_needs_the_whole_cache():
    scheduler = ScriptedModel(cells=200).scheduler()
    large = prompt(190, start=1000)
    active = {prompt(20): 30, large: 200}
    for start in range(300):
        if large in active:
            active[prompt(20, start)] = 30
        for sequence, token in scheduler.step(list(active)):
            sequence.tokens.append(token)
            if len(sequence.tokens) == active[sequence]:
                scheduler.release(sequence)
                del active[sequence]
    assert len(large.tokens) == 200


def test_a_seeded_request_repeats_the_steps_of_a_fresh_server():
    model = ScriptedModel()
    scheduler = model.scheduler()
    run(scheduler, prompt(150, reproducible=True))
    fresh, model.steps = model.steps, []
    run(scheduler, prompt(40, start=700), prompt(140))
    model.steps = []
    run(scheduler, again := prompt(150, reproducible=True))
    assert again.cached >= 96
    assert model.steps == fresh[again.cached // PACE.beside_replies :]


@pytest.mark.parametrize("cells", [100, 1000])
def test_a_rehearsal_is_as_large_as_any_later_step_and_leaves_nothing(cells):
    model = ScriptedModel(cells=cells, answer=lambda tokens: tokens[-min(5, len(tokens))])
    scheduler = Scheduler(model, 4, replace(PACE, rehearses=True))
    scheduler.warm_up([1, 2, 3])
    assert model.steps == [[min(cells, PACE.largest_batch(4))]] and model.used_cells == 0
    run(scheduler, *(prompt(40, start) for start in (100, 200, 300, 400)), reply=50)
    assert model.outputs[0] >= max(model.outputs[1:]) > 4


def test_a_plain_warm_up_is_short():
    model = ScriptedModel()
    model.scheduler().warm_up([1, 2, 3])
    assert model.steps == [[3]] and model.used_cells == 0


def quotes(tokens):
    return tokens[-100]


def test_a_reply_that_quotes_takes_few_steps():
    model = ScriptedModel(answer=quotes)
    run(model.scheduler(), sequence := prompt(100), reply=100)
    assert sequence.tokens[100:] == sequence.tokens[:100]
    assert len(model.steps) < 20


def test_a_sequence_counts_its_drafted_and_accepted_tokens():
    model = ScriptedModel(answer=next_token)
    run(model.scheduler(), sequence := prompt(10), reply=200)
    assert 0 < sequence.accepted < sequence.drafted == sum(size - 1 for [size] in model.steps[1:])
    assert sequence.accepted + len(model.steps) in (200, 201)  # the last token may have been drafted too


@pytest.mark.parametrize("answer", [quotes, next_token, lambda tokens: zlib.crc32(array("I", tokens)) % 4])
def test_drafts_back_off_where_a_token_costs_as_much_as_a_step(answer):
    model = ScriptedModel(answer=answer, cost=lambda tokens: tokens)
    run(model.scheduler(), prompt(100), reply=800)
    assert model.seconds < 1.1 * 900


def test_a_seeded_reply_has_no_drafts():
    model = ScriptedModel(answer=quotes)
    run(model.scheduler(), prompt(100, reproducible=True), reply=50)
    assert model.steps[-49:] == [[1]] * 49


@pytest.mark.parametrize(
    "greedy",
    [[(10, 100)] * 32, [(120, 100), (120, 1000)], [(70, 100), (70, 1000), (70, 2000)]],
    ids=["many choices", "one prompt waits for room", "its replies fill the cache"],
)
def test_one_owners_sequences_do_not_hold_up_anothers(greedy):
    scheduler = ScriptedModel(cells=240).scheduler()
    active, modest = [prompt(*each) for each in greedy], prompt(40, start=5000, owner="b")
    for step in range(16):
        if step == 8:
            active.append(modest)
        for sequence, token in scheduler.step(active):
            sequence.tokens.append(token)
    assert len(modest.tokens) > 40


def test_owners_who_each_need_the_whole_cache_take_turns():
    sequences = [*(prompt(190, start) for start in (100, 300, 500)), modest := prompt(190, 700, "b")]
    scheduler, order = ScriptedModel(cells=200).scheduler(), []
    while waiting := [sequence for sequence in sequences if sequence not in order]:
        for sequence, _ in scheduler.step(waiting):
            scheduler.release(sequence)
            order.append(sequence)
    assert order.index(modest) == 1
