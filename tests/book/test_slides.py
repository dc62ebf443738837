"""Decks take their figures and numbers from the notebooks, or say clearly that they cannot."""

import re

import nbformat
import pytest
from bs4 import BeautifulSoup
from nbformat.v4 import new_code_cell, new_markdown_cell, new_output

from book.tools import chapter, slides


@pytest.fixture
def render(tmp_path):
    """Render a deck against one chapter, finished by the book's own generator."""

    def figure(alt, pixels):
        picture = new_output("display_data", {"image/png": pixels})
        return new_code_cell(metadata={"alt": alt}, outputs=[picture])

    text = (
        "{{ k }} of {{ n:, }}, then {{ k }}.\n\n## Take-aways\n\n- See [this](02.ipynb).\n\nMore."
    )
    probe, prose = chapter._with_number_probe(new_markdown_cell(text))
    probe.outputs = [new_output("stream", text='["3", "1,000", "4"]')]
    cells = [figure('A "rising" curve.', "AAAA"), figure("A flat curve.", "BBBB"), probe, prose]
    nbformat.write(chapter.finish(cells), tmp_path / "01_toy.ipynb")

    def render(text):
        (tmp_path / "talk.md").write_text(text, "utf-8")
        return BeautifulSoup(slides.render(tmp_path / "talk.md", tmp_path), "html.parser")

    return render


def test_deck_shows_what_the_chapter_shows(render):
    first, second = render(
        '# A talk\n\n{{ figure(1, "rising") }}\n\nNotes: Of {{ number(1, "n:,") }}.\n\n---\n\n'
        "## Why $x$?\n\n{{ takeaways(1) }}\nNotes: None."
    ).select("section")
    assert first.img.attrs == {"alt": 'A "rising" curve.', "src": "data:image/png;base64,AAAA"}
    assert first.aside.text.strip() == "Of 1,000."
    assert (second["id"], second.h2.text) == ("why-x", r"Why \(x\)?")
    assert second.ul.text.strip() == "See this."


def test_deck_borrows_a_run_of_slides(render, tmp_path):
    other = [f'## Part {name}\n\nNotes: Of {{{{ number(1, "n:,") }}}}.\n' for name in "abcd"]
    (tmp_path / "other.md").write_text("\n---\n\n".join(other), "utf-8")
    found = render('# A talk\n\nNotes: None.\n\n---\n\n{{ slides("other", "part-b", "part-c") }}')
    assert [section["id"] for section in found.select("section")] == ["a-talk", "part-b", "part-c"]
    assert found.select("aside")[-1].text.strip() == "Of 1,000."


def test_plans_name_the_slides_that_their_links_open():
    """A link's text is the slide's heading, and a range after it starts at the slide's number."""
    decks = {
        deck.stem: re.findall(r'<section id="(.*?)">', slides.render(deck))
        for deck in slides.DECKS.glob("*.md")
    }
    assert all(len(set(anchors)) == len(anchors) for anchors in decks.values())
    for plan in ("lecture", "module"):
        text = (slides.DECKS.parent / f"{plan}.md").read_text("utf-8")
        links = re.findall(r'"slides/(\w+)\.html#?(.*?)">(.*?)</a>, (\d+)–(\d+)', text)
        assert len(links) >= 6
        for deck, anchor, heading, first, last in links:
            opened = anchor or decks[deck][0]
            assert opened == slides._anchor(heading) == decks[deck][int(first) - 1]
            assert int(first) < int(last) <= len(decks[deck])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{{ figure(1, "falling") }}', r"figure\(1, 'falling'\) has 0 matches(?s:.*)A flat curve"),
        ('{{ figure(1, "curve") }}', "2 matches"),
        ('{{ figure(2, "curve") }}', "Chapter 2 has 0 matches"),
        ('{{ number(1, "n") }}', r"0 matches(?s:.*)n:, -> 1,000"),
        ('{{ number(1, "k") }}', "2 matches"),
        ('{{ slides("gone", "a", "b") }}', r"slides\('gone'\) has 0 matches"),
        ('{{ slides("talk", "a", "b") }}', r"slides\('talk', 'a'\) has 0 matches"),
        ("{{ picture }}", "undefined"),
        ("# A talk with no notes", "slide 1 needs"),
    ],
)
def test_what_is_gone_or_ambiguous_stops_the_build(render, text, message):
    with pytest.raises(slides.DeckError, match=f"talk.md: .*{message}"):
        render(text)
