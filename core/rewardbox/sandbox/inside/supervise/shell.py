"""A shell and all that it starts, which may signal each other and nothing else.

seccomp cannot tell whose a process is, so the shell's filter refers each such call to the parent,
which traces the whole family. That needs neither a PID namespace nor a recent Landlock.
"""

import os
import select
import signal

from rewardbox.sandbox.inside.confine import seccomp
from rewardbox.sandbox.inside.supervise import memory, procfs, tracing
from rewardbox.sandbox.inside.supervise.process import Process, kill

_POLL_SECONDS = 0.001
# What they hold together is seen only on a timer, so it must not decide a close verdict.
_CEILINGS_FOR_ALL = 2


class Shell(Process):
    """Its processes stop at each fork and signal, so the parent must `attend` or `wait`."""

    def __init__(self, pid: int, ceiling: int, judge: Process) -> None:
        super().__init__(pid, "shell", True, ceiling)
        self._judge = judge
        self._may_send_sigkill = self._has_lost_one = False
        self._stopped: set[int] = set()
        self._family = {pid}  # all that there have been, since a signal can outlive its sender

    @property
    def was_killed(self) -> bool:
        """Whether any of the family did. A compiler's driver would only report an error."""
        return self._has_lost_one and not self._may_send_sigkill

    @property
    def has_stopped_threads(self) -> bool:
        """Whether a signal has stopped some, which then look like those that wait for us."""
        return bool(self._stopped)

    def measure(self) -> bool:
        usages = list(filter(None, map(memory.usage, self._members())))
        together = sum(usage.now for usage in usages) // _CEILINGS_FOR_ALL
        self.peak = max(self.peak, together, *(usage.peak for usage in usages))
        return self.exit_code is None

    def attend(self, descriptor: int) -> None:
        """Keep the family running until there is something to read from `descriptor`."""
        while self.exit_code is None:
            pause = 0 if self._take_news(os.WNOHANG) else _POLL_SECONDS
            if select.select([descriptor], [], [], pause)[0]:
                return
        self.wait()

    def wait(self) -> int:
        while self.exit_code is None:
            self._take_news()
        # None is resumed from here on, so none can start a process or a group that outruns this.
        while members := self._members():
            for group in {_group_of(member) for member in members} - self._our_groups():
                kill(-group)
            for member in members:
                kill(member)
            self._reap()
        return self.exit_code

    def _reap(self, options: int = 0) -> tuple[int, int]:
        thread, status, peak = memory.wait(-1, tracing.ALL_TASKS | options)
        if thread and not os.WIFSTOPPED(status):
            if thread == self._judge.pid:
                self._judge.exit_code = os.waitstatus_to_exitcode(status)
                return thread, status
            self.peak = max(self.peak, peak)
            if self.exit_code is None and os.waitstatus_to_exitcode(status) == -signal.SIGKILL:
                self._has_lost_one = True
            if thread == self.pid:
                self.exit_code = os.waitstatus_to_exitcode(status)
        return thread, status

    def _take_news(self, options: int = 0) -> bool:
        thread, status = self._reap(options)
        self._stopped.discard(thread)
        if thread and os.WIFSTOPPED(status):
            self._family.add(thread)
            try:
                if tracing.is_referral(status):
                    self._rule_on(tracing.Referral(thread))
            except OSError:
                return True  # a call that was not ruled on must not go ahead
            if not tracing.resume(thread, status, self._family):
                self._stopped.add(thread)
        return bool(thread)

    def _rule_on(self, call: tracing.Referral) -> None:
        if call.tag == seccomp.TIMER:  # it signals only its owner, but with any signal
            self._may_send_sigkill = True
            return
        target, second, third = call.arguments
        if call.tag == seccomp.SETPGID:  # the kernel lets it move only itself or a child
            is_allowed = second == 0 or self._has_process(second) or self._has_group(second)
        elif target > 0:
            is_allowed = self._has_process(target)
        else:  # 0 is the caller's own group, and -1 is everyone
            is_allowed = target == 0 or (target != -1 and self._has_group(-target))
        if not is_allowed:
            call.refuse()
        elif call.tag != seccomp.SETPGID:
            number = third if call.tag == seccomp.TGKILL else second
            self._may_send_sigkill |= number == signal.SIGKILL

    def _has_process(self, pid: int) -> bool:
        """The parent leads a session, which nothing can join or leave."""
        try:
            return os.getsid(pid) == os.getpid() and os.getpgid(pid) not in self._our_groups()
        except OSError:
            return False

    def _has_group(self, group: int) -> bool:
        return group not in self._our_groups() and group in map(_group_of, self._members())

    def _our_groups(self) -> set[int]:
        return {0, os.getpid(), self._judge.pid}

    def _members(self) -> list[int]:
        """Its orphans become the parent's own children."""
        return [pid for pid in procfs.descendants(os.getpid()) if pid != self._judge.pid]


def _group_of(pid: int) -> int:
    """0 if it has gone."""
    try:
        return os.getpgid(pid)
    except OSError:
        return 0
