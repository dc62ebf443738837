"""How much of the experiment to run."""

from dataclasses import dataclass, replace

QUESTIONS = ("rq1", "rq2", "rq3", "protocols")
ALL_BUDGETS = tuple(range(1, 11))


@dataclass(frozen=True)
class Effort:
    """The size of the experiment on one network."""

    seeds: tuple[int, ...]  # training seeds; each is one repeat of every question
    tests: int | None  # original tests; None is all that the data set has
    attacked: int | None  # sources of each attack; None is every test that the model gets right
    fine_tune: int  # images that one fine-tune sees, a third of them from the selection
    budgets: tuple[int, ...]  # percentages at which every method retrains
    extra_budgets: tuple[int, ...] = ()  # further ones for the closely compared methods
    resamples: int = 500  # of the bootstrap
    embedded: bool = False  # use the embedded weights and sample of the training set


SUBJECTS = (
    *("mnist-lenet5", "mnist-lenet1", "fashion-lenet1", "svhn-lenet5"),
    *("cifar10-resnet20", "fashion-resnet20", "cifar10-vgg16", "svhn-vgg16"),
)

_QUICK = Effort((0,), 2_000, 300, 3_840, (10,), (1, 5), resamples=200, embedded=True)
_LENET = Effort((0, 1, 2), 10_000, None, 15_360, ALL_BUDGETS)
_DEEP = Effort((0,), 10_000, 2_000, 10_240, (10,), (1, 5))
_FULL = Effort((0,), None, None, 61_440, ALL_BUDGETS)
_FULL_LENET = replace(_FULL, seeds=_LENET.seeds)

# For each size, the effort on each architecture.
SIZES = {
    "quick": {"lenet1": _QUICK, "lenet5": _QUICK},
    "book": {"lenet1": _LENET, "lenet5": _LENET, "resnet20": _DEEP, "vgg16": _DEEP},
    "full": {
        "lenet1": _FULL_LENET,
        "lenet5": _FULL_LENET,
        "resnet20": _FULL,
        "vgg16": replace(_FULL, attacked=2_000),  # as in the paper
    },
}
