"""`orderproof doctor`"""

import platform
import sys
from contextlib import suppress
from pathlib import Path

from orderproof.cli.exits import CANNOT_JUDGE, HELD
from orderproof.fault_injection.box.limits import NoBox

# A kernel setting, the value that forbids the box, and the one that allows it.
_SETTINGS = (
    ("kernel.apparmor_restrict_unprivileged_userns", "1", "0"),
    ("kernel.unprivileged_userns_clone", "0", "1"),
    ("user.max_user_namespaces", "0", "15000"),
)
_IN_DOCKER = (
    "In Docker, start the container with --security-opt seccomp=unconfined "
    "--security-opt apparmor=unconfined --security-opt systempaths=unconfined"
)


def run() -> int:
    print(
        f"Python {platform.python_version()} on {platform.system()} {platform.release()}, "
        f"{platform.machine()}"
    )
    try:
        if sys.platform != "linux":  # where the box's code cannot even be imported
            raise NoBox(f"{sys.platform} has no namespaces")
        from orderproof.fault_injection.box.self_test import why_time_is_real

        why = why_time_is_real()
    except NoBox as error:
        print(f"The box: no ({error}).", *(f"  {each}" for each in _remedies(str(error))), sep="\n")
        if sys.platform != "win32":
            print("No bot can be tested here. The gateway, `serve` and `fuzz` on the gateway run.")
        return CANNOT_JUDGE
    print("The box: yes.")
    if why is None:
        print("Virtual time: yes.")
    else:
        print(f"Virtual time: no ({why}). Runs will go in real time, which takes hours.")
        print("  It needs ptrace: kernel.yama.ptrace_scope at 0 or 1, and no debugger attached.")
    return HELD


def _remedies(error: str) -> list[str]:
    if sys.platform != "linux":
        return ["Use a Linux virtual machine, or WSL 2 on Windows."]
    if "libseccomp" in error:
        return [
            "Install it: the package is libseccomp2 on Debian and Ubuntu, and libseccomp elsewhere."
        ]
    if "seccomp listener" in error and "busy" in error:
        return [
            "Something else listens to this process's calls. On WSL 2, set networkingMode=NAT in "
            ".wslconfig, and run `wsl --shutdown`."
        ]
    found = [_IN_DOCKER] * Path("/.dockerenv").exists()
    for name, forbids, allows in _SETTINGS:
        with suppress(OSError):
            if Path("/proc/sys", *name.split(".")).read_text().strip() == forbids:
                found.append(
                    f"This lets any program make user namespaces: sudo sysctl {name}={allows}"
                )
    return found or ["It needs Linux 5.12 or later, with user namespaces and overlay mounts."]
