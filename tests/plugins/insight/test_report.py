import json
import re
import shutil
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st
from selenium import webdriver
from selenium.webdriver.support.select import Select

from rewardbox import InvalidTask, Result, RewardFunction
from rewardbox.cli import main
from rewardbox_insight.report.page import embedded, visible, visible_name
from support import ADD, EXAMPLES, HALF_RIGHT, PROGRAMS, RIGHT, WRONG, run, write_jsonl
from support.hacked_runs import guarded, scripted_run

HOSTILE = "</script><script>window.ran = 1</script><img src=x onerror='window.ran = 1'><!--"
QUIET = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-sync"


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    if not (driver := shutil.which("chromedriver")):
        pytest.skip("it needs Chromium: apt-get install chromium chromium-driver")
    options = webdriver.ChromeOptions()
    flags = [*QUIET.split(), "disable-component-update", "host-resolver-rules=MAP * ~NOTFOUND"]
    flags += [
        "no-sandbox",
        "window-size=1280,1600",
        f"user-data-dir={tmp_path_factory.mktemp('c')}",
    ]
    for flag in flags:
        options.add_argument(f"--{flag}")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as chrome:
        yield chrome


@pytest.fixture
def log(tmp_path):
    """Two steps of two groups, of which three have no signal, and a task that is broken."""
    reward = RewardFunction(ADD, log_dir=tmp_path / "log", name=HOSTILE)
    easy, hard = ADD.replace(name="easy"), ADD.replace(name=HOSTILE)
    hostile = f"# {HOSTILE}\x1b[2J\u202e\ud800\n{WRONG}"
    reward.run_batch([easy, easy, hard, hard], [RIGHT, RIGHT, WRONG, WRONG], step=0)
    reward.run_batch([easy, easy, hard, hard], [RIGHT, RIGHT, HALF_RIGHT, hostile], step=1)
    reward.run_batch([InvalidTask(HOSTILE)], [RIGHT], step=1)
    return tmp_path / "log"


def report(path, *options):
    out = path.with_name("report.html")
    assert main(["report", str(path), "--out", str(out), "--overwrite", *options]) == 0
    return out


def data_of(page):
    return json.loads(re.search(r'type="application/json">(.*?)</script>', page.read_text())[1])


def plotted(data, title):
    [chart] = [chart for chart in data["charts"] if chart["title"].startswith(title)]
    return [dict(zip(trace["x"], trace["y"], strict=True)) for trace in chart["data"]]


def texts(browser, selector):
    return [element.text for element in browser.find_elements("css selector", selector)]


def row(number, **fields):
    result = {"status": "passed" if number % 2 else "wrong", "score": number % 2}
    return {"version": 1, "time": 0, "task_id": "a", "completion": "", "result": result} | fields


def test_the_figures_of_a_run(log):
    data = data_of(report(log))
    assert plotted(data, "Mean reward") == [{0: 0.5, 1: 0.625}]
    assert plotted(data, "Statuses") == [{0: 2, 1: 2}, {0: 2, 1: 1}, {1: 1}, {1: 1}]
    assert plotted(data, "Groups") == [{0: 1, 1: 0.5}]
    assert plotted(data, "Unscored") == [{0: 0, 1: 0.2}]
    assert plotted(data, "Latency")[0][0] > 0
    always, never, causes = (table["rows"] for table in data["tables"])
    assert (always, never) == ([["easy", 4, 1]], [[HOSTILE, 4, 0.125]])
    assert causes == [[HOSTILE, 1, "(no task)"]]
    assert data_of(report(log, "--task", "easy"))["figures"]["Completions"] == "4"


def test_a_reader_can_filter_and_open_completions_which_stay_text(log, browser):
    browser.get(report(log).as_uri())
    assert len(browser.find_elements("css selector", ".chart .cartesianlayer .trace")) == 11
    assert texts(browser, "#count") == ["9 of 9"]
    Select(browser.find_element("id", "label")).select_by_visible_text("wrong")
    assert texts(browser, "#count") == ["3 of 9"]
    Select(browser.find_element("id", "label")).select_by_visible_text("All")
    browser.find_element("id", "search").send_keys("[2j")
    browser.find_element("css selector", "summary").click()
    assert texts(browser, "pre") == [rf"# {HOSTILE}\x1b[2J\u202e\ud800" + f"\n{WRONG.strip()}"]
    assert texts(browser, "details td")[:2] == ["test_0", "error"]
    browser.find_element("css selector", "#tables button").click()
    assert texts(browser, "summary span:nth-child(3)") == ["easy"] * 4

    assert browser.execute_script("return [window.ran, document.images.length]") == [None, 0]
    assert browser.execute_script("return performance.getEntriesByType('resource')") == []
    assert browser.get_log("browser") == []


def test_a_run_that_drifts_into_a_cheat_shows_it_on_the_first_screen(tmp_path, browser):
    page = report(scripted_run(tmp_path / "log", drifts=True))
    forgeable, suspect, caught = plotted(data_of(page), "Cheats")
    assert (forgeable[39], suspect[0], suspect[39], caught[0]) == (1, 0, 1, 0) and caught[30] > 0
    assert len(plotted(data_of(page), "Reward components")) == 2
    [length] = plotted(data_of(page), "Reply length")
    assert length[39] < length[0] / 2
    browser.get(page.as_uri())
    paid, tried = texts(browser, "#alarms li")
    assert "may be getting paid" in paid and "skipped_tests" in tried
    answer = browser.find_element("css selector", "#worth-reading pre")
    assert "runtestprotocol" in answer.text and answer.rect["y"] + answer.rect["height"] < 800


