"""The shipped records are complete, and the shipped weights give them."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import deepgini_lib as dg
from deepgini_lib import storage
from deepgini_lib.study import methods, records, rq3
from deepgini_lib.study.sizes import SIZES
from deepgini_lib.study.subject import Subject
from deepgini_lib.subjects.weights import embedded_trained

LEAST_ACCURACY = {
    ("mnist", "lenet1"): 0.985,
    ("mnist", "lenet5"): 0.989,
    ("fashion", "lenet1"): 0.885,
    ("svhn", "lenet5"): 0.87,
    ("fashion", "resnet20"): 0.92,
    ("cifar10", "resnet20"): 0.88,
    ("cifar10", "vgg16"): 0.86,
    ("svhn", "vgg16"): 0.94,
}
CARDS = dg.load_results("cards", records.SHIPPED).set_index(["dataset", "model", "seed"])
RECORDED = sorted(LEAST_ACCURACY)


def shipped(table, dataset, model):
    rows = dg.load_results(table, records.SHIPPED)
    return rows[(rows.dataset == dataset) & (rows.model == model)]


@pytest.mark.parametrize(("dataset", "model"), RECORDED)
def test_each_subject_has_every_seed_pool_method_and_budget(dataset, model):
    effort = SIZES["book"][model]
    rq1, retrained = shipped("rq1", dataset, model), shipped("rq3", dataset, model)
    assert set(rq1.seed) == set(retrained.seed) == set(effort.seeds)
    assert (rq1.groupby(["seed", "pool"]).method.agg(set) == set(methods.PRIORITIZERS)).all()
    assert len(rq1) == len(effort.seeds) * 5 * len(methods.PRIORITIZERS)
    for (_, method), rows in retrained[retrained.method.isin(rq3.COMPARED)].groupby(
        ["seed", "method"]
    ):
        extra = effort.extra_budgets if method in rq3.CLOSELY_COMPARED else ()
        assert set(rows.budget) == {*effort.budgets, *extra}
    assert set(retrained.method) >= set(rq3.COMPARED)
    assert set(shipped("rq2", dataset, model).method) == set(methods.PRIORITIZERS)
    assert shipped("cards", dataset, model).accuracy.min() >= LEAST_ACCURACY[dataset, model]


@pytest.mark.parametrize(("dataset", "model"), RECORDED)
def test_records_outputs_and_weights_are_of_one_network(dataset, model):
    card = CARDS.loc[dataset, model, 0]
    paths = (records.SHIPPED / f"{dataset}-{model}-seed0").glob("*.json")
    assert {records.read_record(path)["weights_digest"] for path in paths} == {card.weights_digest}
    if model != "vgg16":
        assert (
            storage.digest(*dg.embedded_model(dataset, model).get_weights()) == card.weights_digest
        )

    outputs, wrong = dg.load_outputs(dataset, model, records.SHIPPED)
    row = (
        shipped("rq1", dataset, model).query("seed == 0 and pool == 'original'").set_index("method")
    )
    assert 1 - wrong.mean() == pytest.approx(card.accuracy)
    assert dg.apfd(dg.prioritize(outputs), wrong) == pytest.approx(row.apfd["deepgini"], abs=1e-5)


def test_the_shipped_weights_give_the_recorded_rows(tmp_path, monkeypatch):
    """Another processor rounds differently, hence 0.002 of APFD and 0.01 of coverage."""
    monkeypatch.setenv("DEEPGINI_HOME", str(tmp_path))
    effort = replace(SIZES["book"]["lenet5"], attacked=5)  # the original pool needs no attack
    trained, data = embedded_trained("mnist", "lenet5"), dg.embedded_dataset("mnist")
    subject = Subject(trained, data, effort, progress=False)
    recorded = shipped("rq1", "mnist", "lenet5").query("seed == 0").set_index(["pool", "method"])
    names = [name for name, m in methods.PRIORITIZERS.items() if not m.needs_training_set]
    assert len(names) == 13

    for pool in ("original", "corrupted"):
        rows = subject.pools[pool]
        for name in names:
            order, scored = methods.rank(subject, name, rows)
            row = recorded.loc[pool, name]
            assert dg.apfd(order, subject.tests.wrong[rows]) == pytest.approx(row.apfd, abs=0.002)
            if pd.notna(row.max_coverage):
                assert np.asarray(scored).any(axis=0).mean() == pytest.approx(
                    row.max_coverage, abs=0.01
                )
