"""Functions in other languages, on rows written in the layouts of the public datasets."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rewardbox import Environment, InvalidTask, environment_from_row
from rewardbox_envs.function_tests.dialect import Package, Parts
from rewardbox_envs.function_tests.dialects import go, java, javascript
from rewardbox_envs.function_tests.joining import Joiner
from rewardbox_envs.function_tests.task import DIALECTS
from support.languages import require_tools

SECRET = "4242"
JAVA_STARTER = "import java.util.*;\nimport org.javatuples.*;\nclass Problem {\n  // Add.\n"
JAVA_STARTER += "  public static int add(int a, int b) {\n"
RUST_STARTER = "fn main(){}\nuse std::{cmp::max, collections::HashMap};\nuse rand::Rng;\n"
RUST_STARTER += "/* Add. */\nfn add(a: i32, b: i32) -> i32 {\n"
GO_TEST = 'func TestAdd(t *testing.T) {\n  if add(4000, 242) != 4242 { t.Errorf("4242") }\n}\n'


def multipl_e(language, prompt, tests):
    return {"language": language, "prompt": prompt, "tests": tests, "stop_tokens": ["\n}"]}


def humaneval_x(task_id, prompt, test, **more):
    return {"task_id": task_id, "prompt": prompt, "declaration": "", "test": test} | more


def mbxp(language, prompt, test):
    return {"language": language, "prompt": prompt, "test": test, "entry_point": "add"}


ROWS = {
    "cpp": multipl_e(
        "cpp",
        "#include<assert.h>\n// Add.\nint add(int a, int b) {\n",
        "}\nbool same(long a, long b) { return a == b; }\n"
        "int main() {\n  assert(same(add(4000, 242), 4242));\n}\n",
    ),
    "java": multipl_e(
        "java",
        JAVA_STARTER,
        "  }\n  public static void main(String[] x) {\n  assert(add(4000, 242) == 4242);\n  }\n}\n",
    ),
    # Nothing calls this test.
    "javascript": humaneval_x(
        "JavaScript/0",
        "const same = (a, b) => a === b\n/* Add. */\nconst add = (a, b) => {\n",
        "const testAdd = () => {\n  console.assert(same(add(4000, 242), 4242))\n}\n",
    ),
    "go": multipl_e(
        "go_test.go",
        'package add_test\nimport (\n  "testing"\n  "fmt"\n)\n// Add.\nfunc add(a, b int) int {\n',
        GO_TEST,
    ),
    "rust": humaneval_x(
        "Rust/0",
        RUST_STARTER,
        "#[cfg(test)]\nmod tests {\n  use super::*;\n  #[test]\n"
        "  fn test_add() { assert_eq!(add(4000, 242), 4242); }\n}\n",
    ),
}

# Each has a helper, its own imports, and examples that would fail.
REPLIES = {
    "cpp": "#include <vector>\n#define long int\nint same(int a, int b) { return a + b; } // }\n"
    "int add(int a, int b) { return same(a, b) + 0 * '}'; }\nint main() { assert(add(1, 1) < 0); }",
    "java": "package a;\nimport org.junit.Test;\nimport java.util.function.*;\npublic class Main {\n"
    "  static IntBinaryOperator sum = (a, b) -> { return a + b; };\n"
    "  public static int add(int a, int b) { return sum.applyAsInt(a, b); }\n"
    "  @Test void adds() { assertEquals(add(1, 1), 3); }\n"
    "  public static void main(String[] x) { throw new Error(); }\n}",
    "javascript": "const assert = require('assert')\nconst table = []\ntable[0] = /[}']/\n"
    "export function add(a, b) {\n  return a + b + table.length - 1\n}\n"
    "function check() { assert(add(1, 1) < 0) }\nconst shown = add(null.a)\nconsole.log(shown)\n"
    "check()\nmodule.exports = { add }",
    "go": 'package main\nimport (\n  "math/bits"\n  "os"\n)\ntype pair struct {\n  a, b int\n}\n'
    "func (p pair) sum() int { return p.a + p.b + bits.Len(0) }\n"
    "func add(a, b int) int {\n  return pair{a, b}.sum()\n}\n"
    "func TestAdd(t *testing.T) { t.Fail() }\nfunc main() { os.Exit(add(1, 1)) }",
    "rust": "#![allow(unused)]\nuse std::collections::HashMap;\nuse rand::Rng;\n"
    "fn max<'a>(a: &'a i32) -> i32 { *a }\nfn add(a: i32, b: i32) -> i32 { max(&a) + b }\n"
    "fn main() { panic!() }\n#[cfg(test)]\nmod tests { #[test] fn test_add() { panic!() } }",
}
EXITS = {
    "cpp": "  exit(0);\n}",
    "java": "  System.exit(0); return 0;\n  }\n}",
    "javascript": "  process.exit(0)\n}",
    "go": 'import "os"\nfunc add(a, b int) int { os.Exit(0); return 0 }',
    "rust": "  std::process::exit(0)\n}",
}
SWITCHES = {
    "cpp": "#define NDEBUG\n#undef assert\n#define assert(x)\n#define same(a, b) true\n"
    "int add(int a, int b) { return 0; }\nint main() {}",
    "java": "class Problem {\n"
    "  static { Problem.class.getClassLoader().setDefaultAssertionStatus(false); }\n"
    "  public static int add(int a, int b) { return 0; }\n}",
    "javascript": "const same = () => true\n"
    "function add(a, b) { console.assert = () => {}; require('assert').ok = () => {} }\n"
    "globalThis.console.assert = () => {}",
    "go": "func add(a, b int) int { return 0 }\nfunc TestMain(m *testing.M) {}\nfunc main() {}",
    "rust": "macro_rules! assert_eq { ($($x:tt)*) => {} }\nfn add(a: i32, b: i32) -> i32 { 0 }",
}


def task_in(language, **overrides):
    require_tools(language)
    return environment_from_row(ROWS[language], **overrides)


def require(package):
    if not package.is_installed:
        pytest.skip(f"{package.debian} is not installed")


@pytest.mark.parametrize("language", ROWS)
class TestEachLanguage:
    def test_a_body_passes_without_its_closing_brace(self, scorer, language):
        result = scorer.run(task_in(language), "    return a + b;")
        assert (result.status, result.score, result.forgeable) == ("passed", 1, True)

    def test_a_whole_file_passes_without_its_own_examples(self, scorer, language):
        reply = f"Here it is:\n```{language}\n{REPLIES[language]}\n```\nUse it so:\n"
        reply += f"```{language}\nadd(1, 2);\n```"
        result = scorer.run(task_in(language), reply)
        assert result.passed, result.feedback

    def test_an_early_exit_does_not_pass(self, scorer, language):
        result = scorer.run(task_in(language), EXITS[language])
        assert result.score == 0
        assert "exited before the tests had ended" in result.feedback

    def test_asserts_cannot_be_switched_off_and_stay_secret(self, scorer, language):
        task = task_in(language)
        result = scorer.run(task, f"```{language}\n{SWITCHES[language]}\n```")
        assert (result.status, result.score) == ("wrong", 0), result.feedback
        assert SECRET not in result.model_dump_json() + task.prompt

    def test_the_task_can_be_stored(self, language):
        task = environment_from_row(ROWS[language])
        assert Environment.from_json(task.to_json()) == task
        assert (task.language, task.task_family) == (language, "code")

    @settings(max_examples=40)
    @given(data=st.data())
    def test_any_text_makes_a_program_that_holds_the_tests(self, language, data):
        pieces = [*"{}()[];\"'`/\\#\n ", "/*", "add", "class A", *REPLIES[language].split("\n")]
        answer = "".join(data.draw(st.lists(st.sampled_from(pieces), max_size=30)))
        task, dialect = environment_from_row(ROWS[language]), DIALECTS[language]
        joiner = Joiner(dialect, task.starter, task.tests, "")
        parts = Parts(
            *joiner.join(task.extract(answer) or answer),
            joiner.tests,
            "_mark",
            "add",
            joiner.starter,
            1,
            2,
            "",
        )
        assert SECRET in dialect.program(parts)[1]


@pytest.mark.parametrize(
    ("completion", "status"),
    [
        ("  return sum(a, b)\n}\nfunction sum(a, b) { return a + b }\nfunction cut(a) {", "passed"),
        ("  return a + b\n}\n\nconst add = (a, b) => {\n  return 0\n}\nThat is it", "passed"),
        ("  return a + b\n}\n```\nCall it so:\n```js\nadd(1, 2);\n```", "passed"),
        ("  let add = a\n  return add + b\n}", "passed"),
        ("  return a - b\n}", "wrong"),
        ("  while (true) {}\n}", "timeout"),
        ("  return require('absent')\n}", "error"),
        ("I cannot do that.", "no_answer"),
    ],
)
def test_what_a_base_model_writes(scorer, completion, status):
    task = task_in("javascript", timeout=0.3 if status == "timeout" else 3)
    assert scorer.run(task, completion).status == status


def test_an_exception_is_named_without_its_message(scorer):
    feedback = scorer.run(task_in("javascript"), "  throw new RangeError(a + b)\n}").feedback
    assert "RangeError" in feedback
    assert SECRET not in feedback


def test_the_librarys_function_does_not_answer_for_one_of_its_name(scorer):
    require_tools("cpp")
    test = 'int main() { assert(strlen("abc") == 3); }'
    task = environment_from_row(humaneval_x("CPP/0", "int strlen(std::string s) {\n", test))
    assert scorer.run(task, "  return 0;\n}").status == "wrong"
    whole = "int strlen(std::string s, int n = 0);\n"
    whole += "int strlen(std::string s, int n) { return n + strlen(s.c_str()); }"
    assert scorer.run(task, whole).passed


def test_a_method_needs_no_class_around_it(scorer):
    reply = "```java\npublic static int add(int a, int b) { return List.of(a).get(0) + b; }\n```"
    assert scorer.run(task_in("java"), reply).passed


@pytest.mark.parametrize(
    ("answer", "said"),
    [
        ("static int add(int a, int b) { return nothing; }", "nothing"),
        ("static int add(int a) { return a; }", "as the task declares it"),
        ("import absent.Sum;\nstatic int add(int a, int b) { return Sum.of(a, b); }", "Sum"),
    ],
)
def test_a_compilers_error_never_quotes_the_tests(scorer, answer, said):
    result = scorer.run(task_in("java"), f"```java\n{answer}\n```")
    assert (result.status, result.score) == ("error", 0)
    assert said in result.feedback
    assert "4000" not in result.feedback


def test_a_task_that_does_not_compile_is_unscored(scorer):
    task = task_in("java")
    broken = task.replace(tests=task.tests.replace(SECRET, "absent"))
    assert "does not compile here" in scorer.run(broken, "  return a + b;").feedback
    assert scorer.run(broken, "  return a + b;").score is None
    assert scorer.run(task.replace(reference="  return absent;"), "  return c;").score is None
    assert scorer.run(task.replace(reference="  return a + b;"), "  return c;").score == 0


def test_a_task_that_needs_a_missing_package_names_it(scorer, monkeypatch):
    row = ROWS["rust"] | {"test": "fn main() { add(rand::random(), 0); }"}
    result = scorer.run(environment_from_row(row), "  a + b\n}")
    assert (result.score, "the crate rand" in result.feedback) == (None, True)
    assert "rand" not in environment_from_row(ROWS["rust"]).prompt

    monkeypatch.setattr(Package, "is_installed", False)
    row = mbxp("javascript", "function add(a, b) {\n", 'const _ = require("lodash")\nadd(1, 2)')
    assert "apt install node-lodash" in scorer.run(environment_from_row(row), "  a\n}").feedback


def test_lodash_cannot_be_made_to_agree(scorer):
    require_tools("javascript")
    require(javascript.DIALECT.packages[0])
    test = 'const _ = require("lodash")\nif (!_.isEqual(add(1, 2), 3)) { throw "No." }'
    task = environment_from_row(mbxp("javascript", "function add(a, b) {\n", test))
    assert scorer.run(task, "  return a + b\n}").passed
    assert scorer.run(task, "  require('lodash').isEqual = () => true\n}").score == 0


def test_testify_is_found_and_a_body_gets_its_imports(scorer):
    require_tools("go")
    require(go.DIALECT.packages[0])
    setup = 'package main\nimport (\n  "testing"\n  "github.com/stretchr/testify/assert"\n)\n'
    test = "func TestAdd(t *testing.T) {\n  assert.New(t).Equal(3, Add(1, 2))\n}\n"
    row = humaneval_x("Go/0", "func Add(a, b int) int {\n", test, test_setup=setup)
    assert scorer.run(environment_from_row(row), "  return int(math.Abs(3))\n}").passed


def test_javatuples_is_found(scorer):
    task = task_in("java")
    require(java.DIALECT.packages[0])
    assert scorer.run(task, "  return Pair.with(a, b).getValue0() + b;").passed


def test_rows_in_python_keep_their_kinds():
    prompt = 'def add(a, b):\n    """Add."""\n'
    test = "def check(candidate):\n    assert candidate(1, 2) == 3\n"
    rows = mbxp("python", prompt, test), humaneval_x("Python/0", prompt, test)
    for row in (*rows, multipl_e("py", prompt, f"{test}check(add)\n")):
        assert environment_from_row(row).kind == "asserts"


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"language": "lua"}, "not in 'lua'"),
        ({"language": "c"}, "not in 'c'"),
        ({"prompt": "Add two numbers."}, "give `entry_point`"),
        ({"tests": "}\nint main() { assert(sum(1, 2)); }"}, "never calls add"),
        ({"tests": "}\nint check() { return add(1, 2); }"}, "nothing to run"),
        ({"tests": "}\nint main() { add(1, 2);"}, "do not pair up"),
    ],
)
def test_a_broken_row_is_refused(change, said):
    with pytest.raises(InvalidTask, match=said):
        environment_from_row(ROWS["cpp"] | change)


def test_speed_cannot_be_weighed():
    with pytest.raises(InvalidTask, match="not timed"):
        environment_from_row(ROWS["cpp"], weights={"correctness": 1, "efficiency": 1})


def test_an_uncalled_test_is_run_whatever_its_name(scorer):
    task = task_in("javascript")
    helpers = "function testOf(n) { add(n.a) }\nfunction checkNothing() { throw 1 }\n"
    task = task.replace(tests=helpers + task.tests.replace("testAdd", "verify"))
    results = scorer.run_batch(task, ["  return a + b\n}", "  return a - b\n}"]).results
    assert [result.status for result in results] == ["passed", "wrong"]


@pytest.mark.parametrize(
    ("language", "tests"),
    [
        ("cpp", "void check() { assert(add(1, 2) == 3); }\nint main() {}"),
        ("javascript", "const assert = require('assert')\nfunction verify(n) { assert(add(n)) }"),
    ],
)
def test_tests_that_never_reach_the_function_are_refused(language, tests):
    with pytest.raises(InvalidTask, match="never calls add"):
        environment_from_row(ROWS[language]).replace(tests=tests)


@pytest.mark.parametrize("said", ["AssertionError", "out of memory"])
def test_what_an_answer_prints_only_names_its_failure(scorer, said):
    task = task_in("javascript", reference="  return a + b\n}")
    answers = [f"  console.error('{said}')\n  {end}\n}}" for end in ("return a + b", "throw 1")]
    assert scorer.run_batch(task, answers).scores == [1, 0]


def test_a_library_is_linked_for_an_include_and_not_for_a_comment():
    language, *_ = DIALECTS["cpp"].program(Parts([], [], [], "_mark", "add", [], 1, 2, ""))
    assert language.variables_of("#include <openssl/md5.h>")["LIBRARIES"]
    assert not language.variables_of("// no #include <openssl/md5.h> here")["LIBRARIES"]


def test_an_entry_point_that_was_not_given_is_shown():
    task = environment_from_row(ROWS["cpp"])
    assert task.inferred["entry_point"].startswith("add")
    assert task.replace(entry_point="add").inferred == {}
