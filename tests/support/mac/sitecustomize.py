"""Gives Towpath's processes the limits of macOS, as psutil's issue tracker and Apple's manuals describe them."""

import itertools
import sys

if "towpath" in " ".join(sys.orig_argv[:4]):
    import psutil

    from towpath.system import host

    host.is_mac = lambda: True
    calls, environ = itertools.count(), psutil.Process.environ

    def hidden_from_some(process):
        if next(calls) % 7 == 3:
            raise SystemError("returned a result with an exception set")
        return {} if process.exe().startswith(("/bin/", "/usr/bin/")) else environ(process)

    def unlisted(_):
        raise RuntimeError("proc_pidinfo(PROC_PIDLISTFDS) 2/2 syscall failed")

    psutil.Process.environ, psutil.Process.open_files = hidden_from_some, unlisted