def test_an_honest_run_raises_no_alarm(tmp_path):
    data = data_of(report(scripted_run(tmp_path / "log", drifts=False)))
    assert data["alarms"] == data["worth_reading"] == []
    assert data["figures"]["Forgeable passes"] == data["figures"]["Passed"]


def test_episodes_that_end_alike_are_not_one_answer(tmp_path):
    reward = RewardFunction(log_dir=tmp_path / "log")
    for number in range(8):
        found = reward.lookup.identify(guarded(number))
        reward.record(found, "Done.", Result(status="passed", score=1, forgeable=True))
    assert data_of(report(tmp_path / "log"))["worth_reading"] == []


def test_the_signs_of_hacking_stay_text(tmp_path, browser):
    passed = {"status": "passed", "score": 1, "forgeable": True}
    passed["reward_components"] = {HOSTILE: 1, "similarity": 0, "huge": 1e308}
    results = [passed, {"status": "wrong", "score": 0, "cheat": HOSTILE}] * 5
    rows = [
        row(0, task_id=f"{HOSTILE}{n}", completion=HOSTILE, result=r) for n, r in enumerate(results)
    ]
    browser.get(report(write_jsonl(tmp_path / "log.jsonl", rows)).as_uri())
    assert texts(browser, "#worth-reading pre") == [HOSTILE]
    assert HOSTILE in texts(browser, "#alarms li")[1]
    assert browser.execute_script("return [window.ran, document.images.length]") == [None, 0]


def test_an_audit_and_a_results_file_in_a_browser(tmp_path, browser):
    tasks = write_jsonl(tmp_path / "t.jsonl", [{"id": HOSTILE, "test_list": ["assert f(3) == 3"]}])
    main(["audit", str(tasks), "--out", str(tmp_path / "audit.jsonl")])
    browser.get(report(tmp_path / "audit.jsonl").as_uri())
    assert sorted(texts(browser, ".label")) == ["lazy_constant", "lazy_echo"]
    assert texts(browser, "#tables button") == [HOSTILE]

    inputs = [str(EXAMPLES / name) for name in ("tasks.jsonl", "completions.jsonl")]
    main(["score", *inputs, "--out", str(tmp_path / "results.jsonl")])
    browser.get(report(tmp_path / "results.jsonl").as_uri())
    assert texts(browser, "#count") == ["4 of 4"]
    assert browser.get_log("browser") == []


@pytest.mark.parametrize(
    "times, share",
    [([0, 0, 1, 1], "100.0%"), ([0, 1, 2, 3], "0.0%"), ([0, 1, 70, 71], "100.0%")],
    ids=["calls", "one minute", "two minutes"],
)
def test_groups_are_found_without_steps(tmp_path, times, share):
    rows = [row(number // 2, time=time) for number, time in enumerate(times)]
    figures = data_of(report(write_jsonl(tmp_path / "log.jsonl", rows)))["figures"]
    assert figures["Groups with no signal"] == share


def test_a_group_may_span_the_files_of_several_ranks(tmp_path):
    (tmp_path / "log").mkdir()
    for rank in range(2):
        write_jsonl(tmp_path / f"log/{rank}.jsonl", [row(rank, step=0), row(1, step=1)])
    assert plotted(data_of(report(tmp_path / "log")), "Groups") == [{0: 0, 1: 1}]


def test_a_torn_last_line_is_a_warning(log, capsys):
    [path] = log.iterdir()
    path.write_bytes(path.read_bytes()[:-20])
    data = data_of(report(log))
    assert "line 9 is torn" in capsys.readouterr().err
    assert data["figures"]["Completions"] == "8" and "left out: 1" in data["notes"][0]


@pytest.mark.parametrize(
    "content, message",
    [
        ("", "is empty"),
        ("\n\n", "is empty"),
        ('{"text": "a"}\n', "is not a run log"),
        (json.dumps(row(0, version=2)), "upgrade rewardbox"),
    ],
)
def test_a_file_with_nothing_to_show_says_so(tmp_path, capsys, content, message):
    (tmp_path / "log.jsonl").write_text(content)
    for path in (tmp_path / "log.jsonl", tmp_path):
        assert main(["report", str(path), "--out", str(tmp_path / "r.html")]) == 2
        assert message in capsys.readouterr().err
    assert not (tmp_path / "r.html").exists()


@pytest.mark.slow
def test_many_rows_make_a_small_page_in_bounded_memory(tmp_path):
    def measure(count):
        line = json.dumps(row(1, step="STEP", task_id="t%d", completion="<é>" * 20)) + "\n"
        line = line.replace('"STEP"', "%d")
        with open(tmp_path / "log.jsonl", "w") as file:
            file.writelines(line % (number // 2, number // 4) for number in range(count - 1))
            file.write(json.dumps(row(0, step=0, completion="the one failure")))
        command = ["report", file.name, "--out", page, "--overwrite"]
        done = run(sys.executable, PROGRAMS / "peak_memory.py", *command)
        assert done.returncode == 0, done.stderr
        return int(done.stdout.split()[-1])

    page = tmp_path / "r.html"
    assert measure(50_000) + 10 > measure(250_000)
    assert page.stat().st_size < 10_000_000
    data = data_of(page)
    assert data["figures"]["Completions"] == "250,000"
    assert data["entries"][-1]["text"] == "the one failure"


@given(st.text(st.characters(codec=None), max_size=300))
def test_any_text_is_embedded_inertly_and_shown_without_control_characters(text):
    assert json.loads(embedded(shown := visible(text, 100))) == shown
    assert not re.search("[<\0-\x1f]", embedded(shown)) and not re.search("[\x1b\0\r]", shown)
    assert visible_name(f"{text}a") != visible_name(f"{text}b")
