"""What chapters 12 and 13 say in words about the shipped results."""

import numpy as np
import pandas as pd
import pytest

import deepgini_lib as dg
from deepgini_lib.crosscheck import DESIGNED_ON
from deepgini_lib.study.records import SHIPPED

DEEP = {"resnet20", "vgg16"}


@pytest.fixture(scope="module")
def apfd():
    rows = pd.concat([dg.load_results(table, SHIPPED) for table in ("rq1", "ablation")])
    return rows.pivot_table("apfd", ["dataset", "model", "pool"], "method")


@pytest.fixture(scope="module")
def log_ratio(apfd):
    return np.log((1 - apfd).div(1 - apfd.deepgini, axis=0))


def test_deepgini_does_worst_under_bim_and_the_papers_pool_hides_it(apfd):
    by_pool = apfd.deepgini.groupby("pool").mean()
    assert by_pool.idxmin() == "bim"
    assert by_pool["original+adversarial"] > by_pool["original"]


def test_the_four_uncertainty_scores_succeed_and_fail_together(apfd):
    scores = apfd[["deepgini", "max_softmax", "margin", "entropy"]]
    spread = scores.max(axis=1) - scores.min(axis=1)
    assert spread.drop("original+adversarial", level="pool").max() < 0.03
    assert (apfd.margin > apfd.deepgini).xs("original+adversarial", level="pool").all()


@pytest.mark.parametrize("method", ["crosscheck", "crosscheck_adaptive"])
def test_the_gain_is_largest_on_attacked_pools(log_ratio, method):
    by_pool = log_ratio[method].groupby("pool").mean()
    assert set(by_pool.nlargest(2).index) == {"original", "corrupted"}


def test_only_the_blend_falls_behind_and_only_on_deep_models_that_nobody_attacks(apfd, log_ratio):
    assert (apfd.crosscheck_adaptive > apfd.deepgini).all()
    loss = (apfd.deepgini - apfd.crosscheck).rename("loss").reset_index()
    assert set(loss.query("loss > 0").model) <= DEEP
    assert set(loss.query("loss > 0").pool) <= {"original", "corrupted"}
    assert loss.loss.max() > 0.005
    on_deep = log_ratio.query("model in @DEEP and pool == 'original'").crosscheck
    assert np.exp(on_deep.mean()) == pytest.approx(1, abs=0.05)


def test_the_three_ratios_meet_their_targets(log_ratio):
    held_out = log_ratio[~log_ratio.index.droplevel("pool").isin(DESIGNED_ON)]
    assert np.exp(held_out.crosscheck.mean()) <= 0.5
    assert np.exp(held_out.crosscheck_adaptive.mean()) <= 0.33
    assert np.exp(held_out.crosscheck_adaptive.xs("original", level="pool").mean()) <= 0.75


def test_the_rivals_gain_on_some_pools_only(log_ratio):
    by_pool = np.exp(log_ratio.groupby("pool").mean())
    assert (by_pool.loc["bim", ["dsa", "datis"]] < 0.8).all()
    assert (by_pool.loc["original", ["dsa", "datis"]] > 1).all()
    assert list(by_pool.index[by_pool.max_softmax < 0.98]) == ["original+adversarial"]


def test_each_part_adds_something_and_the_witness_most(log_ratio):
    mean = log_ratio.mean()
    assert mean.crosscheck_adaptive < mean.crosscheck
    assert mean.crosscheck < mean[["without_copies", "without_floor", "witness_alone"]].min()
    assert mean.without_copies < mean.copies_alone < 0
    assert mean.without_copies < mean[["nns", "datis"]].min()
