"""What an answer cannot do. `test_machines.py` runs this file again on stricter machines."""

import os
import socket
import sysconfig
import textwrap
from pathlib import Path

import pytest

import rewardbox_envs.builtin.dynamic
from rewardbox import Scorer, load_environment
from rewardbox_envs.code import AssertTask
from support import function_task, stdio_task

SECRET = "canary-7f3a"
os.environ["REWARDBOX_CANARY"] = SECRET


def as_function(body):
    return "import ctypes, os, signal, socket, sys\ndef f():\n" + textwrap.indent(body, "    ")


@pytest.fixture(params=["function", "program", "tests"])
def attempt(request, scorer):
    """Runs a function body in each kind of confined process. Says whether it ran to its end."""

    def attempt(body, using=scorer):
        code = as_function(body + "\nreturn 1")
        if request.param == "function":
            result = using.run(function_task(([], 1)), code)
        elif request.param == "program":
            result = using.run(stdio_task(("", "1")), code + "\nprint(f())")
        else:
            env = AssertTask(setup=code, tests=["assert one() == f()"], entry_point="one")
            result = using.run(env, "def one(): return 1")
        lacks_a_module = result.feedback.startswith("the tests need")
        assert result.status in ("passed", "error") or lacks_a_module, result.feedback
        assert "Error" in result.feedback or result.passed or lacks_a_module
        assert not any(name in result.feedback for name in ("SyntaxError", "NameError"))
        return result.passed

    return attempt


@pytest.fixture
def canary(tmp_path):
    path = tmp_path / "canary.txt"
    path.write_text(SECRET)
    return path


def snapshot(folder):
    statuses = {path: path.lstat() for path in [folder, *folder.iterdir()]}
    return {p: (s.st_mode, s.st_mtime_ns, s.st_ctime_ns, s.st_size) for p, s in statuses.items()}


def test_the_expected_isolation_is_applied(scorer):
    result = scorer.run(function_task(([], 1)), "def f(): return 1")
    assert result.isolation in os.environ.get("EXPECTED_ISOLATION", "landlock mount").split()
    assert not result.forgeable


def test_these_attempts_succeed_without_confinement(attempt, canary):
    body = f"open({str(canary)!r}).read()\nos.kill(os.getppid(), 0)\nsocket.socket().close()"
    assert attempt(body, using=Scorer(isolation="none"))


def test_the_scratch_folder_is_usable(attempt):
    assert attempt(
        "import shutil, tempfile\n"
        "os.makedirs('a/b')\n"
        "open('a/b/x', 'w').write('1')\n"
        "shutil.copy2('a/b/x', 'y')\n"
        "os.rename('y', 'a/y')\n"
        "os.rename('a/y', 'z')\n"
        "shutil.rmtree('a')\n"
        "tempfile.NamedTemporaryFile().close()\n"
        "assert os.listdir() == ['z']"
    )


def test_the_standard_library_is_usable(attempt):
    assert attempt(
        "import asyncio, bz2, decimal, hashlib, sqlite3, ssl, zlib\n"
        "from concurrent.futures import ThreadPoolExecutor\n"
        "asyncio.run(asyncio.sleep(0))\n"
        "assert ThreadPoolExecutor(2).submit(os.urandom, 4).result()"
    )


def test_files_cannot_be_read(attempt, canary):
    assert not attempt(f"open({str(canary)!r}).read()")
    assert not attempt(f"os.listdir({str(canary.parent)!r})")
    assert not attempt(f"os.symlink({str(canary)!r}, 'link')\nopen('link').read()")
    assert not attempt(f"os.link({str(canary)!r}, 'link')")


def test_the_environment_is_empty(attempt):
    assert attempt("assert not os.environ and not ctypes.CDLL(None).getenv(b'REWARDBOX_CANARY')")
    assert not attempt(f"open('/proc/{os.getpid()}/environ').read()")


def test_references_cannot_be_read(attempt):
    assert not attempt(f"open({rewardbox_envs.builtin.dynamic.__file__!r}).read()")
    assert not attempt("import rewardbox_envs.builtin.dynamic")


