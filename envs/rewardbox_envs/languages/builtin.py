"""The languages that come with rewardbox, with the flags that contests use."""

import os
import re
import shlex
import sys
import zlib
from pathlib import Path

from rewardbox_envs.languages import java, precompiled
from rewardbox_envs.languages.language import Language
from rewardbox_envs.languages.tokens import COMMENT, JAVASCRIPT_TEMPLATE, QUOTED

_JAVA_FILES = [Path(__file__).with_name(name) for name in ("CompileServer.java", "Usual.java")]

# Debian's layout, and then conda's.
_GCC = (
    "include",
    "lib/gcc",
    "libexec/gcc",
    "lib/bfd-plugins",
    "lib64",
    "lib/*-linux-gnu",
    "bin/*-linux-gnu-*",
    "bin/as",
    "bin/ld",
    "*-linux-gnu",
    "/usr/local/include",
)
_GCC_FLAGS = "-O2 -pipe -pthread -DONLINE_JUDGE -w -fmax-errors=3"
_CPP_FLAGS = f"-std=gnu++2a {_GCC_FLAGS}"

_IMPORT = re.compile(rf"""{COMMENT}|{JAVASCRIPT_TEMPLATE}|{QUOTED}|^(import)[ {{*'"]""", re.M)

# With one core and one collector, a verdict does not depend on the machine's size.
_JVM = "-XX:+UseSerialGC -XX:ActiveProcessorCount=1 -XX:-UsePerfData -Xlog:disable"
_JVM += " -Dfile.encoding=UTF-8 -Djava.io.tmpdir=."
# Moving the archive of classes to a random address takes a twentieth of a short run.
_JVM += (
    " -XX:+IgnoreUnrecognizedVMOptions -XX:+UnlockDiagnosticVMOptions -XX:ArchiveRelocationMode=0"
)
# With the usual thresholds, a fifth of a short run goes on compiling code that is never used again.
_LATER_JIT = "-XX:Tier3InvocationThreshold=2000 -XX:Tier3MinInvocationThreshold=1000"
_LATER_JIT += " -XX:Tier3CompileThreshold=10000 -XX:Tier0InvokeNotifyFreqLog=9"

C = Language(
    name="c",
    title="C",
    file="main.c",
    tools=("gcc",),
    install="apt install gcc",
    compile=f'gcc -std=gnu17 {_GCC_FLAGS} -s -o main "$@" -lm',
    run="./main",
    example='#include <stdio.h>\nint main() { puts("ok"); }',
    reads=_GCC,
    entry=r"\bmain\s*\(",
)

CPP = Language(
    name="cpp",
    title="C++",
    fences=("c++", "cc", "cxx", "g++", "cplusplus"),
    file="main.cpp",
    suffixes=(".cc", ".cxx", ".C", ".c++"),
    tools=("g++",),
    install="apt install g++",
    compile=f'g++ {_CPP_FLAGS} ${{PRECOMPILED:+-include "$CACHE/all.h"}} -s -o main "$@"',
    run="./main",
    example='#include <bits/stdc++.h>\nint main() { std::cout << "ok"; }',
    reads=_GCC,
    entry=r"\bmain\s*\(",
    read_source=precompiled.variables,
    prepare=f"echo '#include <bits/stdc++.h>' > all.h; g++ {_CPP_FLAGS} all.h",
)

JAVA = Language(
    name="java",
    title="Java",
    file="$PUBLIC_CLASS.java",
    tools=("javac", "java"),
    install="apt install default-jdk-headless",
    compile_server=(
        f"java {_JVM} -XX:SharedArchiveFile=$CACHE/classes.jsa -XX:TieredStopAtLevel=1 -Xss64m "
        "-Xmx1g -cp $CACHE CompileServer"
    ),
    run=(
        f"java {_JVM} -XX:SharedArchiveFile=$CACHE/classes.jsa -Xss512m -Xmx${{MEMORY_MB}}m "
        f"{_LATER_JIT} -XX:NewRatio=5 -ea -DONLINE_JUDGE=true -cp . $MAIN_CLASS"
    ),
    example='class Main { public static void main(String[] x) { System.out.print("ok"); } }',
    reads=(*java.RUNTIME_FILES, "/etc/java*"),
    entry=r"\bvoid\s+main\s*\(",
    read_source=java.variables,
    # The archive holds the classes that javac and contest programs use, ready to be mapped.
    prepare=(
        "javac -J-XX:DumpLoadedClassList=compiler.txt -XDstringConcat=inline -d . "
        f"{shlex.join(map(str, _JAVA_FILES))} && "
        f"java {_JVM} -XX:DumpLoadedClassList=usual.txt Usual && "
        "sed 's/ id: [0-9]*$//' usual.txt compiler.txt > classes.txt && "
        "java -Xshare:dump -Xmx128m -XX:SharedClassListFile=classes.txt "
        "-XX:SharedArchiveFile=classes.jsa -cp '' "
        f"# {zlib.crc32(b''.join(map(Path.read_bytes, _JAVA_FILES)))}"  # a change makes a new cache
    ),
    startup_seconds=0.25,
    startup_mb=64,
)


