import random
from collections import Counter

import pytest
from toy import lone_task

from allkin.master.holdings import FAN_OUT, LEAST_RELAYED_BYTES, Holdings
from allkin.master.roster import Session, Submission, describe
from allkin.master.scheduler import OVERDUE_SILENT_BEATS, GiveUp, Scheduler, Send, TakeBack
from allkin.protocol.calls import Call, Shared
from allkin.protocol.messages import Delivery

SHARDS = [Shared(k) for k in range(12)]
PAIRS = lone_task()


def join(scheduler, name, threads=1):
    session = scheduler.join(name.encode(), name)
    session.threads = threads
    return session


def search(ticket, shard):
    return Submission(ticket, Call("search", shard, shard=shard))


def sent(instructions):
    return [(i.session.name, i.submission.ticket) for i in instructions if isinstance(i, Send)]


def test_tasks_go_to_their_shards_owner_round_after_round():
    scheduler = Scheduler()
    sessions = [join(scheduler, name) for name in "ab"]
    places = set()
    for base in (0, 10, 20):
        for k in range(4):
            scheduler.submit(search(base + k, SHARDS[k]))
        places |= {(name, ticket % 10) for name, ticket in sent(scheduler.plan(0))}
        for session in sessions:
            for ticket in list(session.leases):
                scheduler.finish(session, ticket, 1.0)
    assert places == {("a", 0), ("b", 1), ("a", 2), ("b", 3)}


def test_shards_are_shared_by_threads_and_speed():
    scheduler = Scheduler()
    small, large, quick = join(scheduler, "a"), join(scheduler, "b", 2), join(scheduler, "c")
    quick.speed.add(3000, 1000)
    for ticket, shard in enumerate(SHARDS):
        scheduler.submit(search(ticket, shard))
    assert (small.shards, large.shards, quick.shards) == (2, 4, 6)


def test_a_late_joiner_takes_over_shards_and_a_lost_workers_move():
    scheduler = Scheduler()
    first = join(scheduler, "a")
    for ticket, shard in enumerate(SHARDS):
        scheduler.submit(search(ticket, shard))
    scheduler.plan(0)
    second = join(scheduler, "b", threads=3)
    assert len(sent(scheduler.plan(0))) == 6
    assert (first.shards, second.shards) == (6, 6)
    scheduler.leave(first, blame=False)
    assert second.shards == 12


def test_unused_shards_are_forgotten():
    scheduler = Scheduler()
    session = join(scheduler, "a")
    scheduler.submit(search(0, SHARDS[0]))
    assert session.shards == 1
    scheduler.forget(SHARDS[0].name)
    assert session.shards == 0


def test_the_first_task_of_its_kind_is_repeated_only_if_its_worker_falls_silent():
    scheduler = Scheduler()
    busy = join(scheduler, "busy")
    scheduler.submit(Submission(1, PAIRS))
    scheduler.plan(0)
    join(scheduler, "idle")
    assert scheduler.plan(1000) == []
    busy.silent_beats = OVERDUE_SILENT_BEATS
    assert sent(scheduler.plan(1000)) == [("idle", 1)]


def test_a_block_leaves_the_master_once_and_reaches_a_thousand_workers_in_six_steps():
    holdings, steps, loads = Holdings(), {}, Counter()
    for number in range(1000):
        session = Session(b"", "worker", endpoint=str(number))
        message = holdings.supply(session, "block", LEAST_RELAYED_BYTES)
        source = None if message == Delivery("block") else message.endpoint
        steps[session.endpoint] = steps[source] + 1 if source else 0
        loads[source] += 1
    assert (loads[None], max(loads.values()), max(steps.values())) == (1, FAN_OUT, 6)


def test_nobody_is_referred_to_a_worker_that_left():
    holdings = Holdings()
    first, second = (Session(b"", name, endpoint=name) for name in "ab")
    holdings.supply(first, "block", 10**9)
    holdings.leave(first)
    assert holdings.supply(second, "block", 10**9) == Delivery("block")
    assert holdings.forget("block") == {second}


