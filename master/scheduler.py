"""Which worker runs which task. A state machine with no sockets, threads or clock of its own."""

from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from allkin.master.roster import Lease, Ratio, Session, Submission

MOST_STRIKES = 3
# A task is overdue when it has run for this many times its expected duration, plus the grace.
OVERDUE_FACTOR = 3
OVERDUE_GRACE_SECONDS = 1.0
# Or when its worker has missed this many heartbeats.
OVERDUE_SILENT_BEATS = 3


@dataclass(frozen=True)
class Send:
    session: Session
    submission: Submission
    overdue: bool = False  # another worker is running it too


@dataclass(frozen=True)
class TakeBack:
    session: Session
    submission: Submission


@dataclass(frozen=True)
class GiveUp:
    submission: Submission


Instruction = Send | TakeBack | GiveUp


class Scheduler:
    """Report events through the methods, then carry out what `plan` returns.

    An unfinished submission is in exactly one of: the common queue, a session's backlog, the
    suspects, or the leases of its holders. A lease outlives its submission until the worker
    answers, since the worker's thread stays busy.
    """

    def __init__(self) -> None:
        self.sessions: dict[bytes, Session] = {}
        self.submissions: dict[int, Submission] = {}
        self._common: deque[Submission] = deque()
        self._suspects: deque[Submission] = deque()
        self._owners: dict[str, Session] = {}  # of each shard
        self._seconds_per_cost: dict[str, Ratio] = defaultdict(Ratio)
        self._instructions: list[Instruction] = []

    def join(self, route: bytes, name: str) -> Session:
        session = self.sessions[route] = Session(route, name)
        # It is alive, so it was the network that failed and no task that killed it.
        for submission in self.submissions.values():
            submission.strikes = [strike for strike in submission.strikes if strike != (name, None)]
        return session

    def leave(self, session: Session, *, blame: bool) -> None:
        del self.sessions[session.route]
        self._owners = {name: owner for name, owner in self._owners.items() if owner is not session}
        if blame:
            for lease in session.running:
                lease.submission.strikes.append((session.name, None))
        for submission in session.backlog:
            self._enqueue(submission)
        for ticket in list(session.leases):
            self.release(session, ticket)

    def forget(self, shard: str) -> None:
        """No task will name it again."""
        if owner := self._owners.pop(shard, None):
            owner.shards -= 1

    def submit(self, submission: Submission) -> None:
        self.submissions[submission.ticket] = submission
        self._enqueue(submission)

    def withdraw(self, ticket: int) -> None:
        """Nobody waits for this task any more."""
        if submission := self.submissions.pop(ticket, None):
            self._recall(submission)
            backlogs = (session.backlog for session in self.sessions.values())
            for queue in (self._common, self._suspects, *backlogs):
                if submission in queue:
                    queue.remove(submission)

    def finish(self, session: Session, ticket: int, seconds: float) -> bool:
        """Record the result of a lease. Return whether it is the task's first."""
        submission = session.leases.pop(ticket).submission
        submission.holders.remove(session)
        session.done += 1
        if expected := self._expected_seconds(submission):
            session.speed.add(expected, max(seconds, expected / 100))
        self._seconds_per_cost[submission.call.function].add(seconds, submission.call.cost)
        self._recall(submission)
        return self.submissions.pop(ticket, None) is not None

    def fail(self, session: Session, ticket: int, error: str) -> None:
        session.leases[ticket].submission.strikes.append((session.name, error))
        self.release(session, ticket)

    def release(self, session: Session, ticket: int) -> None:
        """End a lease that gave no result."""
        submission = session.leases.pop(ticket).submission
        submission.holders.remove(session)
        if submission.holders or ticket not in self.submissions:
            return
        if len(submission.strikes) >= MOST_STRIKES:
            self._instructions.append(GiveUp(self.submissions.pop(ticket)))
        elif submission.strikes:
            self._suspects.append(submission)
        else:
            self._enqueue(submission)

    def plan(self, now: float) -> list[Instruction]:
        self._retry_suspects()
        # First every thread gets a task, then a second one to hide the network's delay.
        for depth in (1, 2):
            self._fill(depth)
        self._relieve(now)
        for session in self.sessions.values():
            for lease in session.running:
                if lease.started is None:
                    lease.started = now
        instructions, self._instructions = self._instructions, []
        return instructions

    def _ready(self) -> list[Session]:
        return [session for session in self.sessions.values() if session.threads]

    def _enqueue(self, submission: Submission) -> None:
        shard = submission.call.shard
        if shard and shard.name not in self._owners and (ready := self._ready()):
            self._give(shard.name, min(ready, key=lambda session: session.burden(1)))
        owner = self._owners.get(shard.name) if shard else None
        (owner.backlog if owner else self._common).append(submission)

    def _give(self, shard: str, owner: Session) -> None:
        self.forget(shard)
        self._owners[shard] = owner
        owner.shards += 1

    def _lease(self, session: Session, submission: Submission, *, overdue: bool = False) -> None:
        session.leases[submission.ticket] = Lease(submission)
        submission.holders.append(session)
        self._instructions.append(Send(session, submission, overdue))

    def _recall(self, submission: Submission) -> None:
        for holder in submission.holders:
            lease = holder.leases[submission.ticket]
            if not lease.recalled:
                lease.recalled = True
                self._instructions.append(TakeBack(holder, submission))

    def _suitable(self, submission: Submission, sessions: list[Session]) -> list[Session]:
        """A suspect goes to a worker that has not tried it, if there is one, and holds no other.

        So neither a broken worker nor a guilty neighbour condemns an innocent task.
        """
        if not submission.strikes:
            return sessions
        tried = {name for name, _ in submission.strikes}
        if any(session.name not in tried for session in self._ready()):
            sessions = [session for session in sessions if session.name not in tried]
        return [
            m for m in sessions if not any(lease.submission.strikes for lease in m.leases.values())
        ]

    def _retry_suspects(self) -> None:
        for submission in list(self._suspects):
            if candidates := self._suitable(submission, self._ready()):
                self._suspects.remove(submission)
                self._lease(min(candidates, key=lambda m: len(m.leases) / m.threads), submission)

    def _fill(self, depth: int) -> None:
        hungry = [m for m in self.sessions.values() if len(m.leases) < depth * m.threads]
        for session in hungry:
            while len(session.leases) < depth * session.threads and (
                session.backlog or self._common
            ):
                self._lease(session, (session.backlog or self._common).popleft())
        for session in hungry:
            while len(session.leases) < depth * session.threads:
                owner = max(self.sessions.values(), key=lambda session: len(session.backlog))
                # A busy worker leaves an owner the tasks that the owner will soon get to.
                if len(owner.backlog) <= (depth - 1) * owner.threads:
                    return
                self._steal(session, owner)

    def _steal(self, thief: Session, owner: Session) -> None:
        submission = owner.backlog.pop()
        shard = submission.call.shard
        if shard and self._owners.get(shard.name) is owner and thief.burden(1) < owner.burden():
            self._give(shard.name, thief)
        self._lease(thief, submission)

    def _relieve(self, now: float) -> None:
        """Give idle threads the tasks that wait at a busy worker or are late at a slow one."""
        idle = [m for m in self.sessions.values() if len(m.leases) < m.threads]
        if not idle:
            return
        for holder, lease in list(self._stuck(now)):
            running = lease.started is not None
            # Workers of one name share a process, and so would be no quicker.
            helpers = [m for m in idle if not (running and m.name == holder.name)]
            helpers = self._suitable(lease.submission, helpers)
            if helper := max(helpers, key=lambda session: session.speed.value, default=None):
                if not running:
                    self._recall(lease.submission)
                self._lease(helper, lease.submission, overdue=running)
                if len(helper.leases) == helper.threads:
                    idle.remove(helper)

    def _stuck(self, now: float) -> Iterator[tuple[Session, Lease]]:
        for session in self.sessions.values():
            late = [lease for lease in session.running if self._overdue(session, lease, now)]
            for lease in (*late, *islice(session.leases.values(), session.threads, None)):
                submission = lease.submission
                if len(submission.holders) == 1 and submission.ticket in self.submissions:
                    yield session, lease

    def _overdue(self, session: Session, lease: Lease, now: float) -> bool:
        if lease.started is None:
            return False
        if session.silent_beats >= OVERDUE_SILENT_BEATS:
            return True
        expected = self._expected_seconds(lease.submission)  # 0 for the first of its kind
        return 0 < OVERDUE_FACTOR * expected < now - lease.started - OVERDUE_GRACE_SECONDS

    def _expected_seconds(self, submission: Submission) -> float:
        return self._seconds_per_cost[submission.call.function].value * submission.call.cost
