"""The paper's eight subjects (a data set and a network), and how each is trained."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Recipe:
    """Training settings. The rate rises for 15% of the steps, then falls along a cosine."""

    epochs: int
    optimizer: str = "adam"  # or "sgd", with Nesterov momentum 0.9
    learning_rate: float = 0.002
    weight_decay: float = 0.0
    batch_size: int = 128
    shift: int = 0  # random translations of up to this many pixels
    flip: bool = False  # random mirror images


RECIPES: dict[tuple[str, str], Recipe] = {
    ("mnist", "lenet1"): Recipe(10, learning_rate=0.005),
    ("mnist", "lenet5"): Recipe(10, learning_rate=0.005),
    ("fashion", "lenet1"): Recipe(15, learning_rate=0.005),
    ("fashion", "resnet20"): Recipe(8, "sgd", 0.2, 0.005, shift=1, flip=True),
    ("cifar10", "resnet20"): Recipe(18, "sgd", 0.2, 0.005, shift=3, flip=True),
    ("cifar10", "vgg16"): Recipe(6, "sgd", 0.05, 0.005, shift=2, flip=True),
    ("svhn", "lenet5"): Recipe(15, weight_decay=0.05, shift=1),
    ("svhn", "vgg16"): Recipe(4, "sgd", 0.05, 0.005, shift=2),
}


def recipe_for(dataset: str, model: str) -> Recipe:
    """Return the recipe of one of the eight subjects."""
    if (dataset, model) not in RECIPES:
        raise ValueError(f"No recipe for {(dataset, model)}; the subjects are {list(RECIPES)}.")
    return RECIPES[dataset, model]
