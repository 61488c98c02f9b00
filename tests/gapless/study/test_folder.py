import json
import shutil
from pathlib import Path

import pytest

import gapless

SUITE = '[group]\ninstances = "noise:rows=3,cols=3"\nseeds = {seeds}\nexact = []'


def changed(**fields):
    return lambda line: json.dumps(json.loads(line) | fields).encode() + b"\n"


DAMAGES = [
    lambda line: b"garbage\n",
    lambda line: b"\0" * len(line) + b"\n",
    lambda line: line[:50] + b"\xff\xfe" + line[50:],
    lambda line: line[:-1] + line,
    lambda line: b"[1, 2]\n",
    lambda line: b"null\n",
    lambda line: b"[" * 100_000 + b"\n",
    lambda line: b'{"format": 2}\n',
    changed(format="two"),
    changed(result=None),
    changed(result={"problem": 3}),
    changed(limits={"time_limit": "soon"}),
    lambda line: line[:100],
]


def test_each_damaged_line_is_reported_and_its_run_made_again(study, cli):
    study.suite.write_text(SUITE.format(seeds=len(DAMAGES) + 2))
    gapless.bench(study.suite, study.out, workers=1)
    keys = sorted(line["key"] for line in study.lines())
    first, second, *rest = study.runs_file.read_bytes().splitlines(keepends=True)
    damaged = [damage(line) for damage, line in zip(DAMAGES, rest, strict=True)]
    study.runs_file.write_bytes(b"".join([first, damaged[0], second, *damaged[1:]]))
    told = f"{len(DAMAGES)} damaged lines (line 2, 4, 5,"

    assert told in cli("report", study.out, "--format", "text").out
    assert told in cli("report", study.out, "--format", "csv").err
    outcome = cli("bench", study.suite, "--out", study.out, "--workers", 1)
    assert told in outcome.err
    assert f"{len(DAMAGES)} made, 2 reused" in outcome.out
    assert sorted(line["key"] for line in study.lines()) == keys
    assert (study.out / "runs.damaged").read_bytes() == b"".join(damaged) + b"\n"
    assert "damaged" not in cli("bench", study.suite, "--out", study.out).err


def test_a_last_line_that_only_lacks_its_end_is_kept(study):
    study.suite.write_text(SUITE.format(seeds=1))
    gapless.bench(study.suite, study.out)
    study.runs_file.write_bytes(study.runs_file.read_bytes().rstrip())
    study.suite.write_text(SUITE.format(seeds=2))
    assert gapless.bench(study.suite, study.out) == (1, 1, 0)
    assert len(study.lines()) == 2


@pytest.mark.parametrize("name", ["runs.jsonl", "plans/suite.json"])
@pytest.mark.parametrize("end", ["\n", ""])
def test_a_later_format_is_refused_and_left_alone(study, cli, name, end):
    study.ask("greedy")
    (study.out / "plans").mkdir(parents=True)
    study.runs_file.write_text("garbage\n")
    with (study.out / name).open("a") as file:
        file.write('{"format": 3, "unheard of": true}' + end)
    before = {path: path.read_bytes() for path in study.out.rglob("*.json*")}
    for outcome in (cli("bench", study.suite, "--out", study.out), cli("report", study.out)):
        assert (outcome.status, "upgrade Gapless" in outcome.err) == (2, True)
    assert {path: path.read_bytes() for path in study.out.rglob("*.json*")} == before


def test_a_damaged_plan_is_reported_and_written_again(study):
    study.ask("greedy")
    other = study.home / "other.toml"
    other.write_text(SUITE.format(seeds=1))
    for suite in (study.suite, other):
        gapless.bench(suite, study.out)
    sound = gapless.report(study.out).to_csv()
    for content in (b"", b"\0\xff", b'{"format": 2, "runs": [{"key": 1}]}'):
        (study.out / "plans/suite.json").write_bytes(content)
        report = gapless.report(study.out)
        assert "suite.json is damaged" in str(report)
        assert report.to_csv() == sound
        with pytest.warns(UserWarning, match="suite.json is damaged"):
            assert gapless.bench(study.suite, study.out) == (0, 1, 0)
        assert "damaged" not in str(gapless.report(study.out))


def test_a_folder_of_format_1_takes_lines_of_format_2(study):
    shutil.copytree(Path(__file__).parents[2] / "stored/1/study", study.out)
    before = study.runs_file.read_bytes()
    study.suite = study.home / "added.toml"
    study.ask("greedy")
    assert gapless.bench(study.suite, study.out) == (1, 0, 0)
    assert gapless.bench(study.suite, study.out) == (0, 1, 0)
    assert study.runs_file.read_bytes().startswith(before)
    assert [line["format"] for line in study.lines()] == [1, 1, 2]
    report = str(gapless.report(study.out))
    assert "11.94%" in report
    assert "hair_eye" in report
    assert "damaged" not in report
