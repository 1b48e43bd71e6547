"""The command line. `commands.py` declares each command, and the module of its name runs it."""

import gc
import os
import signal
import sys
import threading
import traceback

import typer

from orderproof.cli.commands import app
from orderproof.cli.exits import CANNOT_JUDGE, INTERRUPTED

# Worlds are cycles. Collecting them one by one is slow, and old ones must not pile up either.
GC_THRESHOLDS = (20_000, 2, 2)


def main() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # clean up as for Ctrl-C
    sys.unraisablehook = repeat_a_dropped_interrupt
    gc.set_threshold(*GC_THRESHOLDS)
    try:
        status = app(sys.argv[1:] or ["--help"], prog_name="orderproof", standalone_mode=False)
    except (KeyboardInterrupt, typer.Abort):
        status = INTERRUPTED
    except SystemExit as stop:  # Typer exits with 1 when nobody reads the output any more
        status = CANNOT_JUDGE if isinstance(stop.__context__, BrokenPipeError) else stop.code
    except Exception as error:
        print(f"orderproof: {_explain(error)}", file=sys.stderr)
        status = CANNOT_JUDGE  # never 1, which says that a violation was found
    sys.exit(status)


def repeat_a_dropped_interrupt(dropped: "sys.UnraisableHookArgs") -> None:
    """Python drops a Ctrl-C that lands in a finalizer or in a hook of `fork`, and searches fork."""
    if dropped.exc_type is KeyboardInterrupt:
        # Not at once, or this hook would drop it too.
        threading.Timer(0.01, os.kill, (os.getpid(), signal.SIGTERM)).start()
    else:
        sys.__unraisablehook__(dropped)


def _explain(error: Exception) -> str:
    if isinstance(error, typer.TyperException):
        return error.format_message()
    if isinstance(error, ImportError | TypeError) and sys.platform == "win32":
        return "Windows is not supported. Use WSL 2, or a Linux virtual machine"
    from orderproof.gateway import GatewayError

    if isinstance(error, GatewayError | OSError):
        return str(error)
    from orderproof.models import CannotJudge

    if isinstance(error, CannotJudge):
        return str(error)
    return "internal error\n" + "".join(traceback.format_exception(error))
