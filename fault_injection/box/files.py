"""The box's view of the files: all of the user's can be read, and no write reaches any of them.

Everything is made read-only first, so a mistake here fails a write and lets none out. Just before a
program writes, the folders on the way there are given a *layer*: memory that takes the write, and
goes with the box. Say it writes /var/data/state.json. Then /var gets an overlay mount.

An overlay does not always do. The kernel lays none over a folder with a mount inside, or over some
kinds of disk. Such a folder gets a *mirror*: a new folder with each entry of the real one mounted
into it. And an overlay cannot change what has another owner or group, since a plain user's box
knows no other. Such a folder gets a layer of its own, and such a file is replaced by a copy.
"""

import errno
import os
import shutil
import stat
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import count
from os.path import dirname
from pathlib import Path

from orderproof.fault_injection.box import mounts
from orderproof.fault_injection.box.libc import call
from orderproof.fault_injection.box.limits import MIB, Runaway

OWN_FOLDER = Path("/dev/orderproof")  # what the box itself hands to a program
_DEVICES = ("null", "zero", "full", "random", "urandom", "tty")
_LINKS = {"fd": "", "stdin": "/0", "stdout": "/1", "stderr": "/2"}
_KERNEL_SETTINGS = ("sys", "sysrq-trigger", "irq", "bus")  # root needs no privilege to write them
_SPARE_BYTES = 32 * MIB  # so that the limit on writes is seen before any write fails
_UNKNOWN_ID = 65534  # as which an owner or a group shows that the box does not know


def is_the_systems(path: str) -> bool:
    return f"{path}/".startswith(("/proc/", "/sys/", "/dev/")) and not path.startswith("/dev/shm/")


