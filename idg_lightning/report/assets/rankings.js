// Each term comes with its share of its post's scores. This only adds them up.
const SHARE_UNITS = 10000;
const termIds = new Map(); // a phrase has tabs between its words
for (const post of posts) {
  post.terms = (post.terms ? post.terms.split("\n") : []).map((term) => termIds.get(term) ?? termIds.set(term, termIds.size).size - 1);
}
const termTexts = [...termIds.keys()];
const spoken = (term) => term.replaceAll("\t", " ");

// The post's shares for the view's class, and their sign. None if the method did not explain it for that class.
function sharesFor(post, view) {
  const byClass = post.shares[view.method] ?? {};
  if (byClass[view.index]) return [byClass[view.index], 1];
  const opposite = run.mirrors[view.method] && byClass[run.opposites[view.index]];
  return opposite ? [opposite, -1] : null;
}

function countsFor(post, view) {
  return post.terms.includes(termIds.get(view.term)) && sharesFor(post, view) !== null;
}

function rankTerms(selected, view, count) {
  const weights = new Float64Array(termTexts.length);
  const counts = new Int32Array(termTexts.length);
  const side = view.side === "for" ? 1 : -1;
  for (const post of selected) {
    const [shares, sign] = sharesFor(post, view) ?? [[], 0];
    for (let place = 0; place < shares.length; place++) {
      weights[post.terms[place]] += side * sign * shares[place];
      counts[post.terms[place]] += 1;
    }
  }
  const ranked = { words: [], phrases: [] };
  weights.forEach((total, id) => {
    if (total <= 0) return;
    const best = termTexts[id].includes("\t") ? ranked.phrases : ranked.words;
    const weight = total / SHARE_UNITS;
    if (best.length === count && weight <= best[count - 1].weight) return;
    best.push({ term: termTexts[id], weight, posts: counts[id] });
    best.sort((a, b) => b.weight - a.weight).splice(count);
  });
  return ranked;
}

// Why some of the posts are in no ranking; empty if all are.
function uncounted(selected, view) {
  const lacking = selected.filter((post) => !sharesFor(post, view));
  const withoutMethod = lacking.filter((post) => !post.shares[view.method]).length;
  const forOtherClass = lacking.length - withoutMethod;
  const causes = [];
  if (withoutMethod) causes.push(`${withoutMethod} without an explanation by ${view.method}`);
  if (forOtherClass) causes.push(`${forOtherClass} explained for another class (idg-explain --each-class explains all)`);
  return causes.length ? `Not counted: ${causes.join("; ")}.` : "";
}
