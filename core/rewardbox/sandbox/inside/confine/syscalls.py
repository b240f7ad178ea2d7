"""The system calls that exist in the sandbox, with their numbers on (x86-64, AArch64)."""

Numbers = dict[str, tuple[int, int | None]]

# fmt: off

# These act on the caller alone, or on paths that the file confinement governs.
HARMLESS: Numbers = {
    # descriptors
    "read": (0, 63), "write": (1, 64), "readv": (19, 65), "writev": (20, 66),
    "pread64": (17, 67), "pwrite64": (18, 68), "preadv": (295, 69), "pwritev": (296, 70),
    "preadv2": (327, 286), "pwritev2": (328, 287), "lseek": (8, 62), "sendfile": (40, 71),
    "close": (3, 57), "close_range": (436, 436), "dup": (32, 23), "dup2": (33, None),
    "dup3": (292, 24), "pipe": (22, None), "pipe2": (293, 59), "eventfd2": (290, 19),
    "poll": (7, None), "ppoll": (271, 73), "select": (23, None), "pselect6": (270, 72),
    "epoll_create1": (291, 20), "epoll_ctl": (233, 21), "epoll_wait": (232, None),
    "epoll_pwait": (281, 22), "epoll_pwait2": (441, 441), "sendto": (44, 206),
    "recvfrom": (45, 207), "recvmsg": (47, 212), "shutdown": (48, 210),
    "getsockname": (51, 204), "getpeername": (52, 205), "getsockopt": (55, 209),
    # files
    "stat": (4, None), "fstat": (5, 80), "lstat": (6, None), "newfstatat": (262, 79),
    "statx": (332, 291), "statfs": (137, 43), "fstatfs": (138, 44), "access": (21, None),
    "faccessat": (269, 48), "faccessat2": (439, 439), "readlink": (89, None),
    "readlinkat": (267, 78), "getdents64": (217, 61), "getcwd": (79, 17), "chdir": (80, 49),
    "fchdir": (81, 50), "umask": (95, 166), "mkdir": (83, None), "mkdirat": (258, 34),
    "rmdir": (84, None), "unlink": (87, None), "unlinkat": (263, 35), "rename": (82, None),
    "renameat": (264, 38), "renameat2": (316, 276), "symlink": (88, None),
    "symlinkat": (266, 36), "ftruncate": (77, 46), "link": (86, None), "linkat": (265, 37),
    "creat": (85, None), "fadvise64": (221, 223), "copy_file_range": (326, 285),
    # memory and threads
    "brk": (12, 214), "munmap": (11, 215), "mremap": (25, 216),
    "mprotect": (10, 226), "madvise": (28, 233), "msync": (26, 227), "futex": (202, 98),
    "set_robust_list": (273, 99), "rseq": (334, 293), "membarrier": (324, 283),
    "sched_yield": (24, 124), "sched_getaffinity": (204, 123), "getcpu": (309, 168),
    "sched_get_priority_max": (146, 125), "sched_get_priority_min": (147, 126),
    # signals and time
    "rt_sigaction": (13, 134), "rt_sigprocmask": (14, 135), "rt_sigreturn": (15, 139),
    "rt_sigpending": (127, 136), "rt_sigsuspend": (130, 133), "rt_sigtimedwait": (128, 137),
    "sigaltstack": (131, 132), "restart_syscall": (219, 128), "pause": (34, None),
    "alarm": (37, None), "getitimer": (36, 102), "setitimer": (38, 103),
    "nanosleep": (35, 101), "clock_nanosleep": (230, 115), "clock_gettime": (228, 113),
    "clock_getres": (229, 114), "gettimeofday": (96, 169), "time": (201, None),
    "times": (100, 153), "timerfd_create": (283, 85), "timerfd_settime": (286, 86),
    "timerfd_gettime": (287, 87),
    # the process itself
    "getrusage": (98, 165), "getrlimit": (97, 163), "getpid": (39, 172), "getppid": (110, 173),
    "gettid": (186, 178), "getuid": (102, 174), "geteuid": (107, 175), "getgid": (104, 176),
    "getegid": (108, 177), "getrandom": (318, 278), "uname": (63, 160), "sysinfo": (99, 179),
    "getpgrp": (111, None), "getgroups": (115, 158), "getresuid": (118, 148),
    "getresgid": (120, 150), "exit": (60, 93), "exit_group": (231, 94),
    # the parent's, and useless to a child that has no capabilities and no children
    "wait4": (61, 260), "waitid": (247, 95), "capset": (126, 91), "chroot": (161, 51),
    "umount2": (166, 39), "landlock_restrict_self": (446, 446),
}