class Files:
    """Make it as the first process of new mount and process namespaces.

    Every path given to it is absolute, with no link among its folders.
    """

    def __init__(self, most_written_bytes: int) -> None:
        self._most_bytes = most_written_bytes
        self._is_writable_outside = mounts.writable_by_mount_point()
        self._layers: dict[str, str | None] = {"/": None}  # by folder; an overlay's upper folder
        self._ready = {"/"}  # folders that need nothing more
        self._numbers = count()
        here = os.getcwd()
        mounts.make_all_private()
        mounts.set_attributes("/", on=mounts.READ_ONLY | mounts.NO_DEVICES)
        self.real_root = os.open("/", os.O_PATH)
        # The new root must be mounted somewhere, and the old /proc is of no more use.
        mounts.mount("tmpfs", "/proc", f"size={most_written_bytes + _SPARE_BYTES},nr_inodes=0")
        os.chroot("/proc")
        os.chdir("/")
        self._make_proc()
        self._make_dev()
        self._mirror("/", "/")
        self._take_rights("/", "/")
        self._lay("/dev/shm", may_overlay=False)  # the C library wants a tmpfs there
        self.open_up(here)
        os.chdir(here)

    def real(self, path: str) -> str:
        """Where the user's own file can be read."""
        return f"/proc/self/fd/{self.real_root}{path}"

    def may_write(self, path: str) -> bool:
        """Whether the user could, outside the box. What is not there is asked of its folder."""
        try:
            call("access", os.fsencode(self.real(path)), os.W_OK)
        except OSError as error:
            if error.errno == errno.ENOENT:
                return self.may_write(dirname(path))
            if error.errno != errno.EROFS:  # which is said only once the rights are found good
                return False
        return self._is_writable_outside.get(self.real_mount_of(path), True)

    def real_mount_of(self, path: str) -> str:
        return _nearest(path, self._is_writable_outside)

    def layer_of(self, folder: str) -> str:
        return _nearest(folder, self._layers)

    def open_up(self, folder: str) -> None:
        """Let the folder take writes, as far as its rights allow."""
        if folder in self._ready or (is_the_systems(folder) and folder != "/dev/shm"):
            return
        self.open_up(dirname(folder))
        if not os.path.isdir(folder):
            return
        if not _can_be_changed(folder):
            with suppress(PermissionError):  # the user could not have gone there either
                self._lay(folder)
        self._ready.add(folder)

    def own(self, path: str) -> None:
        """Let the file be changed, as far as its rights allow. Its folder has been opened up."""
        if os.path.islink(path) or not os.path.lexists(path):
            return
        if os.path.isdir(path):
            self.open_up(path)
        elif not _can_be_changed(path):
            self._replace_by_a_copy(path)

    def move(self, source: str, target: str) -> None:
        """Rename it, also between layers or as a whole folder, which the kernel would not do."""
        try:
            os.rename(source, target)
        except OSError as error:
            if error.errno not in (errno.EXDEV, errno.EBUSY, errno.EOVERFLOW):
                raise
            copy = f"{dirname(target)}/.orderproof-{next(self._numbers)}"
            self._copy(source, copy)
            try:
                if target in self._layers and not os.listdir(target):
                    self.remove(target)
                os.rename(copy, target)
            except OSError:
                self.remove(copy)
                raise
            self.remove(source)
        self._forget(source)

    def remove(self, path: str) -> None:
        """With all that is inside, whoever owns it."""
        if path in self._layers or os.path.ismount(path):
            self._unmount(path)
        self._forget(path)
        try:
            if os.path.isdir(path) and not os.path.islink(path):
                shutil.rmtree(path)
            else:
                os.unlink(path)
        except OSError:
            self._hide(path)

    def check_room(self, more_bytes: int = 0) -> int:
        """Returns the bytes written so far. Raises Runaway if so many more pass the limit."""
        disk = os.statvfs("/")
        written = (disk.f_blocks - disk.f_bfree) * disk.f_frsize
        if written + more_bytes > self._most_bytes:
            raise Runaway(
                f"it writes over {self._most_bytes // MIB:,} MiB. A file that it opens for writing "
                "counts in full. Give it a smaller file, or raise `most_written_mib`"
            )
        return written

    def _lay(self, folder: str, *, may_overlay: bool = True) -> None:
        layer = OWN_FOLDER / "layers" / str(next(self._numbers))
        upper, work = f"{layer}/upper", f"{layer}/work"
        os.makedirs(upper)
        os.makedirs(work)
        self._take_rights(folder, upper)
        if may_overlay and self._overlay(folder, upper, work):
            self._layers[folder] = upper
            return
        mounts.bind(upper, work)
        self._mirror(folder, work)
        mounts.move(work, folder)  # so that no program sees it half made
        self._layers[folder] = None

    def _overlay(self, folder: str, upper: str, work: str) -> bool:
        lower = os.open(self.real(folder), os.O_PATH)
        try:
            layers = f"lowerdir=/proc/self/fd/{lower},upperdir={upper},workdir={work},userxattr"
            mounts.mount("overlay", folder, layers)
        except OSError:
            return False
        finally:
            os.close(lower)
        return True

    def _mirror(self, folder: str, into: str) -> None:
        for entry in os.scandir(self.real(folder)):
            place = os.path.join(into, entry.name)
            with suppress(FileExistsError, FileNotFoundError):  # the box's own; or just removed
                if entry.is_symlink():
                    os.symlink(os.readlink(entry), place)
                    continue
                (os.mkdir if entry.is_dir() else os.mknod)(place)
                mounts.bind(entry.path, place)

    def _take_rights(self, path: str, stand_in: str) -> None:
        """The stand-in is the user's own, so its owner gets the rights that the user really has."""
        real = self.real(path)
        found = os.stat(real)
        with suppress(OSError):  # only root's box knows other owners
            os.chown(stand_in, found.st_uid, found.st_gid)
        rights = (
            stat.S_IRUSR * os.access(real, os.R_OK)
            | stat.S_IWUSR * self.may_write(path)
            | stat.S_IXUSR * os.access(real, os.X_OK)
        )
        os.chmod(stand_in, stat.S_IMODE(found.st_mode) & ~stat.S_IRWXU | rights)

    def _replace_by_a_copy(self, path: str) -> None:
        copy = f"{dirname(path)}/.orderproof-{next(self._numbers)}"
        self._copy(path, copy)
        self._take_rights(path, copy)
        if mounts.is_read_only(path):
            mounts.unmount(path)
        os.rename(copy, path)

    def _copy(self, source: str, target: str) -> None:
        found = os.lstat(source)
        if stat.S_ISDIR(found.st_mode):
            os.mkdir(target)
            for name in os.listdir(source):
                self._copy(f"{source}/{name}", f"{target}/{name}")
        elif stat.S_ISREG(found.st_mode) or stat.S_ISLNK(found.st_mode):
            self.check_room(found.st_size)
            shutil.copyfile(source, target, follow_symlinks=False)
        else:
            os.mkfifo(target)
        if not stat.S_ISLNK(found.st_mode):
            os.chmod(target, stat.S_IMODE(found.st_mode))
            os.utime(target, ns=(found.st_atime_ns, found.st_mtime_ns))

    def _unmount(self, path: str) -> None:
        with suppress(OSError):
            while True:
                mounts.unmount(path)

    def _hide(self, path: str) -> None:
        """An overlay cannot empty another owner's folder, so mark it as removed from underneath."""
        for inner in sorted(_within(path, self._layers), reverse=True):
            self._unmount(inner)
        root = self.layer_of(dirname(path))
        if upper := self._layers[root]:
            mark = f"{upper}/{os.path.relpath(path, root)}"
            shutil.rmtree(mark, ignore_errors=True)
            os.mknod(mark, stat.S_IFCHR)
            mounts.drop_cached_names(root)
        if os.path.lexists(path):
            raise OSError(errno.EBUSY, os.strerror(errno.EBUSY))

    def _forget(self, path: str) -> None:
        self._ready.difference_update(list(_within(path, self._ready)))
        for inner in sorted(_within(path, self._layers), reverse=True):
            self._unmount(inner)
            del self._layers[inner]

    def _make_proc(self) -> None:
        os.mkdir("/proc")
        mounts.mount("proc", "/proc")
        for each in (f"/proc/{name}" for name in _KERNEL_SETTINGS):
            if os.path.exists(each):
                mounts.bind(each, each)
                mounts.set_attributes(each, on=mounts.READ_ONLY)

    def _make_dev(self) -> None:
        for each in ("/dev", "/dev/pts", "/dev/shm", OWN_FOLDER):
            os.mkdir(each)
        for each in (f"/dev/{name}" for name in _DEVICES):
            os.mknod(each)
            mounts.bind(self.real(each), each)
            mounts.set_attributes(each, off=mounts.NO_DEVICES)
        for name, number in _LINKS.items():
            os.symlink(f"/proc/self/fd{number}", f"/dev/{name}")
        mounts.mount("devpts", "/dev/pts", "newinstance,ptmxmode=666")
        os.symlink("pts/ptmx", "/dev/ptmx")


def _can_be_changed(path: str) -> bool:
    if mounts.is_read_only(path):
        return False
    found = os.stat(path)
    if _UNKNOWN_ID in (found.st_uid, found.st_gid):
        try:  # the user may really have that number
            os.chmod(path, stat.S_IMODE(found.st_mode))
        except OSError:
            return False
    return True


def _nearest(path: str, among: dict[str, bool] | dict[str, str | None]) -> str:
    while path not in among and path != "/":
        path = dirname(path)
    return path


def _within(folder: str, paths: Iterable[str]) -> Iterator[str]:
    return (each for each in paths if f"{each}/".startswith(f"{folder}/"))
