// The rows on the page, and the names that marks and decisions know them by.
// An item is one card: its `head` (an input or canonical row), its `members` (the run's matches) and its `candidates`.

const isLookup = data.task === "lookup";
const pageName = byId("data").dataset.hash;
const OTHER_SIDE = isLookup ? "right" : "left"; // a grouping has one table

for (const item of [...data.items, ...data.questions]) {
  item.head.side = "left";
  for (const row of [...item.members, ...item.candidates]) row.side = OTHER_SIDE;
}
for (const [side, rows] of Object.entries(data.moreRows)) rows.forEach((row) => (row.side = side));

const nameOf = (row) => row.key ?? JSON.stringify(row.values);
const isSameRow = (one, other) => one.side === other.side && nameOf(one) === nameOf(other);
const isCut = (value) => value !== null && [...value].length > data.maxCharacters;

// Each row once, without the scores that it has on some card.
const known = { left: new Map(), right: new Map() };
const onCards = [...data.items, ...data.questions].flatMap((item) => [item.head, ...item.members, ...item.candidates]);
for (const { key, values, side, absent } of [...onCards, ...Object.values(data.moreRows).flat()]) {
  if (!absent) known[side].set(nameOf({ key, values }), { key, values, side });
}
const knownRows = (side) => [...known[side].values()];
const rowNamed = (side, name) => known[side].get(name) ?? { key: name, values: data.fields.map(() => null), side, absent: true };

// A side whose key the run did not name takes it from a field that is chosen on the page.
const keyFields = recall(`${pageName}:keys`) ?? {};
const sidesWithoutKey = isLookup ? ["left", "right"].filter((side) => data.keys[side] === null) : [];
const keyName = (side) => data.keys[side] ?? data.fields[keyFields[side]]?.[side];
const keysKnown = () => sidesWithoutKey.every((side) => keyName(side) !== undefined);
const keyOf = (row) => (sidesWithoutKey.includes(row.side) ? row.values[keyFields[row.side]] : row.key) ?? null;

// The fields that could be a key: never blank or cut, and never the same for two rows that differ.
function possibleKeys(side) {
  return [...data.fields.keys()].filter((at) => {
    const values = knownRows(side).map((row) => row.values[at]);
    const usable = values.every((value) => value !== null && !isCut(value));
    return data.fields[at][side] !== null && !data.fields[at].isJoined && usable && new Set(values).size === values.length;
  });
}

function shortened(text, length) {
  const letters = [...text];
  return letters.length > length ? `${letters.slice(0, length / 2).join("")}…${letters.slice(-length / 2).join("")}` : text;
}

// For a sentence. The element keeps right-to-left text from reordering the words around it.
function mention(row) {
  const [value, key] = [row.values.find(Boolean), keyOf(row)];
  const quoted = (text, length) => element("bdi", {}, shortened(text, length));
  return value ? ["“", quoted(value, 60), "”", key !== null && [" (", quoted(key, 40), ")"]] : quoted(key ?? "a blank row", 40);
}