def _module_or_script(source: str) -> dict[str, str]:
    """Before version 20.19, node goes by the file's name alone."""
    return {"SUFFIX": "mjs" if "import" in source and any(_IMPORT.findall(source)) else "js"}


JAVASCRIPT = Language(
    name="javascript",
    title="JavaScript",
    fences=("js", "node", "nodejs", "node.js", "cjs", "mjs"),
    file="main.$SUFFIX",
    suffixes=(".js",),
    tools=("node",),
    install="apt install nodejs",
    run="node --stack-size=480000 --max-old-space-size=$MEMORY_MB --v8-pool-size=1 main.$SUFFIX",
    example="console.log('ok')",
    reads=("share/nodejs", "share/icu"),
    environment=(("OPENSSL_CONF", os.devnull), ("UV_THREADPOOL_SIZE", "1")),
    entry=r"stdin|readFileSync|readline",
    read_source=_module_or_script,
    locate="node -p 'path.dirname(path.dirname(process.execPath))'",
    startup_seconds=0.1,
    startup_mb=48,
)

# Function tests use this package. It is part of the recipe, so installing it makes a new cache.
TESTIFY = "/usr/share/gocode/src/github.com/stretchr/testify"
_GO_PACKAGES = "std github.com/stretchr/testify/assert" if os.path.isdir(TESTIFY) else "std"

# `go build` must be able to write to its cache. Its compiler and linker need only to read it.
GO = Language(
    name="go",
    title="Go",
    fences=("golang",),
    file="main.go",
    tools=("go",),
    install="apt install golang-go",
    compile=(
        '"$CACHE/compile" -p main -complete -importcfg "$CACHE/imports" -o main.a "$@" && '
        '"$CACHE/link" -s -w -importcfg "$CACHE/imports" -o main main.a && rm main.a'
    ),
    run="./main",
    example='package main\nimport "fmt"\nfunc main() { fmt.Print("ok") }',
    reads=("pkg",),
    environment=(
        ("GOROOT", "$TOOLCHAIN"),
        ("GOMAXPROCS", "1"),
        ("GOMEMLIMIT", "${MEMORY_MB}MiB"),
    ),
    entry=r"\bfunc\s+main\s*\(",
    locate="go env GOROOT",
    prepare=(
        'export GOCACHE="$CACHE/packages" GOTOOLCHAIN=local GOMAXPROCS= CGO_ENABLED=0 && '
        "GO111MODULE=off GOPATH=/usr/share/gocode go list -deps -export "
        "-f '{{if .Export}}packagefile {{.ImportPath}}={{.Export}}{{end}}' "
        f"{_GO_PACKAGES} > imports && "
        'cp "$(go env GOTOOLDIR)/compile" "$(go env GOTOOLDIR)/link" .'
    ),
)

# Without /proc, its own linker cannot find itself. Nor can rustc 1.63, unless it is called by a
# link and its libraries seem to be in the working folder.
RUST = Language(
    name="rust",
    title="Rust",
    fences=("rs",),
    file="main.rs",
    tools=("rustc", "cc"),
    install="apt install rustc",
    compile=(
        '[ -e /proc/self ] || { ln -s "$TOOLCHAIN/lib" lib; LINKER="-C link-arg=-fuse-ld=bfd"; }; '
        '"$CACHE/bin/rustc" --sysroot "$TOOLCHAIN" --edition 2021 -O -A warnings -C strip=symbols '
        "-C codegen-units=1 $LINKER -o main main.rs"
    ),
    run="./main",
    example='fn main() { print!("ok"); }',
    reads=("lib/rustlib", *_GCC),
    entry=r"\bfn\s+main\s*\(",
    locate="rustc --print sysroot",
    prepare='mkdir bin && ln -s "$(command -v rustc)" bin && ln -s "$TOOLCHAIN/lib" lib',
)

BUILT_IN = (C, CPP, JAVA, JAVASCRIPT, GO, RUST)

PYTHON_SCRIPT = Language(
    name="python",
    title="Python",
    file="main.py",
    tools=(os.path.realpath(sys.executable),),
    run=f"{shlex.quote(os.path.realpath(sys.executable))} -S -s -X utf8 main.py",
    example="print('ok')",
)
"""For a checker that is a program of its own. Answers in Python take a quicker way."""
