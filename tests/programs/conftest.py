import shutil
from pathlib import Path

import pytest


@pytest.fixture
def folder(tmp_path):
    """A user's folder, with a program in it."""
    for name in ("trader.py", "desk.py", "venues.py"):
        shutil.copy(Path(__file__).with_name(name), tmp_path)
    return tmp_path
