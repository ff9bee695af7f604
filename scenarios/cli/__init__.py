"""The `skyloop` command. Commands import what they need when called, so that help is instant."""

import signal
import sys
from collections.abc import Callable, Sequence
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from cyclopts import App, CycloptsError, Parameter

from scenarios.cli import airsim, calibrate, compare, fuse, models, plot, records, run, sweep

BAD_INPUT, INTERRUPTED = 2, 130

app = App(
    name="skyloop",
    version=lambda: metadata.version("skyloop"),
    help="Does your perception model still work when it is the one steering?",
    default_parameter=Parameter(negative=()),
    result_action="return_int_as_exit_code_else_zero",
    suppress_keyboard_interrupt=False,
)
COMMANDS: tuple[Callable[..., Any], ...] = (
    run.run, compare.compare, sweep.sweep, records.replay, records.report, plot.plot,
    models.predict, models.dataset, models.train, models.evaluate, fuse.fuse, calibrate.calibrate,
    airsim.serve, airsim.export,
)  # fmt: skip
for order, command in enumerate(COMMANDS):
    app.command(command, sort_key=order)
app.command(airsim.app)


def _check_not_shadowed() -> None:
    for room in ("envs", "agents", "perception"):
        spec = find_spec(room)
        if spec and spec.origin and Path(spec.origin).parents[1] != Path(__file__).parents[2]:
            raise ValueError(
                f"{spec.origin} hides Skyloop's own `{room}` package; "
                "use `skyloop run` in place of `python -m`"
            )


def main(arguments: Sequence[str] | None = None) -> int:
    tokens = list(sys.argv[1:] if arguments is None else arguments)
    # Being told to stop unwinds like Ctrl-C, so that an AirSim is never left paused.
    for name in {"SIGTERM", "SIGHUP", "SIGBREAK"} & set(signal.Signals.__members__):
        if signal.getsignal(signal.Signals[name]) is not signal.SIG_IGN:  # as under nohup
            signal.signal(signal.Signals[name], signal.default_int_handler)
    try:
        _check_not_shadowed()
        return int(app(tokens, exit_on_error=False, print_error=False))
    except KeyboardInterrupt:
        print(
            "\nInterrupted. Finished work is kept, and the same command resumes.", file=sys.stderr
        )
        return INTERRUPTED
    except OSError as error:
        message = f"{error.filename}: {error.strerror}" if error.filename else str(error)
    except (CycloptsError, ValueError) as error:
        message = str(error)
    print(f"error: {message}", file=sys.stderr)
    return BAD_INPUT
