"""The project as users install it: outside the checkout, beside a models.py of their own."""

import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PACKAGES = ("fault_injection", "gateway", "mockex", "models", "mutants")

pytestmark = pytest.mark.packaging


def check(*command, cwd):
    done = subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    litter = shutil.ignore_patterns(".*", "build", "__pycache__", "*.egg-info")
    shutil.copytree(ROOT, folder / "source", symlinks=True, ignore=litter)
    check(sys.executable, "-m", "build", "--outdir", folder, "source", cwd=folder)
    return next(folder.glob("*.whl"))


def test_the_wheel_holds_every_module_and_template_under_one_name(wheel):
    names = {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name}
    files = [path for name in PACKAGES for path in (ROOT / name).rglob("*.py")]
    expected = {f"orderproof/{path.relative_to(ROOT)}" for path in files}
    for pattern in ("*.py", "cli/*.py", "reports/*.py", "serving/*.py", "templates/*", "py.typed"):
        own = (ROOT / "src/orderproof").glob(pattern)
        expected |= {str(path.relative_to(ROOT / "src")) for path in own}
    assert names == expected


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_it_runs_beside_a_users_own_models_py(wheel, tmp_path, source):
    requirement = wheel if source == "wheel" else f"git+{ROOT.as_uri()}"
    check(sys.executable, "-m", "venv", "environment", cwd=tmp_path)
    programs = tmp_path / "environment/bin"
    check(programs / "pip", "install", "-c", ROOT / "constraints.txt", requirement, cwd=tmp_path)
    for name in PACKAGES:
        (tmp_path / f"{name}.py").write_text("raise SystemExit('that was the user\\'s own')")
    orderproof = programs / "orderproof"
    assert "PASSED" in check(orderproof, "fuzz", "--runs=100", cwd=tmp_path)
    assert "PASSED" in check(
        programs / "python", "-m", "orderproof", "fuzz", "--real", "--runs=8", cwd=tmp_path
    )
    assert "PASSED" in check(orderproof, "mutants", "M44", cwd=tmp_path)
    check(orderproof, "init", "--venue=alpaca", cwd=tmp_path)
    assert "PASSED" in check(orderproof, "fuzz", "bot_adapter.py", "--runs=8", cwd=tmp_path)
    for name in ("trader.py", "desk.py", "venues.py"):
        shutil.copy(ROOT / "tests/programs" / name, tmp_path)
    options = "--venue=binance", "--runs=15", "--minutes=5"
    trader = programs / "python", "trader.py", "in_and_out"
    assert "PASSED" in check(orderproof, "run", *options, "--", *trader, cwd=tmp_path)