# Landlock does not govern these. They succeed and do nothing, so `shutil.copy` still works.
IGNORED: Numbers = {
    "chmod": (90, None), "fchmod": (91, 52), "fchmodat2": (452, 452), "chown": (92, None),
    "fchown": (93, 55), "lchown": (94, None), "fchownat": (260, 54), "utime": (132, None),
    "utimes": (235, None), "futimesat": (261, None), "utimensat": (280, 88),
    "fsync": (74, 82), "fdatasync": (75, 83), "flock": (73, 32), "sync": (162, 81),
    "listxattr": (194, 11), "llistxattr": (195, 12), "flistxattr": (196, 13),
}

# Allowed with some arguments only.
GUARDED: Numbers = {
    "open": (2, None), "openat": (257, 56), "ioctl": (16, 29), "fcntl": (72, 25),
    "socketpair": (53, 199), "prlimit64": (302, 261), "setrlimit": (160, 164),
    "socket": (41, 198), "mmap": (9, 222), "getpriority": (140, 141),
}

# Allowed when their first argument is 0, which means the caller.
ABOUT_ITSELF: Numbers = {
    "getpgid": (121, 155), "getsid": (124, 156), "sched_getparam": (143, 121),
    "sched_getscheduler": (145, 120),
}

# The parent needs these. Each child gives them up.
PARENTAL: Numbers = {
    "clone": (56, 220), "fork": (57, None), "kill": (62, 129), "tgkill": (234, 131),
    "prctl": (157, 167), "fchmodat": (268, 53), "memfd_create": (319, 279),
    "sendmsg": (46, 211), "setpgid": (109, 154),
}

# These exist only under a parent that has devices or allows shells.
FOR_PROGRAMS: Numbers = {
    "execve": (59, 221), "vfork": (58, None), "arch_prctl": (158, None),
    "set_tid_address": (218, 96), "timer_settime": (223, 110), "timer_delete": (226, 111),
}

# A parent that allows shells traces them. Only a shell keeps timers, and only a launcher ptrace.
FOR_TRACING: Numbers = {"ptrace": (101, 117), "timer_create": (222, 107)}

# Programs do without these, if told that they are not supported.
UNSUPPORTED: Numbers = {
    "getxattr": (191, 8), "lgetxattr": (192, 9), "fgetxattr": (193, 10), "setxattr": (188, 5),
    "lsetxattr": (189, 6), "fsetxattr": (190, 7), "fallocate": (285, 47),
}

# CUDA needs these too.
FOR_DEVICES: Numbers = {
    "mlock": (149, 228), "munlock": (150, 229),
    "mincore": (27, 232), "get_mempolicy": (239, 236), "set_mempolicy": (238, 237),
    "mbind": (237, 235), "bind": (49, 200), "listen": (50, 201),
    "setsockopt": (54, 208),
}

# With these, a child on a device makes its own view of the files. It then gives them up.
FOR_A_VIEW: Numbers = {
    "landlock_create_ruleset": (444, 444), "landlock_add_rule": (445, 445),
    "unshare": (272, 97), "mount": (165, 40),
}

# fmt: on
