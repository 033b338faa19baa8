// Judge the disagreements of two results, and say from the answers which result is right how often.

const CARDS_AT_A_TIME = 50;
const Z_95 = 1.959964;
const LETTERS = ["A", "B"];
const pageId = `compare:${byId("data").dataset.hash}:`;
// By the place of a disagreement: for each of its candidates, whether that is the same as the row.
const answers = new Map();

// The Wilson score interval of a share, at 95%.
function interval(hits, count) {
  const middle = (hits + Z_95 ** 2 / 2) / (count + Z_95 ** 2);
  const half = (Z_95 * Math.sqrt((hits * (count - hits)) / count + Z_95 ** 2 / 4)) / (count + Z_95 ** 2);
  return [Math.max(middle - half, 0), Math.min(middle + half, 1)];
}

// A result that chose a candidate is right if that is the same. One that chose none is right if none is.
function isRight(side, { candidates }, same) {
  const chosen = candidates.findIndex((candidate) => candidate.side === side);
  return chosen < 0 ? !same.includes(true) : same[chosen];
}

function showVerdict() {
  const judged = [...answers].map(([at, same]) => ["old", "new"].map((side) => isRight(side, data.sample[at], same)));
  byId("download").disabled = !judged.length;
  if (!judged.length) return fill("verdict", "Judge some disagreements to learn which result is right more often.");
  const isWhole = judged.length === data.disagreements;
  const shares = ["old", "new"].map((side, at) => {
    const right = sum(judged.map((both) => both[at]));
    const range = interval(right, judged.length).map(percent).join(" to ");
    const share = percent(right / judged.length) + (isWhole ? "" : `; 95% interval ${range}`);
    return element("p", {}, `The ${side} result is right in ${right} of ${judged.length} judged (${share}).`);
  });
  const decisive = judged.filter(([old, fresh]) => old !== fresh);
  const wins = sum(decisive.map(([, fresh]) => fresh));
  const [low, high] = isWhole || !decisive.length ? Array(2).fill(wins / decisive.length) : interval(wins, decisive.length);
  const undecided = isWhole ? "Neither result is better." : "It is too early to say which is better.";
  const better = low > 0.5 ? "new" : high < 0.5 ? "old" : null;
  fill("verdict", shares, element("b", {}, better ? `The ${better} result is better.` : undecided));
}

function rowOf(entry, others, className, letter) {
  const against = others.flatMap((other) => other.values.map(([, value]) => value)).join(" ");
  const values = entry.values.map(([name, value]) =>
    element("div", {}, element("small", {}, name), element("bdi", {}, markDifferences(value, against))),
  );
  return element(
    "div",
    { className: `row ${className}` },
    element("div", { className: "label" }, letter && element("b", {}, `${letter} `), element("bdi", {}, entry.key.join(" / "))),
    element("div", { className: "values" }, values.length ? values : element("span", { className: "blank" }, "no values")),
  );
}

function cardOf(disagreement, at) {
  const { candidates } = disagreement;
  const choices =
    candidates.length === 1
      ? { Same: [true], Different: [false] }
      : { "A is right": [true, false], "B is right": [false, true], Both: [true, true], Neither: [false, false] };
  const origin = element("span", { className: "note" });
  const buttons = Object.entries(choices).map(([label, same]) =>
    element("button", { className: same.includes(true) ? "same" : "different", onclick: () => answer(same) }, label),
  );
  const card = element(
    "div",
    { className: "card comparison" },
    rowOf(disagreement, candidates, "head"),
    candidates.map((each, place) => rowOf(each, [disagreement], "candidate", candidates.length > 1 && LETTERS[place])),
    element("p", { className: "actions answers" }, buttons, origin),
  );

  function show() {
    const given = String(answers.get(at));
    Object.values(choices).forEach((same, place) => buttons[place].setAttribute("aria-pressed", String(same) === given));
    const said = candidates.map(({ side }, place) =>
      candidates.length > 1 ? `The ${side} result chose ${LETTERS[place]}.` : `Only the ${side} result matched them.`,
    );
    origin.textContent = answers.has(at) ? sentences(said) : "";
  }

  // Giving the same answer again takes it back.
  function answer(same) {
    if (String(answers.get(at)) === String(same)) answers.delete(at);
    else answers.set(at, same);
    remember(pageId + at, { at, same: answers.get(at) });
    show();
    showVerdict();
    if (answers.has(at)) card.nextElementSibling?.querySelector("button").focus();
  }

  card.addEventListener("refresh", show);
  show();
  return card;
}

function showMore() {
  const start = byId("cards").children.length;
  byId("cards").append(...data.sample.slice(start, start + CARDS_AT_A_TIME).map((each, at) => cardOf(each, start + at)));
  byId("more").hidden = byId("cards").children.length === data.sample.length;
}

function download() {
  const lines = [...answers].flatMap(([at, same]) =>
    data.sample[at].candidates.map((candidate, place) =>
      [csvCell(data.sample[at].id), csvCell(candidate.id), same[place] ? "same" : "different"].join(),
    ),
  );
  save("decisions.csv", ["left,right,decision", ...lines, ""].join("\r\n"));
}

// Each answer is stored by itself, so that two tabs never erase each other's.
function recallAnswers() {
  for (const { at, same } of recallAll(pageId)) same ? answers.set(at, same) : answers.delete(at);
  for (const card of byId("cards").children) card.dispatchEvent(new Event("refresh"));
  showVerdict();
}

const totals = { Rows: whole(data.rows), Agreement: percent(data.agreement), Disagreements: whole(data.disagreements) };
fill("totals", Object.entries(totals).map(([name, value]) => element("div", {}, element("dt", {}, name), element("dd", {}, value))));
fill("findings", data.findings.map((line) => element("p", {}, line)));
byId("judging").hidden = !data.sample.length;
byId("download").onclick = download;
byId("more").onclick = showMore;
addEventListener("storage", recallAnswers);
showMore();
recallAnswers();
