"""How does DeepGini's APFD depend on how well the same network is trained?

Our CIFAR-10 VGG-16 is more accurate than the authors', and its APFD is higher. To see whether the
one explains the other, it is trained anew for fewer epochs, with nothing else changed.
"""

from dataclasses import replace

import pandas as pd

from deepgini_lib.core.metrics import apfd, misclassified
from deepgini_lib.core.ordering import prioritize
from deepgini_lib.study.subject import Subject
from deepgini_lib.subjects.inference import predict
from deepgini_lib.subjects.recipes import Recipe
from deepgini_lib.subjects.training import train

SUBJECT = "cifar10-vgg16-seed0"
FEWER = (4, 6, 8)


def run(subject: Subject) -> dict[str, pd.DataFrame]:
    """Rank the original tests with each shorter training, and with the subject itself."""
    card, data, recipe = subject.card, subject.data, Recipe(**subject.card["recipe"])
    outputs = {}
    for epochs in FEWER:
        shorter = train(
            card["dataset"],
            card["model"],
            seed=subject.seed,
            data=data,
            recipe=replace(recipe, epochs=epochs),
            bfloat16=card["bfloat16"],
            progress=subject.progress,
        )
        outputs[epochs] = predict(shorter.model, data.x_test)
    outputs[recipe.epochs] = subject.on_originals.outputs

    rows = []
    for epochs, values in outputs.items():
        wrong = misclassified(values, data.y_test)
        order = prioritize(values, seed=subject.seed)
        measured = {"epochs": epochs, "accuracy": 1 - wrong.mean(), "apfd": apfd(order, wrong)}
        rows.append({"pool": "original", "method": "deepgini"} | measured)
    return {"epochs": pd.DataFrame(rows)}
