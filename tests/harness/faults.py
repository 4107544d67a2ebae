"""Runs with one fault each. A run counts only if its log proves that the fault hit its stage."""

import random
import signal
from collections import Counter
from pathlib import Path

from harness.saboteur import MASTER_SIGNALS
from harness.trial import Event, Trial

# For each fault, the kind of step that sets it off and the event that shows allkin met it.
FAULTS = {
    "kill worker": ("task drawn", "worker lost"),
    "terminate worker": ("task drawn", "worker left"),
    "freeze worker": ("task drawn", "overdue task copied"),
    "late joiner": ("task drawn", "worker joined"),
    "duplicate results": ("task drawn", "duplicate result ignored"),
    "lose block": ("block", "relay failed; asking the master"),
    "kill master": ("task drawn", "Read"),
    "interrupt master": ("task drawn", "Read"),
    "terminate master": ("task drawn", "Read"),
    "kill at sync": ("sync", "Read"),
}

# Tasks that a stage has few of, or only at its end, as STAGE/FUNCTION. Each meets every fault.
KINDS = (
    "extend/merge",
    "families/find_families",
    "orthologs/unrooted_trees",
    "orthologs/reconciled_trees",
)


def _steps(clean: Trial, step: str) -> Counter[str]:
    """How many of these each stage has."""
    return Counter(event["stage"] for event in clean.events(step) if event["stage"])


def targets(clean: Trial) -> list[tuple[str, str]]:
    """Every fault, in every stage of the clean run in which it can happen."""
    in_stages = [
        (fault, stage)
        for fault, (step, _) in FAULTS.items()
        for stage in _steps(clean, "Stage" if fault in MASTER_SIGNALS else step)
        if (step, stage) != ("block", "start")  # remote workers join later than a local one
    ]
    of_tasks = [fault for fault, (step, _) in FAULTS.items() if step == "task drawn"]
    return in_stages + [(fault, kind) for kind in KINDS for fault in of_tasks]


def make_plan(clean: Trial, fault: str, stage: str, seed: int, folder: Path) -> Event:
    choose = random.Random(seed)
    stage, _, kind = stage.partition("/")
    steps = 1 if kind else _steps(clean, FAULTS[fault][0])[stage]
    return {
        "fault": fault,
        "stage": stage,
        "kind": kind,
        # The number of steps varies a little from run to run, so the last ones are left out.
        "count": steps and choose.randint(1, max(1, steps * 3 // 4)),
        "delay": choose.uniform(0, 0.05),
        "mark": str(folder / "mark"),
    }


def fault_run(clean: Trial, fault: str, stage: str, seed: int, folder: Path) -> Trial:
    """Raises AssertionError unless the fault hit and the results are the clean run's bytes."""
    plan = make_plan(clean, fault, stage, seed, folder)
    with Trial(folder, clean.data, clean.options) as trial:
        master = trial.master(plan=plan)
        workers = [trial.worker(plan=plan) for _ in range(1 if fault == "late joiner" else 2)]
        trial.wait_for("fault", unless=master)
        if fault == "late joiner":
            workers.append(trial.worker())
            trial.wait_for("worker joined", 2, unless=master)
            Path(plan["mark"]).unlink()
        if fault in MASTER_SIGNALS or fault == "kill at sync":
            killed = fault.startswith("kill")
            trial.finish(master, -signal.SIGKILL if killed else 130)
            if not killed:
                trial.worker()  # a clean stop dismisses the workers; after a kill they rejoin
            trial.finish(trial.master())
        else:
            trial.finish(master)
            victim = trial.events("fault")[0]["pid"] if fault.endswith("worker") else None
            for worker in workers:
                if worker.pid != victim:
                    trial.finish(worker)

    events = trial.events()
    [hit] = trial.events("fault")
    assert hit["stage"] == plan["stage"], f"the fault hit {hit['stage']}"
    evidence = FAULTS[fault][1]
    assert evidence in [event["event"] for event in events[events.index(hit) :]], f"no {evidence!r}"
    repeated = len(trial.events("batch")) - len(clean.events("batch"))
    assert repeated <= 1, "a finished batch was done again"
    assert trial.digests() == clean.digests(), "the results differ"
    return trial
