"""Runs a command as another user, with a disk of its own at some folders. It needs root.

Python and the project may lie under a folder that only root can enter. So each such folder is
covered, for this command alone, by one that holds nothing else.
"""

import ctypes
import json
import os
import subprocess
import sys
from pathlib import Path

SHARED_GROUP = 8765

user, needed, mounts = json.loads(sys.argv[1])
assert ctypes.CDLL(None).unshare(0x20000) == 0


def mount(*arguments, **more):
    subprocess.run(["mount", "--no-canonicalize", *map(str, arguments)], check=True, **more)


mount("--make-rprivate", "/")
for folder in mounts:
    mount("-t", "tmpfs", "-o", f"uid={user}", "tmpfs", folder)
for path, opened in [(Path(each), os.open(each, os.O_PATH)) for each in needed]:
    for closed in reversed(path.parents):
        if closed.exists() and not closed.stat().st_mode & 1:
            mount("-t", "tmpfs", "-o", "mode=755", "tmpfs", closed)
    if not path.exists():
        path.mkdir(parents=True)
        mount("--bind", f"/proc/self/fd/{opened}", path, pass_fds=[opened])
os.setgroups([SHARED_GROUP])
os.setgid(user)
os.setuid(user)
os.execv(sys.argv[2], sys.argv[2:])
