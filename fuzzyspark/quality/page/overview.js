// The totals, the histogram with its slider, and the table of columns.

const totals = data.totals;
const runThreshold = typeof data.run?.threshold === "number" ? data.run.threshold : null;
const lowestStep = data.histogram.findIndex((count) => count > 0);
const runStep = runThreshold === null ? Math.max(lowestStep, 0) : stepOf(runThreshold);
// A candidate that met a numeric threshold was turned down by another rule, which a new threshold would not lift.
const missed = data.histogram.map((_, at) => {
  const byThreshold = runThreshold === null || at / 100 < runThreshold;
  return (byThreshold && data.nearMisses?.histogram[at]) || 0;
});
let triedStep = null; // where the slider was moved to

function showTotals() {
  const share = (count) => totals.rows > 0 && element("small", {}, percent(count / totals.rows));
  const entry = (name, ...value) => element("div", {}, element("dt", {}, name), element("dd", {}, value));
  const part = (name, count) => entry(name, whole(count), share(count));
  const entries = isLookup
    ? [
        entry("Input rows", whole(totals.rows)),
        part("Matched", totals.matched),
        totals.solid !== null && [entry("Solid", whole(totals.solid)), entry("Likely", whole(totals.matched - totals.solid))],
        part("Unmatched", totals.rows - totals.matched),
        totals.further > 0 && entry("Further matches", whole(totals.further)),
      ]
    : [
        entry("Rows", whole(totals.rows)),
        entry("Groups", whole(totals.groups)),
        part("Duplicates", totals.matched),
        entry("Groups of 2 or more", whole(totals.joined)),
        entry("Largest group", whole(totals.largest)),
      ];
  entries.push(data.run && entry("Threshold", String(data.run.threshold)));
  byId("totals").append(...entries.flat().filter(Boolean));
}

function showChart() {
  const heights = data.histogram.map((count, at) => count + missed[at]);
  // Exact copies often outnumber everything else, and would flatten the part that matters.
  const top = Math.min(Math.max(...heights), 1.5 * Math.max(...heights.slice(0, 100))) || heights[100];
  const bars = heights.map((height, at) => {
    const piece = (className, count) =>
      count > 0 && element("i", { className, style: `height: max(2px, ${(100 * count) / Math.max(top, height)}%)` });
    const title = `${(at / 100).toFixed(2)}: ${whole(data.histogram[at])}` + (missed[at] ? `, and ${whole(missed[at])} turned down` : "");
    return element("div", { className: "bar", title, style: `left: ${at}%` }, piece("kept", data.histogram[at]), piece("missed", missed[at]));
  });
  const place = runThreshold ?? runStep / 100;
  const label = runThreshold === null ? `${data.run ? "auto: " : ""}lowest accepted ${twoPlaces(place)}` : `threshold ${runThreshold}`;
  const line = element("div", { id: "threshold", className: `line ${place > 0.7 ? "flipped" : ""}`, style: `left: ${place * 100}%` }, element("span", {}, label));
  byId("chart").append(...bars, element("div", { id: "cursor", className: "line", hidden: true }));
  if (runThreshold !== null || lowestStep >= 0) byId("chart").append(line);
  byId("chart").ariaLabel = `Histogram of ${counted(totals.matched, "score")}; ${label}`;
  byId("axis").append(...["0", "0.2", "0.4", "0.6", "0.8", "1"].map((tick) => element("span", {}, tick)));
  byId("scores-title").textContent = isLookup ? "Similarity of each row's best match" : "Similarity of each duplicate to its canonical row";

  const key = (className, name) => element("span", {}, element("i", { className }), name);
  byId("legend").append(key("kept", "accepted"), key("cut", "under the slider"), sum(missed) ? key("missed", "turned down") : "");
  byId("caveat").textContent = [...caveats(), heights[100] > top && `The bar at 1 (${whole(heights[100])}) is cut short.`].filter(Boolean).join(" ");
}

