// The findings on decisions and their drivers, at the run's own threshold. Each links to its posts.
const CLASSES_IN_FINDINGS = 4;
const DRIVERS_IN_FINDINGS = 3;

function addLink(line, settings, describe, driversLead = "") {
  const view = viewOf(settings);
  const selected = selection(population(view), view);
  add(line, selected.length ? "a" : "span", describe(selected.length)).href = addressOf(view);
  const isCountedWell = selected.filter((post) => sharesFor(post, view)).length > selected.length / 2;
  const drivers = driversLead && isCountedWell ? rankTerms(selected, view, DRIVERS_IN_FINDINGS).words : [];
  if (drivers.length) line.append(`, ${driversLead} ${drivers.map((one) => `“${one.term}”`).join(", ")}`);
}

function writeFindings() {
  decide(viewOf({}));
  const lines = document.createDocumentFragment();
  const timesDecided = (name) => posts.filter((post) => hasClass(post.decided, name)).length;
  const classes = run.positive === null ? withOutput.map((name) => [name, timesDecided(name)]).sort((a, b) => b[1] - a[1]) : [[DEFAULTS.class]];
  for (const [name] of decides ? classes.slice(0, CLASSES_IN_FINDINGS) : []) {
    const line = add(lines, "li", `The model decides for ${name} on `);
    addLink(line, { class: name, predicted: name }, (count) => `${count.toLocaleString("en")} of the ${counted(posts.length, "explained post")}`, "driven most by");
    if (posts.some((post) => run.classes.indexOf(name) in post.truth)) {
      line.append(". It makes ");
      addLink(line, { class: name, outcome: "false positives" }, (count) => counted(count, "false positive"), "driven most by");
      line.append("; and ");
      addLink(line, { class: name, outcome: "false negatives", side: "against" }, (count) => counted(count, "false negative"));
    }
    line.append(".");
  }
  const kinds = { cut: "Cut at the length limit", "not converged": "Not converged", changed: "With another decision than before" };
  for (const [only, title] of Object.entries(kinds).filter(([kind]) => posts.some(KINDS[kind]))) {
    const line = add(lines, "li", `${title}: `);
    addLink(line, { only }, (count) => counted(count, "post"));
    line.append(".");
  }
  if (run.comparedWith === null) $("findings").prepend(lines);
  else $("findings").append(lines);
}
