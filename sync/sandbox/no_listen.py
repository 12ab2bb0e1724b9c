"""Runs a program so that none of its ports opens: `python no_listen.py PROGRAM ARGUMENT...`.

Argo CD's application controller serves metrics on every interface. No flag changes that, and it exits if it cannot
listen. Under this seccomp filter `listen` succeeds without doing anything, and `accept4` never has a connection.
"""

import ctypes
import errno
import os
import platform
import struct
import sys

SYSCALLS = {"x86_64": (50, 288), "aarch64": (201, 242)}  # listen, accept4
# From linux/prctl.h, linux/seccomp.h and linux/bpf_common.h.
PR_SET_SECCOMP, PR_SET_NO_NEW_PRIVS, SECCOMP_MODE_FILTER = 22, 38, 2
RET_ERRNO, RET_ALLOW = 0x0005_0000, 0x7FFF_0000
LOAD_WORD, JUMP_IF_EQUAL, RETURN = 0x20, 0x15, 0x06


def forbid_listening() -> None:
    """Applies to this process, and to all that it runs."""
    if sys.platform != "linux" or platform.machine() not in SYSCALLS:
        sys.exit("Keeping Argo CD's metrics port closed needs Linux on x86-64 or ARM64.")
    listen, accept = SYSCALLS[platform.machine()]
    instructions = [
        (LOAD_WORD, 0, 0, 0),  # the system call's number
        (JUMP_IF_EQUAL, 0, 1, listen),
        (RETURN, 0, 0, RET_ERRNO),  # error 0 is success
        (JUMP_IF_EQUAL, 0, 1, accept),
        (RETURN, 0, 0, RET_ERRNO | errno.EAGAIN),
        (RETURN, 0, 0, RET_ALLOW),
    ]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *each) for each in instructions))
    program = ctypes.create_string_buffer(struct.pack("HP", len(instructions), ctypes.addressof(code)))
    _prctl(PR_SET_NO_NEW_PRIVS, 1)  # without it, only root may add a filter
    _prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, ctypes.addressof(program))


def _prctl(option: int, first: int, second: int = 0) -> None:
    if ctypes.CDLL(None, use_errno=True).prctl(option, *map(ctypes.c_ulong, (first, second, 0, 0))):
        sys.exit(f"Could not keep Argo CD's metrics port closed: {os.strerror(ctypes.get_errno())}.")


if __name__ == "__main__":
    forbid_listening()
    os.execv(sys.argv[1], sys.argv[1:])