function caveats() {
  const near = data.nearMisses;
  return [
    data.run?.threshold === "auto" && "This run decided by confidence, not by a cut on this scale.",
    data.run && data.run.rows !== totals.rows && `The summary is of a run of ${counted(data.run.rows, "row")}, not of exactly these.`,
    !isLookup && "Rows that leave a group may regroup among themselves.",
    near?.scale > 1 && `Turned-down candidates are estimated from a sample of ${whole(near.sampled)}.`,
    isLookup && !data.run && "Add --summary to see the run's threshold and the candidates that it turned down.",
  ];
}

function whatIf() {
  const strong = (text) => element("b", {}, text);
  if (triedStep === null) return ["Drag the slider to see what another threshold would accept."];
  const kept = sum(data.histogram.slice(triedStep));
  const gained = Math.min(sum(missed.slice(triedStep)), totals.rows - totals.matched);
  const about = gained ? "about " : ""; // other rules, such as one-to-one, may turn a candidate down again
  const unseen = triedStep < runStep && !data.nearMisses && totals.matched < totals.rows;
  const lost = `${whole(totals.matched - kept)} of this run's ${whole(totals.matched)}`;
  const start = ["At ", strong((triedStep / 100).toFixed(2)), ", "];
  const blind = ". The result does not hold lower scores: run again with this threshold to see what it adds.";
  if (!isLookup) return [start, strong(counted(kept, "duplicate")), ` would stay and ${lost} would leave`, unseen ? blind : "."];
  const accepted = `${unseen ? "at least " : about}${counted(kept + gained, "row")}`;
  return [start, strong(accepted), ` would match: ${lost} dropped`, gained > 0 && `, ${about}${whole(gained)} added`, unseen ? blind : "."];
}

function showTried() {
  byId("slider").value = (triedStep ?? runStep) / 100;
  byId("slider").style.setProperty("--at", `${triedStep ?? runStep}%`);
  byId("what-if").replaceChildren(element("span", {}, whatIf()));
  byId("reset").hidden = byId("cursor").hidden = triedStep === null;
  byId("cursor").style.left = `${triedStep}%`;
  document.querySelectorAll(".bar").forEach((bar, at) => bar.classList.toggle("under", at < (triedStep ?? runStep)));
}

function showColumns() {
  const meter = (className, share) => element("span", { className: "meter" }, element("i", { className, style: `width: ${share * 100}%` }));
  const none = (text) => element("span", { className: "note" }, text);
  const allWeight = sum(data.columns.map((column) => column.weight ?? 0)) || 1;
  const row = (tag, cells) => element("tr", {}, cells.map((cell) => element(tag, {}, cell)));
  const lines = data.columns.map(({ name, kind, blanks, weight, placeholders, morePlaceholders }) =>
    row("td", [
      name,
      typeof weight === "number" ? [meter("kept", weight / allWeight), percent(weight / allWeight)] : none(kind === "exact" ? "exact" : "–"),
      [meter("missed", blanks), percent(blanks)],
      placeholders?.length
        ? [placeholders.map((value) => element("code", {}, value)), morePlaceholders > 0 && none(`and ${morePlaceholders} more`)]
        : none(placeholders ? "none" : "–"),
    ]),
  );
  byId("columns").append(row("th", ["Column", "Weight", "Blank", "Placeholders"]), ...lines);
  const unpaired = data.fields.filter((field) => isLookup && field.kind !== "other" && field.right === null);
  byId("columns-note").textContent = [
    data.run ? "Weight is a share of the evidence; blanks and placeholders give none." : "Weights and placeholders come from the run's summary: add --summary.",
    ...unpaired.slice(0, 3).map(({ left }) => `No reference column is shown for ${left}: copy it in the lookup, and name it with --on ${left}=COLUMN.`),
  ].join(" ");
}

showTotals();
showChart();
showTried();
showColumns();
