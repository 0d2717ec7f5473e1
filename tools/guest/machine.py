# SPDX-License-Identifier: MIT
"""A QEMU machine that boots once, and resumes from a snapshot ever after."""

import contextlib
import fcntl
import hashlib
import json
import lzma
import os
import re
import shlex
import shutil
import socket
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Callable

HERE = Path(__file__).resolve().parent
DRIVERS = ["virtio_pci", "virtio_console", "virtio_blk", "9pnet_virtio", "9p",
           "crc32c_generic", "ext4", "overlay"]
BOOT_SECONDS = 900
KVM_PROBE_SECONDS = 6
SCRATCH_DISK_BYTES = 1 << 30

# A busy host makes an emulated clock look broken and a CPU look stuck.
KERNEL_OPTIONS = ("loglevel=5 log_buf_len=1M printk.devkmsg=on oops=panic "
                  "panic=-1 mitigations=off cryptomgr.notests no_timer_check "
                  "tsc=reliable nowatchdog rcupdate.rcu_cpu_stall_timeout=120")

# Two NUMA nodes let a test migrate pages. Only the debug kernel has them, as
# Debian's kernels would start to balance pages between them.
#
# The stack depot is off because with it, 6.12 can sleep with interrupts off
# when perf queues a SIGTRAP on PREEMPT_RT. The price is that KASAN and kmemleak
# report no allocation stacks.
DEBUG_OPTIONS = " numa=fake=2 stack_depot_disable=on"


class GuestError(Exception):
    """The guest could not do its job."""


def tsc_option() -> str:
    """Tell an emulated kernel its clock's rate: under load it measures wrong.

    The guest reads this machine's TSC, whose rate in MHz is half the BogoMIPS.
    """
    bogomips = re.search(r"bogomips\s*: (\S+)",
                         Path("/proc/cpuinfo").read_text())
    return f" tsc_early_khz={float(bogomips[1]) * 500:.0f}" if bogomips else ""


