"""Install the lowest version of each dependency that the project declares, and the arguments."""

import subprocess
import sys
import tomllib
from pathlib import Path

project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
lowest = [requirement.replace(">=", "==") for requirement in project["dependencies"]]
subprocess.run(
    [sys.executable, "-m", "pip", "install", "--quiet", *lowest, *sys.argv[1:]], check=True
)
