"""Run the study: train each subject, answer each question, and write the records."""

from collections.abc import Callable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pandas as pd
from tqdm import tqdm

from deepgini_lib import crosscheck, storage
from deepgini_lib.core import selection
from deepgini_lib.study import altered, protocols, records, rq1, rq2, rq3
from deepgini_lib.study.sizes import QUESTIONS, SIZES, SUBJECTS, Effort
from deepgini_lib.study.subject import Subject
from deepgini_lib.subjects import attacks, environment
from deepgini_lib.subjects.datasets import EMBEDDED_DATASETS, embedded_dataset, load_dataset
from deepgini_lib.subjects.training import train
from deepgini_lib.subjects.weights import embedded_trained

Tables = dict[str, pd.DataFrame]

# Each question, and whether a subject is asked it.
_QUESTIONS: dict[str, tuple[Callable[[Subject], Tables], Callable[[Subject], bool]]] = {
    "rq1": (rq1.run, lambda subject: True),
    "rq2": (rq2.run, lambda subject: subject.seed == 0),
    "rq3": (rq3.run, lambda subject: True),
    "protocols": (protocols.run, lambda subject: subject.name == protocols.SUBJECT),
}


def run_study(
    size: str = "quick",
    *,
    subjects: Sequence[str] | None = None,
    questions: Sequence[str] = QUESTIONS,
    seeds: Sequence[int] | None = None,
    output: str | Path | None = None,
    bfloat16: bool = False,
    progress: bool = True,
) -> Path:
    """Run the study, or the rest of an interrupted one, and return the folder of its results.

    Args:
        size: "quick", "book" or "full".
        subjects: Names such as "mnist-lenet5". By default all eight, or that one for "quick".
        questions: Any of "rq1", "rq2", "rq3" and "protocols". RQ2 is timed on seed 0 only, and
            the protocols are compared on seed 0 of MNIST LeNet-5.
        seeds: The training seeds. By default those of the size.
        output: Where the results go. By default ``results/SIZE`` in the cache.
        bfloat16: Whether the deep models train in mixed precision.
        progress: Whether to show progress.
    """
    subjects = subjects or (SUBJECTS[:1] if size == "quick" else SUBJECTS)
    _check(size, subjects, questions, seeds or [])
    folder = Path(output or storage.cache_folder() / "results" / size).expanduser()
    if folder.resolve().is_relative_to(storage.EMBEDDED.resolve()):
        raise ValueError("The shipped results are never overwritten; choose another folder.")
    for name in subjects:
        dataset, model = name.split("-")
        effort = SIZES[size][model]
        for seed in seeds or effort.seeds:
            _check_size(folder / f"{name}-seed{seed}", size)
            subject = load_subject(dataset, model, seed, effort, bfloat16, progress)
            study(subject, questions, folder, size)
    return folder


def load_subject(
    dataset: str, model: str, seed: int, effort: Effort, bfloat16: bool, progress: bool
) -> Subject:
    """Return a subject, training its network unless that is embedded or in the cache."""
    if effort.embedded:
        data, trained = embedded_dataset(dataset), embedded_trained(dataset, model)
    else:
        data = load_dataset(dataset, tests=effort.tests)
        mixed = bfloat16 and not model.startswith("lenet")  # which gain nothing from it
        trained = train(dataset, model, seed=seed, data=data, bfloat16=mixed, progress=progress)
    data = data._replace(x_test=data.x_test[: effort.tests], y_test=data.y_test[: effort.tests])
    return Subject(trained, data, effort, progress=progress)


def study(subject: Subject, questions: Sequence[str], folder: Path, size: str) -> None:
    """Write one subject's card, outputs and answers."""
    home = folder / subject.name
    about: dict[str, Any] = {
        **subject.columns,
        "size": size,
        "weights_digest": subject.card["weights_digest"],
        "hardware": environment.hardware(),
        "versions": environment.versions(),
        "settings": {
            "effort": asdict(subject.effort),
            "attacks": attacks.SETTINGS,
            "pools": altered.SETTINGS,
            "crosscheck": crosscheck.SETTINGS,
            "selection": selection.SETTINGS,
        },
    }

    def write(question: str, tables: Tables) -> None:
        for table in tables.values():
            for column, value in reversed(subject.columns.items()):
                table.insert(0, column, value)
        records.write_record(home / f"{question}.json", about, tables)

    _retire(home, subject.card["weights_digest"])
    seen = subject.on_originals
    write("card", {"cards": _card(subject, sum(layer.shape[1] for layer in seen.layers))})
    if subject.seed == 0:
        wrong = seen.outputs.argmax(axis=1) != subject.data.y_test
        arrays = {"outputs": seen.outputs, "wrong": wrong}
        storage.save_arrays(home / "outputs.npz", arrays, compress=True)
    for question in questions:
        answer, is_asked = _QUESTIONS[question]
        if is_asked(subject):
            write(question, answer(subject))
            if subject.progress:
                tqdm.write(f"{subject.name}: {question} is recorded")


def _card(subject: Subject, neurons: int) -> pd.DataFrame:
    facts = ("accuracy", "seconds", "processor_seconds", "hardware", "bfloat16", "training_images")
    row = {"pool": "original", "method": "training"}
    row |= {name: subject.card[name] for name in (*facts, "weights_digest")}
    sizes = {"neurons": neurons, "parameters": subject.model.count_params()}
    return pd.DataFrame([row | sizes | subject.card["recipe"]])


def _earlier(home: Path, field: str) -> Any:
    """Return a field of the card that an earlier run left, or None if there is no intact card."""
    try:
        return records.read_record(home / "card.json")[field]
    except (OSError, ValueError):
        return None


def _retire(home: Path, weights_digest: str) -> None:
    """Move aside the records of an earlier training, so that a table never mixes two networks."""
    if (earlier := _earlier(home, "weights_digest")) not in (None, weights_digest):
        retired = home / f"replaced-{earlier}"
        retired.mkdir(exist_ok=True)
        # The card goes last, so that an interrupted move is finished by the next run.
        for path in sorted(home.glob("*.*"), key=lambda path: path.name == "card.json"):
            path.replace(retired / path.name)


def _check_size(home: Path, size: str) -> None:
    if (earlier := _earlier(home, "size")) not in (None, size):
        raise ValueError(f"{home} holds results of the size {earlier!r}; choose another folder.")


def _check(
    size: str, subjects: Sequence[str], questions: Sequence[str], seeds: Sequence[int]
) -> None:
    choices = {
        "size": ([size], SIZES),
        "subject": (subjects, SUBJECTS),
        "question": (questions, QUESTIONS),
    }
    for what, (chosen, known) in choices.items():
        if unknown := [name for name in chosen if name not in known]:
            raise ValueError(f"Unknown {what} {unknown[0]!r}; choose from {list(known)}.")
    if any(seed < 0 for seed in seeds):
        raise ValueError(f"Seeds cannot be negative: {list(seeds)}.")
    embedded = [name for name in SUBJECTS if name.startswith(EMBEDDED_DATASETS) and "lenet" in name]
    if size == "quick" and (set(subjects) - set(embedded) or any(seeds)):
        raise ValueError(
            f"The quick size has seed 0 of {embedded}; for others use the size 'book'."
        )
