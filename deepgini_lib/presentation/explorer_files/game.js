start("game", ({ rounds, budget, sheet, tests, mistakes }) => {
  const size = rounds[0].length;
  let round = 0, picks = new Set(), revealed = false;
  const status = html("div", { role: "status" });
  const action = button("", () => {
    if (picks.size < budget) return;
    if (revealed) [round, picks] = [(round + 1) % rounds.length, new Set()];
    revealed = !revealed;
    draw();
  });
  const cards = rounds[0].map((_, i) => button("", () => {
    if (revealed) return;
    if (!picks.delete(i) && picks.size < budget) picks.add(i);
    draw();
  }));

  function drawCard(test, i) {
    const place = `${(100 * i) / (size - 1)}% ${(100 * round) / Math.max(rounds.length - 1, 1)}%`;
    const style = `background-size: ${100 * size}% ${100 * rounds.length}%; background-position: ${place}`;
    const pickers = [picks.has(i) && "You", revealed && test.picked && "DeepGini"].filter(Boolean);
    const verdict = test.wrong ? `✗ said ${test.said}, is ${test.truth}` : `✓ said ${test.said}`;
    const lines = revealed ? [verdict, `ξ ${test.score}`] : [];
    cards[i].replaceChildren(
      html("span", { class: "dg-number" }, `no. ${i + 1}`),
      html("span", { class: "dg-image", style }),
      ...lines.map((text, line) => html("span", { class: test.wrong && !line ? "dg-mistake" : "" }, text)),
      html("b", { class: "dg-caption" }, pickers.join("\n")));
    fill(cards[i], { "aria-pressed": picks.has(i),
      "aria-label": [`Image no. ${i + 1}`, ...lines, ...pickers].join(", ") }, []);
  }

  function draw() {
    const shown = rounds[round];
    shown.forEach(drawCard);
    const found = (chosen) => shown.filter((test, i) => test.wrong && chosen(test, i)).length;
    status.textContent = revealed
      ? `You found ${found((_, i) => picks.has(i))} of the ${budget} mistakes. DeepGini found ` +
        `${found((test) => test.picked)}, from the model's outputs alone. ` +
        `Picking blindly finds ${(budget ** 2 / size).toFixed(1)} on average.`
      : `Round ${round + 1} of ${rounds.length}: you have picked ${picks.size} of ${budget}.` +
        (picks.size === budget ? " Your budget is spent; pick an image again to put it back." : "");
    action.textContent = revealed ? "Play another round" : "Reveal the labels";
    action.setAttribute("aria-disabled", picks.size < budget);
  }

  draw();
  return [
    div("", `The model got ${budget} of these ${size} images wrong, and you can pay for ${budget} ` +
      "labels. Which images do you pick?"),
    div("dg-note", "Mistakes are far easier to hit here than in the whole test set, which has " +
      `${count(mistakes)} in ${count(tests)}. Both kinds of image were drawn from it at random.`),
    html("div", { class: "dg-cards", style: `--sheet: url(${sheet})` }, cards),
    status, action,
  ];
});
