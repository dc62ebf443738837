"""The runner on a tiny study, the records, and the bootstrap."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import deepgini_lib as dg
from deepgini_lib.study import intervals, methods, records, rq3, runner
from deepgini_lib.study.sizes import SIZES, Effort
from deepgini_lib.study.subject import Subject
from deepgini_lib.subjects.datasets import Dataset
from deepgini_lib.subjects.weights import embedded_trained

TINY = Effort((0,), 300, 60, 384, (10,), (5,), resamples=20, embedded=True)
QUESTIONS = ("rq1", "rq3")
TABLES = ("cards", "attacks", "rq1", "curves", "ablation", "rq3")


def tiny_subject(effort=TINY):
    x, y, x_test, y_test = dg.embedded_dataset("mnist")
    data = Dataset(x[:300], y[:300], x_test[: effort.tests], y_test[: effort.tests])
    return Subject(embedded_trained("mnist", "lenet5"), data, effort, progress=False)


def run_until_killed(folder, steps):
    """Die without any clean-up, in the middle of storing a step."""
    save, stored = np.savez, []

    def save_or_die(file, **arrays):
        stored.append(file)
        if len(stored) == steps:
            file.write(b"PK half a file")
            file.flush()
            os._exit(9)
        save(file, **arrays)

    np.savez = save_or_die
    runner.study(tiny_subject(), QUESTIONS, folder, "tiny")


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    home = tmp_path_factory.mktemp("unbroken")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DEEPGINI_HOME", str(home))
        runner.study(tiny_subject(), QUESTIONS, home / "results", "tiny")
    return home


@pytest.fixture
def home(finished, tmp_path, monkeypatch):
    """A copy of the finished study's cache."""
    copy = shutil.copytree(finished, tmp_path / "home")
    monkeypatch.setenv("DEEPGINI_HOME", str(copy))
    return copy


def assert_same_tables(first, second):
    for table in TABLES:
        pd.testing.assert_frame_equal(dg.load_results(table, first), dg.load_results(table, second))


def test_the_tables_hold_every_method_and_pool(finished):
    for table in TABLES:
        columns = list(dg.load_results(table, finished / "results"))
        assert columns[:5] == ["dataset", "model", "seed", "pool", "method"]
    rq1 = dg.load_results("rq1", finished / "results")
    assert len(rq1) == 5 * len(methods.PRIORITIZERS) == len(rq1.groupby(["pool", "method"]))
    assert rq1.method[rq1.max_coverage.notna()].nunique() == 23
    assert rq1.apfd.between(0, 1).all()
    retrained = dg.load_results("rq3", finished / "results").set_index("method")
    assert set(retrained.index) == {*rq3.COMPARED, *rq3.PROBES, "untouched", "nothing_selected"}
    assert retrained.accuracy["untouched"] == 0 < retrained.accuracy["nothing_selected"]


def test_a_killed_run_resumes_to_the_same_tables(finished, tmp_path, monkeypatch):
    monkeypatch.setenv("DEEPGINI_HOME", str(tmp_path))
    killed = subprocess.run([sys.executable, __file__, tmp_path / "results"], check=False)
    assert killed.returncode == 9
    assert not list(tmp_path.glob("results/*/rq1.json"))
    stored = {path: path.stat().st_mtime_ns for path in tmp_path.glob("steps/*/*.npz")}
    assert len(stored) > 20

    runner.study(tiny_subject(), QUESTIONS, tmp_path / "results", "tiny")
    assert stored == {path: path.stat().st_mtime_ns for path in stored}
    assert_same_tables(finished / "results", tmp_path / "results")


def test_damaged_steps_and_records_are_recomputed(finished, home):
    for pattern in ("steps/*/fgsm-*", "steps/*/rq1-*", "steps/*/rq3-*", "results/*/rq1.json"):
        path = min(home.glob(pattern))
        path.write_bytes(path.read_bytes()[:100])
    with pytest.raises(ValueError, match="damaged"):
        dg.load_results("rq1", home / "results")
    runner.study(tiny_subject(), QUESTIONS, home / "results", "tiny")
    assert_same_tables(finished / "results", home / "results")


def test_a_changed_setting_or_weight_never_reuses_a_step(home):
    before = tiny_subject().attack("fgsm")
    assert tiny_subject(replace(TINY, attacked=10)).attack("fgsm")["attempted"] == 10

    trained = embedded_trained("mnist", "lenet5")
    trained.model.set_weights([1.01 * weight for weight in trained.model.get_weights()])
    after = Subject(trained, tiny_subject().data, TINY, progress=False).attack("fgsm")
    assert not np.array_equal(before["images"], after["images"])

    usual, longer = (rq3.Retraining(tiny_subject(replace(TINY, fine_tune=n))) for n in (384, 1280))
    assert usual.result(rq3.NOTHING) != longer.result(rq3.NOTHING)


