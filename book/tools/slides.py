"""Make each slide deck one HTML file, with the figures and numbers of the stored notebooks.

book/teaching/slides.md describes a deck's text.
"""

import html
import json
import re
from importlib.util import find_spec
from pathlib import Path

import jinja2
from markdown_it import MarkdownIt
from mdit_py_plugins.dollarmath import dollarmath_plugin

from book.tools.address import ROOT
from book.tools.chapter import NOTEBOOKS

DECKS = ROOT / "book" / "teaching" / "slides"
RULE = "\n---\n"  # between two slides


class DeckError(ValueError):
    """A deck asks for something that the book does not have."""


def _tex(tex: str, options: dict) -> str:
    return (r"\[%s\]" if options["display_mode"] else r"\(%s\)") % html.escape(tex)


MARKDOWN = MarkdownIt().enable("table").use(dollarmath_plugin, renderer=_tex)


def _only(found: set[str], asked: str, choices: list[str]) -> str:
    if len(found) != 1:
        listed = "".join(f"\n  {choice}" for choice in choices)
        raise DeckError(f"{asked} has {len(found)} matches, not one. There are:{listed}")
    return found.pop()


class Book:
    """What a deck can take from a chapter, which it names by its number."""

    def __init__(self, notebooks: Path) -> None:
        self.paths = {path.name: path for path in sorted(notebooks.glob("*.ipynb"))}

    def _read(self, chapter: int) -> dict:
        found = {name for name in self.paths if name.startswith(f"{chapter:02}_")}
        name = _only(found, f"Chapter {chapter}", list(self.paths))
        return json.loads(self.paths[name].read_bytes())

    def figure(self, chapter: int, words: str) -> str:
        """Return the figure whose alt text holds `words`."""
        pictures = {
            alt: "".join(output["data"]["image/png"]).replace("\n", "")
            for cell in self._read(chapter)["cells"]
            for output in cell.get("outputs", [])
            if (alt := output.get("metadata", {}).get("image/png", {}).get("alt"))
        }
        found = {alt for alt in pictures if words in alt}
        alt = _only(found, f"figure({chapter}, {words!r})", list(pictures))
        image = f'<img alt="{html.escape(alt)}" src="data:image/png;base64,{pictures[alt]}">'
        return f"<figure>{image}</figure>"

    def number(self, chapter: int, field: str) -> str:
        """Return what the chapter's prose shows for `field`, the text between its double braces."""
        known = [
            pair
            for probe in self._read(chapter)["metadata"]["probes"]
            if probe["kind"] == "numbers"
            for pair in zip(
                re.findall(r'f"""\{(.+?)\}"""', probe["code"]),
                json.loads(probe["text"]),
                strict=True,
            )
        ]
        found = {value for name, value in known if name == field}
        return _only(found, f"number({chapter}, {field!r})", [" -> ".join(pair) for pair in known])

    def takeaways(self, chapter: int) -> str:
        """Return the list under the chapter's heading "Take-aways"."""
        cells = self._read(chapter)["cells"]
        text = "\n\n".join("".join(c["source"]) for c in cells if c["cell_type"] == "markdown")
        found = set(re.findall(r"(?m)^## Take-aways\n\n((?:.+\n)+)", text))
        points = _only(found, f"takeaways({chapter})", re.findall(r"(?m)^## .*", text))
        return re.sub(r"\[([^\]]+)\]\([^)]+\)", r"\1", points)  # a lone file has nothing to link to


def _anchor(slide: str) -> str:
    heading = slide.strip().partition("\n")[0]
    return "-".join(re.findall(r"\w+", heading.lower()))


def _borrow(folder: Path, name: str, first: str, last: str) -> str:
    """Return the text of another deck's slides, from the address `first` to `last`."""
    decks = sorted(deck.stem for deck in folder.glob("*.md"))
    _only({name} & set(decks), f"slides({name!r})", decks)
    slides = (folder / f"{name}.md").read_text("utf-8").split(RULE)
    anchors = [_anchor(slide) for slide in slides]
    for anchor in (first, last):
        _only({anchor} & set(anchors), f"slides({name!r}, {anchor!r})", anchors)
    return RULE.join(slides[anchors.index(first) : anchors.index(last) + 1]).strip()


def _shipped(package: str, path: str) -> str:
    return (Path(find_spec(package).origin).parent / path).read_text("utf-8")


def render(deck: Path, notebooks: Path = NOTEBOOKS) -> str:
    """Return a deck as a page that needs no other file."""
    book = Book(notebooks)
    names = {"figure": book.figure, "number": book.number, "takeaways": book.takeaways}

    def fill(text: str) -> str:
        return jinja2.Template(text, undefined=jinja2.StrictUndefined).render(
            names, slides=lambda name, first, last: fill(_borrow(deck.parent, name, first, last))
        )

    try:
        text = fill(deck.read_text("utf-8"))
    except (DeckError, jinja2.TemplateError) as error:
        raise DeckError(f"{deck.name}: {error}") from error
    slides = [slide.split("\nNotes:") for slide in text.split(RULE)]
    for number, parts in enumerate(slides, 1):
        if len(parts) != 2:
            raise DeckError(f'{deck.name}: slide {number} needs one line that starts "Notes:".')
    return jinja2.Template(Path(__file__).with_name("deck.html.in").read_text("utf-8")).render(
        title=text.splitlines()[0].removeprefix("# "),
        slides=[(_anchor(body), *map(MARKDOWN.render, (body, notes))) for body, notes in slides],
        reveal=lambda path: _shipped("sphinx_revealjs", f"_static/revealjs/{path}"),
        mathjax=_shipped("sphinx-mathjax-offline", "static/mathjax/tex-svg.js"),
    )


def write_decks(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for deck in sorted(DECKS.glob("*.md")):
        (folder / f"{deck.stem}.html").write_text(render(deck), "utf-8")
