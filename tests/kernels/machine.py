"""Boots a Debian suite's kernel in QEMU, under software emulation and with no network device.

The guest has four disks: its root, two blank disks, and a tar archive with the files of this run.
"""

import lzma
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from debian import HOST_SUITE, Archive, unpack
from harness import tool
from kept import kept

# The cloud flavour is the same kernel with fewer drivers, so it is a third of the download.
KERNEL_PACKAGE = "linux-image-cloud-amd64"
# They come from the host's suite, and so agree with the libraries that Slipway brings along.
GUEST_PACKAGES = "apparmor bash btrfs-progs busybox-static coreutils dash grep kmod mount netbase"
GUEST_PACKAGES += " nfs-kernel-server sed util-linux xfsprogs"
# Large dependencies that no case uses.
UNUSED_PACKAGES = re.compile(r"(lib)?(python|perl|icu|sqlite|db5)|dpkg|debconf|ucf")
BOOT_MODULES = ["virtio_pci", "virtio_blk", "ext4", "crc32c_generic"]
MEMORY_MIB = 2048
# A guest that stands for many nodes needs more memory. Its clock counts one instruction as a nanosecond, and
# skips idle time. So the times that the guest measures do not depend on the speed of the emulator.
SIMULATION_OPTIONS = ["-m", "12G", "-icount", "shift=0,sleep=off"]
ROOT_DISK_SIZE = "4G"
BLANK_DISK_BYTES = 2 << 30

INITRAMFS_SCRIPT = """#!/busybox sh
for module in /*.ko; do /busybox insmod $module; done
/busybox mount -t devtmpfs dev /dev
/busybox mount -t ext4 -o noinit_itable /dev/vda /disk
/busybox tar -xf /dev/vdd -C /disk
exec /busybox switch_root /disk /job/init
"""


def create_merged_root(root):
    for name in ("bin", "sbin", "lib", "lib64"):
        (root / "usr" / name).mkdir(parents=True)
        (root / name).symlink_to(f"usr/{name}")


def unpack_programs(archive, root):
    for package in archive.download_with_dependencies(GUEST_PACKAGES.split()):
        if not UNUSED_PACKAGES.match(package.name):
            unpack(package, root, "--exclude=./usr/share")
    for applet in tool(root / "bin/busybox", "--list").split():
        if not any(
            (root / folder / applet).is_symlink() or (root / folder / applet).exists() for folder in ("bin", "sbin")
        ):
            (root / "bin" / applet).symlink_to("busybox")


def write_initramfs(root, release, folder):
    """The modules are numbered, since each must be loaded after those that it needs."""
    files = root.with_name("initramfs")
    for name in ("dev", "disk"):
        (files / name).mkdir(parents=True)
    commands = tool("modprobe", "-C/dev/null", "-d", root, "-S", release, "--show-depends", "-a", *BOOT_MODULES)
    for number, path in enumerate(dict.fromkeys(re.findall(r"^insmod (\S+)", commands, re.MULTILINE))):
        module = Path(path).read_bytes()
        (files / f"{number:02}.ko").write_bytes(lzma.decompress(module) if path.endswith(".xz") else module)
    shutil.copy(root / "bin/busybox", files)
    (files / "init").write_text(INITRAMFS_SCRIPT)
    (files / "init").chmod(0o755)
    names = "\n".join(path.name for path in files.iterdir())
    tool("./busybox", "cpio", "-o", "-Hnewc", "-F", folder / "initramfs", input=names, cwd=files)


def create_system(suite, folder):
    """Writes the kernel, its initramfs and the root disk."""
    folder.mkdir()
    with tempfile.TemporaryDirectory(dir=folder) as name:
        work = Path(name)
        root = work / "root"
        create_merged_root(root)
        archive = Archive(HOST_SUITE, work / "apt")
        unpack_programs(archive, root)

        if suite != HOST_SUITE:
            archive = Archive(suite, work / "kernel-apt")
        package = archive.first_dependency(KERNEL_PACKAGE)
        release = package.removeprefix("linux-image-")
        unpack(archive.download(package), root, "--exclude=*/kernel/drivers/net", "--exclude=*/kernel/net/netfilter")
        tool("depmod", "-b", root, release)
        shutil.move(root / f"boot/vmlinuz-{release}", folder / "kernel")

        write_initramfs(root, release, folder)
        tool("mke2fs", "-q", "-text4", "-Elazy_journal_init=1", "-d", root, folder / "disk", ROOT_DISK_SIZE)


def boot(suite, archive, work, seconds, is_simulation):
    """Yields each line that /job/init of the tar `archive` writes to the second serial port."""
    sources = "".join(Path(__file__).with_name(name).read_text() for name in ("machine.py", "debian.py"))
    system = kept(f"kernel-{suite}", HOST_SUITE + sources, lambda folder: create_system(suite, folder))

    drives = [f"file={system}/disk,snapshot=on"]
    for name in ("vdb", "vdc"):
        with (work / name).open("wb") as disk:
            disk.truncate(BLANK_DISK_BYTES)
        drives.append(f"file={work / name},discard=unmap")
    drives.append(f"file={archive},readonly=on")

    # The emulator translates code anew for each address, so random addresses would slow every program's start.
    arguments = "console=ttyS0 quiet panic=-1 mitigations=off norandmaps cgroup_no_v1=all"
    command = ["timeout", "--foreground", str(seconds), "qemu-system-x86_64", "-accel", "tcg", "-cpu", "Nehalem"]
    command += SIMULATION_OPTIONS if is_simulation else ["-m", str(MEMORY_MIB)]
    command += ["-nodefaults", "-nic", "none", "-display", "none", "-no-reboot"]
    command += ["-serial", f"file:{work}/console", "-serial", "stdio"]
    command += ["-kernel", system / "kernel", "-initrd", system / "initramfs", "-append", arguments]
    for drive in drives:
        command += ["-drive", f"{drive},format=raw,if=virtio,cache=unsafe"]

    with subprocess.Popen(
        command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True, errors="replace"
    ) as qemu:
        try:
            yield from qemu.stdout
        finally:
            qemu.terminate()
