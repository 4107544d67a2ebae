"""Which worker runs which task. A state machine with no sockets, threads or clock of its own."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

from allkin.master.roster import Job, Lease, Member, Ratio, Shard

MOST_STRIKES = 3
# A task is overdue when it has run for this many times its expected duration, plus the grace.
OVERDUE_FACTOR = 3
OVERDUE_GRACE_SECONDS = 1.0
# A shard that grows gets a new name, so one that no task has named for so many rounds is gone.
SHARD_LIFE_ROUNDS = 8


@dataclass(frozen=True)
class Send:
    member: Member
    job: Job
    overdue: bool = False  # another worker is running it too


@dataclass(frozen=True)
class TakeBack:
    member: Member
    job: Job


@dataclass(frozen=True)
class GiveUp:
    job: Job


Instruction = Send | TakeBack | GiveUp


class Scheduler:
    """Report events through the methods, then carry out what `plan` returns.

    An unfinished job is in exactly one of: the common queue, a member's backlog, the suspects, or
    the leases of its holders. A lease outlives its job until the worker answers, since the
    worker's thread stays busy.
    """

    def __init__(self) -> None:
        self.members: dict[bytes, Member] = {}
        self.jobs: dict[int, Job] = {}
        self._common: deque[Job] = deque()
        self._suspects: list[Job] = []
        self._shards: dict[str, Shard] = {}
        self._round = 0
        self._seconds_per_cell: dict[str, Ratio] = defaultdict(Ratio)
        self._instructions: list[Instruction] = []

    def join(self, route: bytes, name: str) -> Member:
        member = self.members[route] = Member(route, name)
        # It is alive, so it was the network that failed and no task that killed it.
        for job in self.jobs.values():
            job.strikes = [strike for strike in job.strikes if strike != (name, None)]
        return member

    def leave(self, member: Member, *, blame: bool) -> None:
        del self.members[member.route]
        for shard in self._shards.values():
            if shard.owner is member:
                shard.move(None)
        if blame:
            for lease in member.running:
                lease.job.strikes.append((member.name, None))
        for job in member.backlog:
            self._enqueue(job)
        for ticket in list(member.leases):
            self.release(member, ticket)

    def begin_round(self) -> None:
        """A new series of tasks starts."""
        self._round += 1
        for name, shard in list(self._shards.items()):
            if self._round - shard.last_round > SHARD_LIFE_ROUNDS:
                self._shards.pop(name).move(None)

    def submit(self, job: Job) -> None:
        self.jobs[job.ticket] = job
        self._enqueue(job)

    def withdraw(self, tickets: Iterable[int]) -> None:
        """Nobody waits for these jobs any more."""
        for ticket in tickets:
            if job := self.jobs.pop(ticket, None):
                self._recall(job)
        self._suspects = [job for job in self._suspects if job.ticket in self.jobs]
        for queue in (self._common, *(member.backlog for member in self.members.values())):
            wanted = [job for job in queue if job.ticket in self.jobs]
            queue.clear()
            queue.extend(wanted)

    def finish(self, member: Member, ticket: int, seconds: float) -> bool:
        """Record the result of a lease. Return whether it is the job's first."""
        job = member.leases.pop(ticket).job
        job.holders.remove(member)
        member.done += 1
        if expected := self._expected_seconds(job):
            member.speed.add(expected, max(seconds, expected / 100))
        self._seconds_per_cell[job.kind].add(max(seconds, 0), job.task.cells)
        self._recall(job)
        return self.jobs.pop(ticket, None) is not None

    def fail(self, member: Member, ticket: int, error: str) -> None:
        member.leases[ticket].job.strikes.append((member.name, error))
        self.release(member, ticket)

    def release(self, member: Member, ticket: int) -> None:
        """End a lease that gave no result."""
        job = member.leases.pop(ticket).job
        job.holders.remove(member)
        if job.holders or ticket not in self.jobs:
            return
        if len(job.strikes) >= MOST_STRIKES:
            self._instructions.append(GiveUp(self.jobs.pop(ticket)))
        elif job.strikes:
            self._suspects.append(job)
        else:
            self._enqueue(job)

    def plan(self, now: float) -> list[Instruction]:
        self._retry_suspects()
        # First every thread gets a task, then a second one to hide the network's delay.
        for depth in (1, 2):
            self._fill(depth)
        self._relieve(now)
        for member in self.members.values():
            for lease in member.running:
                if lease.started is None:
                    lease.started = now
        instructions, self._instructions = self._instructions, []
        return instructions

    def _ready(self) -> list[Member]:
        return [member for member in self.members.values() if member.threads]

    def _enqueue(self, job: Job) -> None:
        shard = self._shard(job)
        if shard and not shard.owner and (ready := self._ready()):
            shard.move(min(ready, key=lambda member: member.burden(shard.residues)))
        (shard.owner.backlog if shard and shard.owner else self._common).append(job)

    def _shard(self, job: Job) -> Shard | None:
        if (block := job.shard) is None:
            return None
        shard = self._shards.setdefault(block.name, Shard(len(block.sequences.residues)))
        shard.last_round = self._round
        return shard

    def _lease(self, member: Member, job: Job, *, overdue: bool = False) -> None:
        member.leases[job.ticket] = Lease(job)
        job.holders.append(member)
        self._instructions.append(Send(member, job, overdue))

    def _recall(self, job: Job) -> None:
        for holder in job.holders:
            lease = holder.leases[job.ticket]
            if not lease.recalled:
                lease.recalled = True
                self._instructions.append(TakeBack(holder, job))

    def _suitable(self, job: Job, members: list[Member]) -> list[Member]:
        """A suspect goes to a worker that has not tried it, if there is one, and holds no other.

        So neither a broken worker nor a guilty neighbour condemns an innocent task.
        """
        if not job.strikes:
            return members
        tried = {name for name, _ in job.strikes}
        if any(member.name not in tried for member in self._ready()):
            members = [member for member in members if member.name not in tried]
        return [m for m in members if not any(lease.job.strikes for lease in m.leases.values())]

    def _retry_suspects(self) -> None:
        for job in list(self._suspects):
            if candidates := self._suitable(job, self._ready()):
                self._suspects.remove(job)
                self._lease(min(candidates, key=lambda m: len(m.leases) / m.threads), job)

    def _fill(self, depth: int) -> None:
        hungry = [m for m in self.members.values() if len(m.leases) < depth * m.threads]
        for member in hungry:
            while len(member.leases) < depth * member.threads and (member.backlog or self._common):
                self._lease(member, (member.backlog or self._common).popleft())
        for member in hungry:
            while len(member.leases) < depth * member.threads:
                owner = max(self.members.values(), key=lambda member: len(member.backlog))
                # A busy worker leaves an owner the tasks that the owner will soon get to.
                if len(owner.backlog) <= (depth - 1) * owner.threads:
                    return
                self._steal(member, owner)

    def _steal(self, thief: Member, owner: Member) -> None:
        job = owner.backlog.pop()
        shard = self._shard(job)
        if shard and shard.owner is owner and thief.burden(shard.residues) < owner.burden():
            shard.move(thief)
        self._lease(thief, job)

    def _relieve(self, now: float) -> None:
        """Give idle threads the tasks that wait at a busy worker or are late at a slow one."""
        idle = [m for m in self.members.values() if len(m.leases) < m.threads]
        if not idle:
            return
        for holder, lease in list(self._stuck(now)):
            running = lease.started is not None
            # Workers of one name share a process, and so would be no quicker.
            helpers = [m for m in idle if not (running and m.name == holder.name)]
            helpers = self._suitable(lease.job, helpers)
            if helper := max(helpers, key=lambda member: member.speed.value, default=None):
                if not running:
                    self._recall(lease.job)
                self._lease(helper, lease.job, overdue=running)
                if len(helper.leases) == helper.threads:
                    idle.remove(helper)

    def _stuck(self, now: float) -> Iterator[tuple[Member, Lease]]:
        for member in self.members.values():
            late = [lease for lease in member.running if self._overdue(lease, now)]
            for lease in (*late, *islice(member.leases.values(), member.threads, None)):
                job = lease.job
                if len(job.holders) == 1 and job.ticket in self.jobs:
                    yield member, lease

    def _overdue(self, lease: Lease, now: float) -> bool:
        allowed = OVERDUE_FACTOR * self._expected_seconds(lease.job) + OVERDUE_GRACE_SECONDS
        return lease.started is not None and now - lease.started > allowed

    def _expected_seconds(self, job: Job) -> float:
        return self._seconds_per_cell[job.kind].value * job.task.cells
