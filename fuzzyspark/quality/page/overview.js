// The totals, what the given decisions did, and the table of columns.

const totals = data.totals;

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
  fill("totals", entries, data.run && entry("Threshold", String(data.run.threshold)));
  fill("learnt", data.run?.decided);
  byId("learnt").hidden = !data.run?.decided;
}

function showColumns() {
  const meter = (className, share) => element("span", { className: "meter" }, element("i", { className, style: `width: ${share * 100}%` }));
  const none = (text) => element("span", { className: "note" }, text);
  const allWeight = sum(data.columns.map((column) => column.weight ?? 0)) || 1;
  const row = (tag, cells) => element("tr", {}, cells.map((cell) => element(tag, {}, cell)));
  const lines = data.columns.map(({ name, kind, readAs, blanks, weight, placeholders, morePlaceholders }) =>
    row("td", [
      [name, readAs && [" ", none(readAs)]],
      typeof weight === "number" ? [meter("kept", weight / allWeight), percent(weight / allWeight)] : none(kind === "exact" ? "exact" : "–"),
      [meter("missed", blanks), percent(blanks)],
      placeholders?.length
        ? [placeholders.map((value) => element("code", {}, value)), morePlaceholders > 0 && none(`and ${morePlaceholders} more`)]
        : none(placeholders ? "none" : "–"),
    ]),
  );
  fill("columns", row("th", ["Column", "Weight", "Empty", "Placeholders"]), lines);
  const unpaired = data.fields.filter((field) => isLookup && field.kind !== "other" && field.right === null);
  byId("columns-note").textContent = sentences(
    data.run ? "Weight is a share of the evidence; blanks and placeholders give none." : "Weights and placeholders come from the run's summary: add --summary.",
    unpaired.slice(0, 3).map(({ left }) => `No reference column is shown for ${left}: copy it in the lookup, and name it with --on ${left}=COLUMN.`),
  );
}

function leftOut() {
  const part = (shown, all, name) => shown < all && `${whole(shown)} of ${whole(all)} ${name}`;
  const members = sum(data.items.map((item) => item.members.length));
  const lone = data.items.filter((item) => !item.members.length).length;
  const parts = present(
    isLookup
      ? [part(members, totals.matched + totals.further, "matches"), part(lone, totals.rows - totals.matched, "unmatched rows")]
      : [
          part(data.items.length - lone, totals.joined, "groups of 2 or more"),
          part(members, totals.matched, "duplicates"),
          part(lone, totals.groups - totals.joined, "lone rows"),
        ],
  );
  const chosen = `the most doubtful${isLookup ? "" : ", largest and loosest"}, and some from every score`;
  return sentences(
    parts.length > 0 && `This page holds a sample (${chosen}): ${parts.join("; ")}. Search sees only these. The totals and histogram count every row.`,
    data.fieldsLeftOut > 0 && `${counted(data.fieldsLeftOut, "column")} that the run did not compare are left out.`,
    onCards.some((row) => row.values.some(isCut)) && `Values are cut at ${data.maxCharacters} characters.`,
    !data.hasCandidates && totals.rows > 0 && "A written result does not hold the other candidates; a page made by the run itself, with --report, shows them.",
  );
}

showTotals();
showColumns();
fill("left-out", leftOut());