def test_new_weights_replace_all_of_a_subjects_rows_and_lose_none(home):
    subject = tiny_subject()
    earlier = subject.card["weights_digest"]
    subject.card["weights_digest"] = "retrained"
    runner.study(subject, [], home / "results", "tiny")
    with pytest.raises(ValueError, match="holds no 'rq3'"):
        dg.load_results("rq3", home / "results")
    assert (home / "results" / subject.name / f"replaced-{earlier}" / "rq3.json").exists()


def test_no_source_is_on_both_sides_of_the_split(home):
    subject = tiny_subject()
    t, v, originals = (set(subject.tests.source[rows]) for rows in rq3.split(subject))
    assert len(t) == len(v) == TINY.attacked // 2
    assert not t & v
    assert v < originals
    assert not t & originals
    assert len(originals) == TINY.tests // 2


def test_a_fine_tune_does_not_depend_on_the_one_before(home):
    experiment = rq3.Retraining(tiny_subject())
    untouched = experiment.subject.model.get_weights()
    first = experiment.fine_tune(rq3.NOTHING).get_weights()
    experiment.fine_tune(experiment.split.candidates)
    np.testing.assert_equal(experiment.fine_tune(rq3.NOTHING).get_weights(), first)
    np.testing.assert_equal(experiment.subject.model.get_weights(), untouched)


def test_times_and_protocols_are_recorded(home, monkeypatch):
    monkeypatch.setattr("deepgini_lib.study.rq2.REPEATS", 1)
    monkeypatch.setattr("deepgini_lib.study.rq2.GROWTH_SHARES", (0.5, 1))
    monkeypatch.setattr("deepgini_lib.study.protocols.CASES", [("deepgini", 2)])
    runner.study(tiny_subject(), ["rq2", "protocols"], home / "results", "tiny")
    costs = dg.load_results("rq2", home / "results").set_index("method")
    stages = costs[["forward", "preparation", "scoring", "ordering"]]
    assert set(costs.index) == set(methods.PRIORITIZERS)
    np.testing.assert_allclose(stages.sum(axis=1), costs.seconds, rtol=1e-4)
    assert costs.forward["random"] == 0 < costs.forward["deepgini"]
    labels = dg.load_results("protocols", home / "results").set_index("protocol").labels
    assert labels["whole training set"] == labels["fine-tune"] < labels["no split"]
    assert labels["no split"] <= labels["cumulative"]


def test_chapters_can_be_pointed_at_a_readers_results(finished, monkeypatch):
    monkeypatch.setenv("DEEPGINI_RESULTS", str(finished / "results"))
    assert dg.load_results("rq1").tests.min() == TINY.tests
    assert len(dg.load_outputs("mnist", "lenet5")[1]) == TINY.tests


def test_a_record_of_a_later_format_is_refused(home):
    path = next(home.glob("results/*/rq1.json"))
    path.write_text(json.dumps(records.read_record(path) | {"format": records.FORMAT + 1}))
    with pytest.raises(ValueError, match="Upgrade"):
        dg.load_results("rq1", home / "results")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"output": records.SHIPPED}, "never overwritten"),
        ({"size": "huge"}, "Unknown size"),
        ({"subjects": ["mnist-vgg16"]}, "Unknown subject"),
        ({"questions": ["rq4"]}, "Unknown question"),
        ({"subjects": ["svhn-lenet5"]}, "quick size"),
        ({"seeds": [1]}, "quick size"),
        ({"size": "book", "seeds": [-1]}, "negative"),
    ],
)
def test_a_bad_request_is_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        runner.run_study(**arguments)


def test_results_of_another_size_are_not_overwritten(home):
    assert "tiny" not in SIZES
    with pytest.raises(ValueError, match="size 'tiny'"):
        runner.run_study(output=home / "results")


def test_a_resample_is_the_apfd_of_the_pool_with_its_sources_repeated():
    rng = np.random.default_rng(0)
    order, wrong, source = rng.permutation(90), rng.random(90) < 0.3, rng.integers(40, size=90)
    draws = intervals.draw_sources(40, 6, seed=1)
    assert (draws.sum(axis=0) == 40).all()
    repeated = [np.repeat(wrong[order], draw[source[order]]) for draw in draws.T.astype(int)]
    expected = [dg.apfd(np.arange(len(flags)), flags) for flags in repeated]
    np.testing.assert_allclose(intervals.resampled_apfd(order, wrong, source, draws), expected)


if __name__ == "__main__":
    run_until_killed(Path(sys.argv[1]), steps=40)
