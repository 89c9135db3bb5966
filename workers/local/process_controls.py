"""Linux process controls that the standard library lacks. Both run in a child, between fork and exec."""

import ctypes
import os
import pwd
import sys

_PR_SET_PDEATHSIG = 1
_PR_CAPBSET_READ = 23
_PR_SET_SECUREBITS = 28
_PR_SET_NO_NEW_PRIVS = 38
_PR_CAP_AMBIENT = 47
_PR_CAP_AMBIENT_RAISE = 2
_SECBIT_NO_SETUID_FIXUP = 4
_CAP_DAC_OVERRIDE = 1
_CAP_DAC_READ_SEARCH = 2
_CAPABILITY_VERSION_3 = 0x20080522

_libc = ctypes.CDLL(None, use_errno=True)


def get_nobody_account() -> pwd.struct_passwd:
    return pwd.getpwnam("nobody")


def drop_privileges() -> None:
    """Switch to the user nobody, keeping only the capability to traverse directories such as /root.

    That avoids changing directory permissions. A user namespace would too, but containers forbid those.
    """
    account = get_nobody_account()
    # Docker does not grant the narrower of the two capabilities.
    narrow = _prctl(_PR_CAPBSET_READ, _CAP_DAC_READ_SEARCH)
    capability = _CAP_DAC_READ_SEARCH if narrow else _CAP_DAC_OVERRIDE
    # Keeps capabilities through setuid(), and makes access(), which Postgres relies on, honour them.
    _prctl(_PR_SET_SECUREBITS, _SECBIT_NO_SETUID_FIXUP)
    os.setgroups([])
    os.setgid(account.pw_gid)
    os.setuid(account.pw_uid)
    header = (ctypes.c_uint32 * 2)(_CAPABILITY_VERSION_3, 0)
    effective_permitted_inheritable = (ctypes.c_uint32 * 6)(*[1 << capability] * 3)
    _check_errno(_libc.capset(header, effective_permitted_inheritable))
    _prctl(_PR_CAP_AMBIENT, _PR_CAP_AMBIENT_RAISE, capability)
    _prctl(_PR_SET_NO_NEW_PRIVS, 1)


def set_parent_death_signal(signal_number: int) -> None:
    """Have Linux signal this process when its parent ends. A later change of user undoes it."""
    if sys.platform == "linux":
        _prctl(_PR_SET_PDEATHSIG, signal_number)


def _prctl(option: int, first: int, second: int = 0) -> int:
    return _check_errno(_libc.prctl(option, *map(ctypes.c_ulong, (first, second, 0, 0))))


def _check_errno(result: int) -> int:
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result
