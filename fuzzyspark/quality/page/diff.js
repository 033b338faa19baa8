// Which characters of one value the other lacks. Case, punctuation and word order are not differences.

const WORDS = /([\p{L}\p{N}\p{M}]+)/u;
const letters = (word) => word.match(/\P{M}\p{M}*|\p{M}+/gu);
const folded = (text) => text.normalize("NFC").toLowerCase();

// For each letter of `ours`, whether it is in a longest common subsequence with `theirs`.
function shared(ours, theirs) {
  const longest = Array.from({ length: ours.length + 1 }, () => new Uint16Array(theirs.length + 1));
  for (let i = ours.length - 1; i >= 0; i--) {
    for (let j = theirs.length - 1; j >= 0; j--) {
      longest[i][j] = ours[i] === theirs[j] ? longest[i + 1][j + 1] + 1 : Math.max(longest[i + 1][j], longest[i][j + 1]);
    }
  }
  const kept = ours.map(() => false);
  for (let i = 0, j = 0; i < ours.length && j < theirs.length; ) {
    if (ours[i] === theirs[j]) [kept[i++], j] = [true, j + 1];
    else if (longest[i + 1][j] >= longest[i][j + 1]) i++;
    else j++;
  }
  return kept;
}

// Removes from both lists the words of `ours` that stand in `theirs` as a run of up to `span` words.
function pairOff(ours, theirs, span) {
  for (const word of ours) {
    for (let start = 0; !word.paired && start < theirs.length; start++) {
      let joined = "";
      for (let end = start; end < Math.min(start + span, theirs.length) && !theirs[end].paired; end++) {
        joined += theirs[end].text;
        if (joined === word.text) [word, ...theirs.slice(start, end + 1)].forEach((each) => (each.paired = true));
      }
    }
  }
}

function markDifferences(value, other) {
  const pieces = value.split(WORDS); // words are at the odd places
  const wordsOf = (parts) => parts.filter((_, at) => at % 2).map((word) => ({ word, text: folded(word) }));
  const [ours, theirs] = [wordsOf(pieces), wordsOf(other.split(WORDS))];
  pairOff(ours, theirs, 1);
  pairOff(ours, theirs, 4); // "McDonald" and "Mc Donald"
  pairOff(theirs, ours, 4);
  const spare = theirs.filter((word) => !word.paired).map((word) => letters(word.text));

  return pieces.flatMap((piece, at) => {
    if (at % 2 === 0 || ours[(at - 1) / 2].paired) return piece;
    const own = letters(piece);
    let [best, bestShare] = [own.map(() => false), 0];
    for (const word of spare) {
      const kept = shared(own.map(folded), word);
      const abbreviates = kept[0] && folded(own[0]) === word[0] && sum(kept) === Math.min(own.length, word.length);
      const share = (2 * sum(kept)) / (own.length + word.length);
      if (share > bestShare && (share >= 0.6 || abbreviates)) [best, bestShare] = [kept, share];
    }
    const runs = [];
    own.forEach((letter, place) => {
      if (place && best[place] === best[place - 1]) runs.at(-1).text += letter;
      else runs.push({ text: letter, kept: best[place] });
    });
    return runs.map((run) => (run.kept ? run.text : element("mark", {}, run.text)));
  });
}
