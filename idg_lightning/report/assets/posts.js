// The posts, and which of them a view selects. A view is the page's state, as address.js reads it.
const run = JSON.parse(document.getElementById("run").textContent);
const posts = [];
for (const pack of document.querySelectorAll("script.posts")) {
  JSON.parse(pack.textContent).forEach((post, place) => posts.push(Object.assign(post, { pack, place })));
}

const decides = run.activation !== "none";
const namesOf = (indices) => indices.map((index) => run.classes[index]).join(", ") || "none";
const trueClasses = (post) => run.labelled.filter((index) => post.truth[index]);
const isLabelled = (post) => run.labelled.some((index) => index in post.truth);
const isFalsePositive = (post, index) => post.truth[index] === false && post.now.includes(index);
const isFalseNegative = (post, index) => post.truth[index] === true && !post.now.includes(index);
const isWrong = (post) => run.labelled.some((index) => isFalsePositive(post, index) || isFalseNegative(post, index));

const OUTCOMES = {
  "false positives": isFalsePositive,
  "false negatives": isFalseNegative,
  "all errors": isWrong,
  correct: (post) => isLabelled(post) && !isWrong(post),
};
const KINDS = {
  cut: (post) => post.cut,
  "not converged": (post) => post.unconverged.length > 0,
  changed: (post) => post.before !== null,
};

// As Head.decide, with the threshold of one class moved.
function decisionAt(post, index, threshold) {
  const reaches = post.probabilities[index] >= threshold;
  if (run.activation === "softmax") {
    const rival = post.probabilities.map((probability, other) => (other === index ? -1 : probability));
    return [reaches ? index : rival.indexOf(Math.max(...rival))];
  }
  const decided = post.decided.filter((other) => other !== index && other !== run.withoutOutput);
  if (reaches) decided.unshift(index);
  if (run.withoutOutput !== null && !decided.some((one) => run.labelled.includes(one))) decided.push(run.withoutOutput);
  return decided;
}

// Sets each post's `now`: the classes that are decided for under the view's threshold.
function decide(view) {
  for (const post of posts) {
    post.now = view.threshold === "" ? post.decided : decisionAt(post, view.index, Number(view.threshold));
  }
}

function hasClass(indices, chosen) {
  return chosen === "" || (chosen === "-" ? indices.length === 0 : indices.some((index) => run.classes[index] === chosen));
}

// The posts that the view's filters leave, whatever is decided for them.
function population(view) {
  const query = view.search.trim().toLowerCase();
  const hasText = (post) => (post.haystack ??= `${post.id}\n${post.text.replaceAll("\n", " ")}`.toLowerCase()).includes(query);
  return posts.filter((post) => (!view.group || post.groups.includes(view.group))
    && (!view.only || KINDS[view.only](post))
    && (!query || hasText(post))
    && (!view.term || countsFor(post, view)));
}

function selection(candidates, view) {
  return candidates.filter((post) => hasClass(post.now, view.predicted)
    && (!view.true || hasClass(trueClasses(post), view.true))
    && (!view.outcome || OUTCOMES[view.outcome](post, view.index)));
}