@dataclass
class Machine:
    """A guest's kernel and hardware. Each such machine has its snapshot."""

    kernel: Path
    memory_mib: int
    cpus: int
    icount: bool

    @property
    def is_arm64(self) -> bool:
        """Whether the guest is arm64, and not x86-64."""
        return self.kernel.name.startswith("arm64")

    @property
    def userland(self) -> Path:
        """The guest's root."""
        return self.kernel / "userland" if self.is_arm64 else Path("/")

    def kvm_works(self) -> bool:
        """Try a boot, as under some hypervisors KVM hangs the kernel."""
        if self.icount or not os.access("/dev/kvm", os.R_OK | os.W_OK):
            return False
        verdict = self.kernel.parent / f"kvm-on-{os.uname().release}"
        if not verdict.exists():
            # With no root to mount, a kernel that runs panics, which ends QEMU.
            probe = subprocess.run(
                ["timeout", "-s", "KILL", "--foreground",
                 str(KVM_PROBE_SECONDS), "qemu-system-x86_64", "-accel", "kvm",
                 "-cpu", "host", "-m", "512", "-nodefaults", "-display",
                 "none", "-no-reboot", "-serial", "stdio", "-kernel",
                 self.kernel / "image", "-append",
                 "console=ttyS0 quiet panic=-1"],
                stdin=subprocess.DEVNULL, capture_output=True, check=False)
            verdict.write_text(str(b"Unable to mount root" in probe.stdout))
        return verdict.read_text() == "True"

    def hardware(self) -> list[str]:
        """QEMU's command line, less what differs from run to run."""
        qemu, options = "qemu-system-x86_64", "console=ttyS0 pci=noacpi"
        if self.is_arm64:
            qemu, options = "qemu-system-aarch64", "console=ttyAMA0"
            cpu = "-machine virt -accel tcg,thread=single -cpu neoverse-n1"
        elif self.kvm_works():
            cpu = "-accel kvm -cpu host"
        else:
            # Threaded emulation crashes 6.12; newer models emulate slowly.
            cpu = ("-accel tcg,thread=single "
                   "-cpu Westmere,+rdrand,+rdtscp,+smap,+smep")
            options += "" if self.icount else tsc_option()
        if self.icount:
            cpu += " -icount shift=0,sleep=off"
        debug = DEBUG_OPTIONS if self.kernel.name.startswith("debug") else ""
        return [
            *f"{qemu} {cpu} -m {self.memory_mib} -smp {self.cpus} "
            "-nodefaults -nic none -display none -no-reboot -serial stdio "
            "-device virtio-9p-pci,fsdev=host,mount_tag=host "
            "-device virtio-9p-pci,fsdev=build,mount_tag=build "
            "-device virtio-9p-pci,fsdev=job,mount_tag=job "
            "-device virtio-blk-pci,drive=scratch "
            "-device virtio-serial-pci,max_ports=2 "
            "-device virtserialport,chardev=stdin".split(),
            "-kernel", str(self.kernel / "image"),
            "-append", f"{options} {KERNEL_OPTIONS}{debug}"]

    def drivers(self) -> list[Path]:
        """The modules that reach the host's files, in the order of loading."""
        root = self.kernel / "root"
        if not root.exists():
            return []
        release, = os.listdir(root / "lib/modules")
        steps = subprocess.check_output(
            ["/sbin/modprobe", "-d", root, "-S", release, "-C", "/dev/null",
             "--show-depends", "-a", *DRIVERS], text=True).splitlines()
        return [Path(step.removeprefix("insmod ").strip())
                for step in dict.fromkeys(steps) if step.startswith("insmod")]

    def write_initramfs(self, archive: Path, tree: Path) -> None:
        """Pack busybox, the init script and the drivers."""
        (tree / "bin").mkdir(parents=True)
        (tree / "modules").mkdir()
        shutil.copy(self.userland / "bin/busybox", tree / "bin")
        shutil.copy(HERE / "init", tree)
        for number, driver in enumerate(self.drivers()):
            code = driver.read_bytes()
            (tree / f"modules/{number:02}.ko").write_bytes(
                lzma.decompress(code) if driver.suffix == ".xz" else code)
        with archive.open("wb") as output:
            subprocess.run("find . | busybox cpio -o -H newc -R 0:0",
                           shell=True, cwd=tree, stdout=output,
                           stderr=subprocess.DEVNULL, check=True)

    def snapshot(self, job: Path) -> Path:
        """The directory with this machine's saved state; boots if need be."""
        hardware = self.hardware()
        inputs = (hardware, DRIVERS, (HERE / "init").read_bytes(),
                  subprocess.check_output([hardware[0], "--version"]))
        key = hashlib.sha256(repr(inputs).encode()).hexdigest()[:12]
        saved = self.kernel / "snapshots" / key
        saved.mkdir(parents=True, exist_ok=True)
        with (saved / "lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not (saved / "state").exists():
                self.write_initramfs(saved / "initramfs", job / "initramfs")
                with Guest(self, saved, job, job, []) as guest:
                    guest.save(saved / "state")
        return saved

    def resume(self, job: Path, build: Path) -> "Guest":
        """Start a guest, which goes on to run the script job/session."""
        saved = self.snapshot(job)
        state = shlex.quote(str(saved / "state"))
        guest = Guest(self, saved, job, build,
                      ["-incoming", f"exec:cat {state}"])
        guest.release()
        return guest


def option(path: Path) -> str:
    """A path as the value of a QEMU option."""
    return str(path).replace(",", ",,")


class Guest:
    """A running QEMU. Its serial port's output goes to job/console."""

    def __init__(self, machine: Machine, saved: Path, job: Path, build: Path,
                 extra: list[str]) -> None:
        self.console = job / "console"
        with (job / "disk").open("wb") as disk:
            disk.truncate(SCRATCH_DISK_BYTES)
        subprocess.run(["/sbin/mkfs.ext4", "-q", "-O", "^has_journal", "-T",
                        "largefile", job / "disk"], check=True)
        monitor, far_monitor = socket.socketpair()
        self.stdin, far_stdin = socket.socketpair()
        share = "local,security_model=none,multidevs=remap"
        with self.console.open("wb") as console, far_monitor, far_stdin:
            self.process = subprocess.Popen(
                ["setpriv", "--pdeathsig", "KILL", *machine.hardware(), *extra,
                 "-initrd", saved / "initramfs",
                 "-fsdev", f"{share},id=host,path=/,readonly=on",
                 "-fsdev", f"{share},id=build,path={option(build)}",
                 "-fsdev", f"{share},id=job,path={option(job)}",
                 "-drive", "if=none,id=scratch,format=raw,cache=unsafe,"
                 f"file={option(job / 'disk')}",
                 "-chardev", f"socket,id=stdin,fd={far_stdin.fileno()}",
                 "-chardev", f"socket,id=qmp,fd={far_monitor.fileno()}",
                 "-mon", "qmp,mode=control"],
                stdin=subprocess.PIPE, stdout=console, stderr=console,
                pass_fds=[far_monitor.fileno(), far_stdin.fileno()])
        self.monitor = monitor.makefile("rw")
        self.ask("qmp_capabilities")

    def __enter__(self) -> "Guest":
        return self

    def __exit__(self, *exception: object) -> None:
        # Popen.wait() could hang, as a signal may have left its lock taken.
        self.process.kill()
        with contextlib.suppress(ChildProcessError):
            os.waitpid(self.process.pid, 0)

    def log(self) -> str:
        """All that the kernel and QEMU have printed."""
        return self.console.read_text(errors="replace")

    def ask(self, command: str, **arguments: object) -> Any:
        """Run a command of QEMU's machine protocol."""
        try:
            print(json.dumps({"execute": command, "arguments": arguments}),
                  file=self.monitor, flush=True)
            for reply in map(json.loads, self.monitor):
                if "error" in reply:
                    raise GuestError(f"QEMU: {reply['error']['desc']}")
                if "return" in reply:
                    return reply["return"]
        except ConnectionError:
            pass
        raise GuestError(f"QEMU ended:\n{self.log()}")

    def wait_until(self, condition: Callable[[], bool]) -> None:
        """Wait for a step of the start-up."""
        deadline = time.monotonic() + BOOT_SECONDS
        while not condition():
            if self.process.poll() is not None or time.monotonic() > deadline:
                raise GuestError(f"the guest did not start:\n{self.log()}")
            time.sleep(0.02)

    def save(self, state: Path) -> None:
        """Wait for the boot to finish, and write the machine's state."""
        self.wait_until(lambda: "guest is ready" in self.log())
        self.ask("stop")
        self.ask("migrate-set-parameters", **{"max-bandwidth": 1 << 40})
        partial = state.with_suffix(".partial")
        partial.unlink(missing_ok=True)
        name = shlex.quote(str(partial))
        self.ask("migrate", uri=f"exec:cat >{name}.tmp && mv {name}.tmp {name}")
        self.wait_until(partial.exists)
        if self.ask("query-migrate")["status"] == "failed":
            raise GuestError(f"QEMU could not save the guest:\n{self.log()}")
        partial.rename(state)

    def release(self) -> None:
        """Let a restored guest go on: its init waits for a line."""
        self.wait_until(lambda: "paused" in self.ask("query-status").values())
        self.ask("cont")
        assert self.process.stdin
        self.process.stdin.write(b"\n")
        self.process.stdin.flush()