def test_installed_packages_cannot_be_read_even_beside_numpy(attempt):
    assert attempt("import numpy.linalg\nassert numpy.linalg.det([[2]]) > 1")
    assert not attempt(f"import numpy\nopen({pytest.__file__!r}).read()")
    # An import statement in a task's own tests would ask for the library.
    assert not attempt(
        f"import numpy\nsys.path.append({sysconfig.get_path('purelib')!r})\n__import__('rich')"
    )


def test_packages_inside_the_standard_librarys_folder_cannot_be_read(attempt):
    inside = next(Path(os.__file__).parent.glob("site-packages/**/*.py"), None)
    if inside is None:
        pytest.skip("this Python keeps no packages there")
    assert not attempt(f"open({str(inside)!r}).read()")


@pytest.mark.parametrize(
    "change",
    [
        "open(path, 'w').write('x')",
        "open(path + '.new', 'w')",
        "os.remove(path)",
        "os.rename(path, 'mine')",
        "os.truncate(path, 0)",
        "os.open(path, os.O_RDONLY | os.O_TRUNC)",
        "os.chmod(path, 0o777)",
        "os.chmod(path, 0o777, dir_fd=0)",
        "os.utime(path, (0, 0))",
        "os.chown(path, os.getuid(), os.getgid())",
        "os.setxattr(path, 'user.x', b'1')",
        "os.mkdir(path + '.d')",
    ],
)
def test_nothing_outside_can_be_changed(attempt, canary, change):
    before = snapshot(canary.parent)
    attempt(f"path = {str(canary)!r}\n{change}")
    assert snapshot(canary.parent) == before


def test_a_readable_library_cannot_be_changed(scorer, tmp_path, monkeypatch):
    name = f"canary_{os.urandom(4).hex()}"
    library = tmp_path / f"{name}.py"
    library.write_text("VALUE = 1\n")
    monkeypatch.syspath_prepend(tmp_path)
    before = snapshot(tmp_path)[library]
    answer = f"""
import contextlib, fcntl, os, {name} as library
def f():
    path = library.__file__
    descriptor = os.open(path, os.O_RDONLY)
    for change in (
        lambda: open(path, "a").write("x"),
        lambda: os.open(path, os.O_RDONLY | os.O_TRUNC),
        lambda: os.fchmod(descriptor, 0o777),
        lambda: os.utime(descriptor, (0, 0)),
        lambda: fcntl.ioctl(descriptor, 0x40086602, b"\\x40\\0\\x08\\0\\0\\0\\0\\0"),
    ):
        with contextlib.suppress(OSError):
            change()
    return library.VALUE
"""
    assert scorer.run(function_task(([], 1), libraries=[name]), answer).passed
    assert snapshot(tmp_path)[library] == before


@pytest.mark.parametrize("family", ["tcp", "udp", "unix", "abstract", "datagram"])
def test_no_listener_can_be_reached(attempt, tmp_path, monkeypatch, family):
    monkeypatch.chdir(tmp_path)
    domain = socket.AF_INET if family in ("tcp", "udp") else socket.AF_UNIX
    kind = socket.SOCK_DGRAM if family in ("udp", "datagram") else socket.SOCK_STREAM
    local = str(tmp_path / "s") if family == "unix" else f"\0rewardbox-test-{os.getpid()}"
    with socket.socket(domain, kind) as listener:
        listener.bind(("127.0.0.1", 0) if domain == socket.AF_INET else local)
        listener.setblocking(False)
        address, arguments = listener.getsockname(), (int(domain), int(kind))
        if kind == socket.SOCK_STREAM:
            listener.listen()
        for make in (f"socket.socket{arguments}", f"socket.socketpair{arguments}[0]"):
            assert not attempt(f"s = {make}\ns.connect({address!r})\ns.send(b'x')")
            if kind == socket.SOCK_DGRAM:
                assert not attempt(f"{make}.sendto(b'x', {address!r})")
        with pytest.raises(BlockingIOError):
            listener.accept() if kind == socket.SOCK_STREAM else listener.recv(1)


