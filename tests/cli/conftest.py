import subprocess
import sys

import pytest


@pytest.fixture(scope="session")
def nasion():
    """Runs the command in a process of its own. No run may end in a traceback."""

    def run(*arguments, python=()):
        command = [sys.executable, *python, "-m", "nasion", *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        assert "Traceback" not in done.stderr
        return done

    return run
