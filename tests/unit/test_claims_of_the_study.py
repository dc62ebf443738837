"""What chapters 8 to 11 and the README say about the shipped results."""

from pathlib import Path

import numpy as np
import pytest

import deepgini_lib as dg
from deepgini_lib.crosscheck import DESIGNED_ON
from deepgini_lib.study.records import SHIPPED

SUBJECT = ["dataset", "model"]
COVERAGE = "-C(?:TM|AM)$"


def shipped(table):
    return dg.load_results(table, SHIPPED)


@pytest.fixture(scope="module")
def apfd():
    return shipped("rq1").pivot_table("apfd", ["pool", *SUBJECT], "method")


@pytest.fixture(scope="module")
def retrained():
    return shipped("rq3").pivot_table("accuracy", ["budget", *SUBJECT], "method")


@pytest.fixture(scope="module")
def seconds():
    return shipped("rq2").pivot(index=SUBJECT, columns="method", values="seconds")


def test_deepgini_is_far_ahead_of_coverage_and_dsa_is_the_serious_rival(apfd):
    means = apfd.loc[["original", "original+adversarial"]]
    best_coverage = means.filter(regex=COVERAGE).max(axis=1)
    assert (means.deepgini > best_coverage + 0.1).all()
    assert (means.dsa > best_coverage + 0.05).all()
    assert means["NAC(0.75)-CTM"].mean() < 0.47 < means["TKNC(1)-CAM"].mean()
    assert (abs(means.filter(regex=COVERAGE) - 0.5) < 0.05).mean(axis=None) > 0.5


def test_simpler_scores_do_as_well_and_margin_leads_at_the_boundary(apfd):
    scores = apfd[["deepgini", "max_softmax", "margin", "entropy"]]
    assert (np.ptp(scores.loc["original"].to_numpy(), axis=1) < 0.01).all()
    assert (scores.loc["original+adversarial"].idxmax(axis=1) == "margin").all()
    assert (apfd.deepgini["original+adversarial"] > apfd.deepgini["original"]).all()


def test_only_the_fashion_resnet_is_far_from_the_authors(apfd):
    theirs = shipped("paper").query(
        "kind == 'authors_files' and quantity == 'apfd' and method == 'deepgini'"
    )
    gap = (apfd.deepgini - theirs.set_index(["pool", *SUBJECT]).value).dropna()["original"]
    assert list(gap.index[gap.abs() > 0.03]) == [("fashion", "resnet20")]
    assert gap["fashion", "resnet20"] > 0


def test_the_forward_pass_is_deepginis_cost_and_no_rival_takes_a_thousand_times_as_long(seconds):
    rq2 = shipped("rq2").query("method == 'deepgini'")
    assert (rq2.forward > 0.95 * rq2.seconds).all()
    slower = seconds.filter(regex=COVERAGE).div(seconds.deepgini, axis=0)
    assert slower.min(axis=None) > 0.8
    assert slower.max(axis=None) < 1000
    own = shipped("rq2").eval("own = scoring + ordering").pivot_table("own", "neurons", "method")
    assert (own.loc[42] > 5 * own.loc[258])[["LSC-CAM", "DSC-CAM"]].all()


def test_deepgini_retrains_no_better_than_random(retrained):
    assert (retrained.untouched[0] == 0).all()
    assert (retrained.nothing_selected[0] > 0.25).all()
    assert (retrained.deepgini[10] > retrained.nothing_selected[0] + 0.1).all()
    for budget in (1, 5, 10):
        assert retrained.deepgini[budget].mean() < retrained.random[budget].mean()
    assert (retrained.deepgini[10] < retrained.random[10] + 0.01).all()
    ahead = retrained.loc[1].query("deepgini > random").reset_index()
    assert set(ahead.model) <= {"resnet20", "vgg16"}


def test_the_mix_of_confusions_explains_the_deficit_and_the_mix_of_attacks_does_not(retrained):
    change = retrained.sub(retrained.deepgini, axis=0).loc[[1, 5, 10]].mean()
    assert change.deepgini_per_attack < change.random / 4
    assert change.deepgini_per_confusion > 3 * change.random / 4
    picks = shipped("rq3").query("dataset == 'mnist' and model == 'lenet5' and budget == 1")
    assert picks.mismatch.corr(picks.accuracy) < -0.7
    means = picks.groupby("method")[["mismatch", "accuracy"]].mean()
    assert (means.loc["diverse"] > means.loc["random"]).all()


def test_only_the_cumulative_protocol_favours_deepgini():
    rows = shipped("protocols").query("budget in (0, 10)")
    accuracy = rows.pivot_table("accuracy", "protocol", "method")
    assert list(accuracy.index[accuracy.deepgini > accuracy.random]) == ["cumulative"]
    assert accuracy.deepgini["cumulative"] > 0.99
    rise = accuracy - accuracy.loc["fine-tune"]
    assert (rise.loc[["whole training set", "no split"]] > 0).all(axis=None)
    assert rise.loc["whole training set"].idxmax() == "nothing_selected"


def test_the_readme_quotes_the_shipped_results(apfd, retrained, seconds):
    original = apfd.loc["original"]
    best_coverage = original.filter(regex=COVERAGE).max(axis=1)
    held_out = apfd[~apfd.index.droplevel("pool").isin(DESIGNED_ON)]
    ratio = np.exp(np.log((1 - held_out).div(1 - held_out.deepgini, axis=0)).mean())
    slower = seconds.filter(regex=COVERAGE).div(seconds.deepgini, axis=0).max(axis=None)
    text = " ".join((Path(__file__).parents[2] / "README.md").read_text("utf-8").split())
    for figure in (
        f"is {original.deepgini.min():.2f} to {original.deepgini.max():.2f}",
        f"reaches {best_coverage.min():.2f} to {best_coverage.max():.2f}",
        f"takes {slower:.0f} times",
        f"{retrained.deepgini[10].mean():.2f} against {retrained.random[10].mean():.2f}",
        f"leaves {ratio.crosscheck:.2f}",
        f"queue {ratio.crosscheck_adaptive:.2f}",
    ):
        assert figure in text