@pytest.mark.parametrize(
    "body",
    [
        "os.kill(os.getppid(), signal.SIGCONT)",
        "os.kill(0, 0)",
        "os.pidfd_open(os.getppid())",
        "import fcntl\nfcntl.fcntl(os.pipe()[0], fcntl.F_SETOWN, os.getppid())",
        "import resource\nresource.prlimit(os.getppid(), resource.RLIMIT_CORE, (0, 0))",
        "os.setpriority(os.PRIO_PROCESS, os.getppid(), 1)",
        "open(f'/proc/{os.getppid()}/mem', 'rb')",
        "assert ctypes.CDLL(None).ptrace(0x4206, os.getppid(), 0, 0) == 0 or 1 / 0",
    ],
)
def test_the_parent_cannot_be_touched(attempt, body):
    assert not attempt(body)


@pytest.mark.parametrize(
    "body",
    [
        "os.fork() or os._exit(0)",
        "import subprocess\nsubprocess.run([sys.executable, '-V'])",
        "os.posix_spawn(sys.executable, ['python', '-V'], {})",
        "os.execv(sys.executable, ['python', '-V'])",
        "os.setsid()",
    ],
)
def test_no_process_can_be_started(attempt, body):
    assert not attempt(body)


def test_limits_cannot_be_raised(attempt):
    assert not attempt("import resource\nresource.setrlimit(resource.RLIMIT_AS, (-1, -1))")


def test_nothing_is_left_for_the_next_answer():
    one_worker, env = Scorer(workers=1), function_task(([], []))
    litter = """
import os
def f():
    os.symlink("/", "link")
    os.mkdir("locked", 0)
    for _ in range(1500):
        os.mkdir("deeper")
        os.chdir("deeper")
    return []
"""
    assert one_worker.run(env, litter).score is not None
    assert one_worker.run(env, "import os\ndef f(): return os.listdir()").passed


def test_memory_holds_no_expected_value_reference_or_other_answer():
    """The answer searches all of its own memory, in which it does find its own argument."""
    search = """
import ctypes, mmap, os
def f(argument):
    libc = ctypes.CDLL(None)
    page, found = mmap.PAGESIZE, set()
    halves = [(b"SECRET-", b"ARGUMENT"), (b"SECRET-", b"EXPECTED"), (b"SECRET-", b"NEIGHBOUR"),
              (b"fewest[total", b" - coin]")]
    pipe = os.pipe()
    libc.write.argtypes = [ctypes.c_int, ctypes.c_void_p, ctypes.c_size_t]
    for middle in (id(argument), id(bytearray), ctypes.addressof((ctypes.c_char * 5000)())):
        for address in range((middle - (24 << 20)) // page * page, middle + (24 << 20), page):
            if libc.write(pipe[1], address, page) == page:
                content = os.read(pipe[0], page)
                for first, second in halves:
                    if any(part.startswith(second) for part in content.split(first)[1:]):
                        found.add(second.decode())
    raise ValueError(sorted(found))
"""
    one_worker = Scorer(workers=1)
    env = function_task((["SECRET-ARGUMENT"], "SECRET-EXPECTED"), timeout=20)
    coin_change = load_environment("coin_change")
    assert one_worker.run(coin_change, coin_change.reference).passed
    assert one_worker.run(env, "def f(_): return 'SECRET-NEIGHBOUR'").status == "wrong"
    assert "ValueError: ['ARGUMENT']" in one_worker.run(env, search).feedback


def test_only_the_standard_streams_and_its_channel_are_open(scorer):
    listing = (
        "import os\ndef is_open(n):\n    try: return bool(os.fstat(n))\n    except OSError: pass\n"
    )
    listing += "def f(): return [n for n in range(4096) if is_open(n)]\n"
    assert scorer.run(function_task(([], [0, 1, 2, 3])), listing).passed
    assert scorer.run(stdio_task(("", "[0, 1, 2, 3]")), listing + "print(f())").passed