def test_a_slow_workers_tasks_go_to_an_idle_one():
    scheduler = Scheduler()
    slow = join(scheduler, "slow")
    for ticket in (1, 2):
        scheduler.submit(Submission(ticket, PAIRS))
    assert sent(scheduler.plan(0)) == [("slow", 1), ("slow", 2)]
    quick = join(scheduler, "quick")
    waiting = scheduler.submissions[2]
    assert scheduler.plan(0) == [TakeBack(slow, waiting), Send(quick, waiting)]
    assert scheduler.finish(quick, 2, 0.5)
    assert scheduler.plan(1) == []
    assert describe([slow], 1)["oldest_task"] == {"seconds": 1, "kind": "negated", "worker": "slow"}
    assert sent(scheduler.plan(3)) == [("quick", 1)]
    assert scheduler.finish(quick, 1, 0.5)
    assert not scheduler.finish(slow, 1, 50)
    assert slow.speed.value < 0.1


@pytest.mark.parametrize("blame", [True, False])
def test_only_the_task_that_kills_workers_is_given_up(blame):
    scheduler = Scheduler()
    for ticket in range(6):
        scheduler.submit(Submission(ticket, PAIRS))
    given_up = []
    for life in range(8):
        session = join(scheduler, f"worker{life}", threads=4)
        given_up += [i.submission.ticket for i in scheduler.plan(0) if isinstance(i, GiveUp)]
        while session.leases and 2 not in session.leases:
            scheduler.finish(session, next(iter(session.leases)), 0.1)
            scheduler.plan(0)
        scheduler.leave(session, blame=blame)
    assert given_up == ([2] if blame else [])
    assert not (blame and scheduler.submissions)


def test_a_worker_that_comes_back_was_not_killed_by_its_task():
    scheduler = Scheduler()
    scheduler.submit(Submission(1, PAIRS))
    for _ in range(10):
        session = join(scheduler, "flapping")
        assert sent(scheduler.plan(0)) == [("flapping", 1)]
        scheduler.leave(session, blame=True)


def test_a_broken_worker_condemns_no_task():
    scheduler = Scheduler()
    broken, sound = join(scheduler, "broken"), join(scheduler, "sound")
    for ticket in range(20):
        scheduler.submit(Submission(ticket, PAIRS))
    for step in range(200):
        assert not any(isinstance(i, GiveUp) for i in scheduler.plan(0))
        for ticket in list(broken.leases):
            scheduler.fail(broken, ticket, "MemoryError")
        if step % 5 == 0 and sound.leases:
            scheduler.finish(sound, next(iter(sound.leases)), 1.0)
    assert not scheduler.submissions


@pytest.mark.parametrize("seed", range(40))
def test_any_history_of_events_finishes_every_job_once(seed):
    choose, scheduler = random.Random(seed), Scheduler()
    ends, withdrawn, tickets = Counter(), set(), iter(range(10_000))

    def plan(now):
        for instruction in scheduler.plan(now):
            if isinstance(instruction, GiveUp):
                ends[instruction.submission.ticket] += 1

    def answer(session):
        ticket, lease = choose.choice(list(session.leases.items()))
        if lease.recalled and choose.random() < 0.5:
            scheduler.release(session, ticket)
        elif choose.random() < 0.05:
            scheduler.fail(session, ticket, "error")
        else:
            ends[ticket] += scheduler.finish(session, ticket, choose.random())

    for now in range(400):
        session = choose.choice([*scheduler.sessions.values(), None])
        match choose.choices(range(5), [12, 12, 2, 1, 0.3])[0]:
            case 0:
                ticket = next(tickets)
                scheduler.submit(
                    choose.choice(
                        [Submission(ticket, PAIRS), search(ticket, choose.choice(SHARDS))]
                    )
                )
            case 1 if session and session.leases:
                answer(session)
            case 2:
                join(scheduler, f"worker{now}", choose.randrange(4))
            case 3 if session:
                scheduler.leave(session, blame=choose.random() < 0.5)
            case 4:
                some = list(scheduler.submissions)[::3]
                withdrawn.update(some)
                for ticket in some:
                    scheduler.withdraw(ticket)
        if choose.random() < 0.7:
            plan(now)
    join(scheduler, "last")
    plan(400)
    while busy := [session for session in scheduler.sessions.values() if session.leases]:
        answer(choose.choice(busy))
        plan(400)
    assert +ends == Counter(set(range(next(tickets))) - withdrawn)
