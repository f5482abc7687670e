"""Each format, read by a program that knows it."""

import csv
import io
import json
import re
import subprocess
from pathlib import Path

import jsonschema
import pytest
import tomllib
from conftest import NASTY, ROOT
from markdown_it import MarkdownIt

COMPARE = Path("/usr/share/benchmark/compare.py")


def exported(saved, flag, file="run.json"):
    return saved.run("report", file, flag, "-").stdout


def timed(saved):
    return {case["id"]: case for case in saved.load("run.json")["cases"] if case["time_us"]}


def validator(saved, kind):
    schema = json.loads(saved.run("schema", kind).stdout)
    jsonschema.Draft7Validator.check_schema(schema)
    return jsonschema.Draft7Validator(schema)


@pytest.mark.parametrize("file", ["run.json", "gate.json"])
def test_markdown_has_a_row_for_each_case_that_ran_and_no_markup_of_the_users(saved, file):
    page = MarkdownIt("commonmark").enable("table").render(exported(saved, "--markdown", file))
    ours = {"h3", "h4", "p", "ul", "li", "table", "thead", "tbody", "tr", "th", "td", "strong", "pre"}
    assert set(re.findall(r"</?([^\s>]+)", page)) <= ours
    assert page.count("<tr>") == 1 + sum(case.get("status") != "skipped" for case in saved.load(file)["cases"])
    assert ("4 cases skipped" in page) == (file == "run.json")
    assert "=1+1|`x` *b* &lt;img" in page
    assert page.count("<pre>") == page.count("</pre>") == (2 if file == "run.json" else 0)


def test_csv_holds_the_figures_and_no_formula(saved):
    rows = list(csv.DictReader(io.StringIO(exported(saved, "--csv"))))
    cases = saved.load("run.json")["cases"]
    for row, case in zip(rows, cases, strict=True):
        assert row["kernel"] == ("'" if case["kernel"] == NASTY else "") + case["kernel"]
        assert (row["status"], row["reason"], row["params.m"]) == (
            case["status"],
            case["reason"],
            str(case["params"]["m"]),
        )
        assert float(row["median_us"]) == case["time_us"]["median"] if case["time_us"] else row["median_us"] == ""
        assert not any(cell.startswith(("=", "+", "-", "@")) for cell in row.values())
    verdicts = {row["id"]: row for row in csv.DictReader(io.StringIO(exported(saved, "--csv", "gate.json")))}
    assert float(verdicts["faster"]["delta"]) == pytest.approx(-0.1)
    assert verdicts["'" + NASTY]["verdict"] == "MISSING"


def test_trackers_get_the_medians_of_the_cases_that_did_not_fail(saved):
    medians = [case["time_us"]["median"] for case in timed(saved).values()]
    bencher = json.loads(exported(saved, "--bencher"))
    assert list(bencher) == list(timed(saved))
    assert [each["latency"]["value"] / 1000 for each in bencher.values()] == pytest.approx(medians)
    action = json.loads(exported(saved, "--github-action-benchmark"))
    assert [each["value"] for each in action] == medians
    assert not any(re.search("[`|\n]", each["name"]) for each in action)


@pytest.mark.skipif(not COMPARE.exists(), reason="Google Benchmark's tools are not installed")
def test_google_benchmarks_own_compare_reads_the_export(saved):
    slower = saved.load("run.json")
    for case in slower["cases"]:
        case["samples_us"] = [2 * each for each in case["samples_us"]]
        if case["time_us"]:
            case["time_us"]["median"] *= 2
    saved.write("slower.json", json.dumps(slower))
    for name in ("run", "slower"):
        saved.run("report", f"{name}.json", "--google-benchmark", f"{name}.gb.json")
    command = [
        "/usr/bin/python3",
        COMPARE,
        "--no-color",
        "-d",
        "diff.json",
        "benchmarks",
        "run.gb.json",
        "slower.gb.json",
    ]
    done = subprocess.run(command, cwd=saved.path, capture_output=True, text=True, check=True)
    assert "unreliable" not in done.stdout and "U Test, Repetitions: 12 vs 12" in done.stdout
    changes = {each["name"]: each["measurements"][0]["time"] for each in saved.load("diff.json")}
    assert [changes[f"{name}_median"] for name in timed(saved)] == pytest.approx([1.0] * len(timed(saved)))

    # Stretches of one process are no trials.
    _, verdicts = saved.cases("compare", "run.gb.json", "slower.gb.json")
    assert {verdicts[name]["trials"] for name in timed(saved)} == {1}

    # A case that turns wrong has no change of speed, either way round, and kgauge reads it as wrong.
    broken = next(case for case in slower["cases"] if case["time_us"])
    broken.update(status="wrong", reason="it is")
    saved.write("slower.json", json.dumps(slower))
    saved.run("report", "slower.json", "--google-benchmark", "slower.gb.json")
    for files in (command[-2:], command[:-3:-1]):
        subprocess.run(command[:-2] + files, cwd=saved.path, capture_output=True, check=True)
        assert not [each for each in saved.load("diff.json") if each["name"].removesuffix("_median") == broken["id"]]
    _, verdicts = saved.cases("compare", "run.gb.json", "slower.gb.json")
    assert verdicts[broken["id"]]["verdict"] == "CORRECTNESS"


def test_results_fit_their_schema(saved):
    results = validator(saved, "results")
    for file in [saved.path / "run.json", saved.path / "gate.json", *(ROOT / "tests/report/saved").iterdir()]:
        document = json.loads(file.read_text())
        results.validate(document)
        kind = "verdict" if "threshold" in document else "result"
        assert {key for case in document["cases"] for key in case} <= set(
            results.schema["definitions"][kind]["properties"]
        )
    document = saved.load("run.json")
    document["cases"][0]["status"] = "wrong"
    assert not results.is_valid(document)


def test_every_spec_here_fits_the_schema_and_a_misspelt_key_does_not(saved):
    specs = validator(saved, "spec")
    files = [
        file for folder in ("suites", "gallery", "examples", "benchmarks") for file in (ROOT / folder).rglob("*.toml")
    ]
    assert len(files) > 50
    for file in files:
        specs.validate(tomllib.loads(file.read_text()))
    assert not specs.is_valid({"kernel": [{"source": "k.cu", "entry": "k", "gird": [1]}]})


@pytest.mark.parametrize(
    ("text", "path"),
    [
        ("zzzzzz = 1", []),
        ("[reference]\nzzzzzz = 1", ["properties", "reference"]),
        ("[[kernel]]\nzzzzzz = 1", ["definitions", "kernel"]),
        ("[[kernel]]\n[[kernel.step]]\nzzzzzz = 1", ["definitions", "step"]),
    ],
)
def test_the_schema_has_the_keys_that_the_reader_takes(project, text, path):
    project.write("spec.toml", text)
    taken = project.run("list", "spec.toml").stderr.strip().split("use one of: ")[1].split(", ")
    schema = validator(project, "spec").schema
    for key in path:
        schema = schema[key]
    assert set(schema["properties"]) == set(taken)
