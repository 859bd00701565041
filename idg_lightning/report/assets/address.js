// The view lives in the address, so that Back, a reload and a copied link all keep it.
const withOutput = run.classes.filter((_, index) => index !== run.withoutOutput);
const timesExplained = run.classes.map((_, index) => posts.filter((post) => post.explained === index).length);
const commonest = withOutput.toSorted((a, b) => timesExplained[run.classes.indexOf(b)] - timesExplained[run.classes.indexOf(a)])[0];
const groups = [...new Set(posts.flatMap((post) => post.groups))].sort();

const DEFAULTS = {
  search: "", class: withOutput.find((name) => name === run.classes[run.positive]) ?? commonest, outcome: "", predicted: "", true: "",
  group: "", only: "", method: run.methods[0] ?? "", threshold: "", side: "for", term: "", post: "",
};
const CHOICES = {
  class: withOutput, outcome: Object.keys(OUTCOMES), predicted: [...run.classes, "-"], true: run.classes,
  group: groups, only: Object.keys(KINDS), method: run.methods, side: ["for", "against"],
};

function isValid(name, value) {
  if (name === "threshold") return decides && Number(value) >= 0 && Number(value) <= 1;
  return CHOICES[name]?.includes(value) ?? name in DEFAULTS;
}

function viewOf(settings) {
  const view = { ...DEFAULTS, ...Object.fromEntries(Object.entries(settings).filter(([name, value]) => isValid(name, value))) };
  return { ...view, index: run.classes.indexOf(view.class) };
}

const currentView = () => viewOf(Object.fromEntries(new URLSearchParams(location.hash.slice(1))));

function addressOf(view) {
  const changed = Object.keys(DEFAULTS).filter((name) => view[name] !== DEFAULTS[name]);
  return `#${new URLSearchParams(changed.map((name) => [name, view[name]]))}`;
}
