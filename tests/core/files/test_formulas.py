import csv

from hypothesis import given
from hypothesis import strategies as st

from rewardbox.commands import read_lines, write_csv

texts = st.text("'=+-@\t\r\n x", min_size=1).filter(str.strip)


@given(
    st.lists(st.fixed_dictionaries({"a": texts, "=b": texts}), min_size=1), st.sampled_from(",\t")
)
def test_no_cell_is_a_formula_and_each_reads_back(tmp_path_factory, rows, separator):
    path = tmp_path_factory.getbasetemp() / "formulas.csv"
    with path.open("w", newline="") as file:
        write_csv(file, lambda: rows, separator)
    with path.open(newline="") as file:
        cells = [cell for row in csv.reader(file, delimiter=separator) for cell in row]
    assert not [cell for cell in cells if cell.startswith(tuple("=+-@\t\r"))]
    wanted = [{name: with_line_feeds(text) for name, text in row.items()} for row in rows]
    assert [line.row for line in read_lines(path)] == wanted


def with_line_feeds(text):
    return text.replace("\r\n", "\n").replace("\r", "\n")


def test_a_negative_number_stays_a_number(tmp_path):
    with open(tmp_path / "t.csv", "w", newline="") as file:
        write_csv(file, lambda: [{"a": -1, "b": "x"}])
    assert (tmp_path / "t.csv").read_text() == "a,b\n-1,x\n"


def test_an_apostrophe_in_another_programs_file_is_text(tmp_path):
    (tmp_path / "t.csv").write_text("input,output\n'+','-1'\n")
    assert [line.row for line in read_lines(tmp_path / "t.csv")] == [
        {"input": "'+'", "output": "'-1'"}
    ]
