// Searching the page's rows by their values and ids. Case and accents do not count.

const searchable = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
const query = () => byId("search").value.trim();
const searchTerms = () => searchable(query()).split(/\s+/).filter(Boolean);
const textOf = (row) => (row.text ??= searchable([row.key, ...row.values].join("\n")));
const ownRows = (item) => [item.head, ...item.members, ...(item.isOutcome ? [] : item.candidates)];
const hasWantedId = (row) => keyOf(row) === query();

// Those that hold every term, with the row whose id was typed first.
function searched(items) {
  const terms = searchTerms();
  if (!terms.length) return items;
  const found = items.filter((item) => terms.every((term) => ownRows(item).some((row) => textOf(row).includes(term))));
  return sorted(found, (item) => !ownRows(item).some(hasWantedId));
}

// The row of a card that the search is after.
function foundRow(item) {
  const terms = searchTerms();
  const hits = (row) => [...terms, terms.join(" ")].filter((term) => textOf(row).includes(term)).length;
  return sorted(ownRows(item), (row) => !hasWantedId(row), (row) => -hits(row))[0];
}

// Hits may cross the marks of differences, so they are highlighted as ranges, which leave the elements alone.
function highlightHits() {
  const terms = searchTerms();
  const ranges = terms.length ? [...byId("list").querySelectorAll("bdi")].flatMap((node) => rangesOf(node, terms)) : [];
  CSS.highlights?.set("hit", new Highlight(...ranges));
}

function rangesOf(node, terms) {
  const places = []; // for each unit of the searchable text: its text node, and the span there that it came from
  let text = "";
  for (const walker = document.createTreeWalker(node, NodeFilter.SHOW_TEXT); walker.nextNode(); ) {
    for (const { 0: letter, index } of walker.currentNode.data.matchAll(/./gsu)) {
      text += searchable(letter);
      while (places.length < text.length) places.push({ node: walker.currentNode, start: index, end: index + letter.length });
    }
  }
  const ranges = [];
  for (const term of terms) {
    for (let at = text.indexOf(term); at >= 0; at = text.indexOf(term, at + term.length)) {
      const [first, last, range] = [places[at], places[at + term.length - 1], new Range()];
      range.setStart(first.node, first.start);
      range.setEnd(last.node, last.end);
      ranges.push(range);
    }
  }
  return ranges;
}
