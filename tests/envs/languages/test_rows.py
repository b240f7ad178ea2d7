"""Rows and folders that name a language."""

import json

import pytest

from rewardbox import InvalidTask, environment_from_row, load_environment

LISTS = {"inputs": ["1\n"], "outputs": ["2\n"]}
CASES = [{"input": "1\n", "output": "2\n"}]
CODEFORCES = {"id": "7/A", "description": "Double it.", "official_tests": CASES}
PROGRAMS = [
    LISTS,
    {"cases": CASES},
    {"tests": CASES},
    {"question": "Double it.", "test_cases": CASES},
    {"test_cases": json.dumps(CASES)},
    {"input_output": json.dumps(LISTS)},
    {"reward_model": {"ground_truth": json.dumps(LISTS)}},
    {"description": "Double it.", "public_tests": {"input": ["1\n"], "output": ["2\n"]}},
    {"verifier_metadata": {"unit_tests": LISTS}},
    CODEFORCES,
]


@pytest.mark.parametrize("row", PROGRAMS)
def test_a_rows_language_holds_in_every_layout(row):
    assert environment_from_row(row | {"Language": "C++"}).language == "cpp"
    assert environment_from_row(row | {"language": "cpp"}, language="go").language == "go"
    assert environment_from_row(row | {"language": "en"}) == environment_from_row(row)
    assert "language" not in environment_from_row(row | {"language": "Python3"}).to_json()
    with pytest.raises(InvalidTask, match="not a known language"):
        environment_from_row(row | {"language": "klingon"})


@pytest.mark.parametrize(
    "row",
    [
        {"tests": ["assert f(1) == 2"]},
        {"inputs": [[1]], "outputs": [2], "entry_point": "f"},
        {"input_output": {"inputs": [[1]], "outputs": [2], "fn_name": "f"}},
    ],
)
def test_tests_in_python_refuse_another_language(row):
    with pytest.raises(InvalidTask, match="these tests call a function in Python"):
        environment_from_row(row | {"language": "cpp"})


def test_a_datasets_solutions_keep_their_language():
    apps = {"input_output": LISTS, "solutions": ["print(2)"]}
    assert environment_from_row(apps, language="cpp").reference_language == "python"
    info = {"language": "cpp", "test_cases": CASES}
    task = environment_from_row(
        {"verification_info": info, "gold_standard_solution": "```cpp\nint main() {}\n```"}
    )
    assert (task.language, task.reference_language) == ("cpp", None)
    assert task.reference == "int main() {}\n"


def test_own_rows_keep_their_references_language_and_may_use_other_names():
    row = LISTS | {"lang": "cpp", "reference": "int main() {}"}
    assert environment_from_row(row, language="java").for_reference.language == "cpp"
    assert environment_from_row(LISTS | {"lang": "sv"}).language == "python"
    wrapped = [{"input": {"stdin": "1\n"}, "output": {"stdout": "2\n"}}]
    assert environment_from_row({"cases": wrapped}) == environment_from_row({"cases": CASES})


def test_a_folder_holds_sources(tmp_path):
    (tmp_path / "task.json").write_text(json.dumps({"language": "cpp", "cases": CASES}))
    (tmp_path / "reference.cpp").write_text("int main() {}")
    (tmp_path / "checker.cpp").write_text('#include "testlib.h"')
    (tmp_path / "checker_files").mkdir()
    (tmp_path / "checker_files/testlib.h").write_text("// its own")
    task = load_environment(tmp_path)
    assert (task.reference, task.checker_files) == ("int main() {}", {"testlib.h": "// its own"})


def test_codeforces_rows_find_their_generated_tests(tmp_path, monkeypatch):
    pyarrow, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    table = {"problem_id": ["7/A", "7/B"], "input": ["5\n", "6\n"], "output": ["10\n", "0\n"]}
    parquet.write_table(pyarrow.table(table), tmp_path / "test_cases_0007.parquet")
    row = CODEFORCES | {"generated_tests": 1}
    assert len(environment_from_row(row).cases) == 1
    monkeypatch.setenv("CF_TESTS_FOLDER", str(tmp_path))
    assert [case.output for case in environment_from_row(row).cases] == ["2\n", "10\n"]
    assert len(environment_from_row(CODEFORCES | {"id": "8/A", "generated_tests": 0}).cases) == 1
    with pytest.raises(InvalidTask, match=r"download test_cases_0008.parquet"):
        environment_from_row(row | {"id": "8/A"})
