"""Run `skyloop` as a user does, in a scratch folder."""

import subprocess
import sys
from pathlib import Path

SKYLOOP = str(Path(sys.executable).with_name("skyloop"))


def skyloop(*arguments: object) -> None:
    subprocess.run([SKYLOOP, *map(str, arguments)], check=True, stdout=subprocess.DEVNULL)
