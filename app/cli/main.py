"""The command line: finds each command, and turns expected errors into one message."""

import gc
import os
import signal
import sys
import threading
from collections.abc import Sequence
from importlib import import_module

import click

from allkin.core import logs
from allkin.core.errors import AllkinError
from allkin.core.heap import use_one_heap

# Each command is the attribute of that name in a module of allkin.cli. In workflow order.
COMMANDS: dict[str, str] = {
    "check": "check",
    "run": "run",
    "status": "status",
    "worker": "worker",
    "serve": "serve",
    "remove": "run",
    "families": "families",
    "orthologs": "orthologs",
    "export": "export",
    "explain": "explain",
    "search": "search",
    "audit": "audit",
    "report": "report",
    "verify": "verify",
    "compact": "compact",
    "evaluate": "families",
    "fragment": "families",
}

DATA_ERROR = 1
INTERRUPTED = 130


def _set_up_logs(context: click.Context, option: click.Parameter, value: object) -> None:
    choices = context.meta.setdefault("logs", {})
    choices[option.name] = value
    if len(choices) == len(_LOG_OPTIONS):
        logs.choose(**choices)


_LOG_OPTIONS = [
    click.Option([flag], is_flag=True, expose_value=False, callback=_set_up_logs, help=text)
    for flag, text in (
        ("--log-json", "Log one JSON object a line."),
        ("--quiet", "Log only warnings and errors."),
        ("--debug", "Log every step, and show tracebacks."),
    )
]


class _Commands(click.Group):
    """Imports a command when it is asked for, and gives it the logging options."""

    def list_commands(self, context: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, context: click.Context, name: str) -> click.Command | None:
        if name in COMMANDS and name not in self.commands:
            module = import_module(f"allkin.cli.{COMMANDS[name]}")
            command = getattr(module, name.replace("-", "_"))
            command.params.extend(_LOG_OPTIONS)
            self.add_command(command, name)
        return self.commands.get(name)


@click.group(
    cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "show_default": True}
)
@click.version_option(package_name="allkin")
def allkin() -> None:
    """Find all homologous protein pairs among genomes, and group the proteins into families."""


def _repeat_lost_interrupt(lost: "sys.UnraisableHookArgs") -> None:
    """Python drops an interrupt that lands in a callback from C, as LLVM's are. Send it again."""
    if lost.exc_type is KeyboardInterrupt:
        threading.Timer(0.01, os.kill, (os.getpid(), signal.SIGTERM)).start()
    else:
        sys.__unraisablehook__(lost)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status."""
    # Schedulers and containers stop a job with SIGTERM. It unwinds as Ctrl-C does.
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        return allkin.main(arguments, "allkin", standalone_mode=False) or 0
    except click.ClickException as error:
        error.show()
        return error.exit_code
    except click.Abort:
        logs.report_failure("Interrupted.")
        return INTERRUPTED
    except (AllkinError, OSError) as error:
        logs.report_failure(f"Error: {error}")
        return DATA_ERROR
    except MemoryError:
        logs.report_failure("Error: Out of memory. Try a lower --memory or fewer --threads.")
        return DATA_ERROR
    finally:
        signal.signal(signal.SIGTERM, before)


def program() -> int:
    """`main`, in a process that does nothing else."""
    # allkin has threads of its own. OpenBLAS's would only spin when NumPy is imported.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Numba is so many lasting objects that looking for garbage among them, during the imports and
    # again at exit, would take half a second.
    gc.set_threshold(100_000)
    use_one_heap()
    sys.unraisablehook = _repeat_lost_interrupt
    try:
        return main()
    finally:
        gc.freeze()
