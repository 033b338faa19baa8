// The histogram and its slider, on the scale that the run decided by. It gives a count for another run only where
// that run keeps these matches and applies another cut-off to them, and it names the option that does so.

const byConfidence = data.scale === "confidence";
const scaled = (row) => (byConfidence ? row.confidence : row.score);
const runThreshold = typeof data.run?.threshold === "number" ? data.run.threshold : null;
const lowestStep = data.histogram.findIndex((count) => count > 0);
const runStep = runThreshold === null ? Math.max(lowestStep, 0) : stepOf(runThreshold);
// A candidate that met a numeric threshold was turned down by another rule, which a new threshold would not lift.
const missed = data.histogram.map((_, at) => {
  const byThreshold = runThreshold === null || at / 100 < runThreshold;
  return (byThreshold && data.nearMisses?.histogram[at]) || 0;
});
let triedStep = null; // where the slider was moved to

function showChart() {
  const heights = data.histogram.map((count, at) => count + missed[at]);
  // Sure matches often outnumber everything else, and would flatten the part that matters.
  const top = Math.min(Math.max(...heights), 1.5 * Math.max(...heights.slice(0, 99))) || Math.max(...heights);
  const bars = heights.map((height, at) => {
    const piece = (className, count) =>
      count > 0 && element("i", { className, style: `height: max(2px, ${(100 * count) / Math.max(top, height)}%)` });
    const title = `${(at / 100).toFixed(2)}: ${whole(data.histogram[at])}` + (missed[at] ? `, and ${whole(missed[at])} turned down` : "");
    return element("div", { className: "bar", title, style: `left: ${at}%` }, piece("kept", data.histogram[at]), piece("missed", missed[at]));
  });
  const place = runThreshold ?? runStep / 100;
  const label = runThreshold === null ? `${data.run ? "auto: " : ""}lowest accepted ${twoPlaces(place)}` : `threshold ${runThreshold}`;
  const line = element("div", { id: "threshold", className: `line ${place > 0.6 ? "flipped" : ""}`, style: `left: ${place * 100}%` }, element("span", {}, label));
  fill("chart", bars, element("div", { id: "cursor", className: "line", hidden: true }), (runThreshold !== null || lowestStep >= 0) && line);
  byId("chart").ariaLabel = `Histogram of ${counted(totals.matched, "score")}; ${label}`;
  fill("axis", ["0", "0.2", "0.4", "0.6", "0.8", "1"].map((tick) => element("span", {}, tick)));
  fill("scores-title", byConfidence ? "Confidence" : "Similarity", isLookup ? " of each row's best match" : " of each duplicate to its canonical row");

  const key = (className, name) => element("span", {}, element("i", { className }), name);
  fill("legend", key("kept", "accepted"), key("cut", "under the slider"), sum(missed) > 0 && key("missed", "turned down"));
  byId("caveat").textContent = sentences(
    data.run?.threshold === "auto" && !byConfidence && "This run decided by confidence, not by a cut on this scale.",
    data.run && data.run.rows !== totals.rows && `The summary is of a run of ${counted(data.run.rows, "row")}, not of exactly these.`,
    data.nearMisses?.scale > 1 && `Turned-down candidates are estimated from a sample of ${whole(data.nearMisses.sampled)}.`,
    isLookup && !data.run && "Add --summary to see what a run with another threshold would give.",
    [99, 100].map((at) => heights[at] > top && `The bar at ${at / 100} (${whole(heights[at])}) is cut short.`),
  );
}

function whatIf() {
  if (triedStep === null) return ["Drag the slider to see what another cut-off would do."];
  const strong = (text) => element("b", {}, text);
  const value = (triedStep / 100).toFixed(2);
  const under = sum(data.histogram.slice(0, triedStep));
  if (!isLookup || (runThreshold === null && !byConfidence)) {
    const caution = isLookup ? "A run with that threshold may choose other matches" : "A run with that threshold forms its groups afresh";
    return [strong(whole(under)), ` of this run's ${whole(totals.matched)} score under ${value}. ${caution}, so only that run can tell its count.`];
  }
  if (byConfidence && triedStep < runStep) {
    return [`No setting lowers the bar of "auto". Mark the right pairs as the same, and the next run learns from them.`];
  }
  const dropped = under - sum(data.decidedHistogram.slice(0, triedStep));
  const gained = byConfidence ? 0 : Math.min(sum(missed.slice(triedStep)), totals.rows - totals.matched);
  const unseen = triedStep < runStep && !data.nearMisses && totals.matched < totals.rows;
  // Additions are estimates, and under one_to_one a row that loses its match may take another.
  const about = unseen ? "at least " : gained || (data.oneToOne && byConfidence) ? "about " : "";
  return [
    ["With ", element("code", {}, `${byConfidence ? "--likely-confidence" : "--threshold"} ${value}`), ", "],
    [strong(about + counted(totals.matched - dropped + gained, "row")), ` would match: ${whole(dropped)} of this run's ${whole(totals.matched)} dropped`],
    gained > 0 ? `, about ${whole(gained)} added.` : ".",
  ];
}

function showTried() {
  byId("slider").value = (triedStep ?? runStep) / 100;
  byId("slider").style.setProperty("--at", `${triedStep ?? runStep}%`);
  fill("what-if", whatIf());
  byId("reset").hidden = byId("cursor").hidden = triedStep === null;
  byId("cursor").style.left = `${triedStep}%`;
  document.querySelectorAll(".bar").forEach((bar, at) => bar.classList.toggle("under", at < (triedStep ?? runStep)));
}

showChart();
showTried();
