explain:
  _target_: idg_lightning.callbacks.explain.Explain
  folder: ${output_dir}  # in a sweep, the job's own folder under it
  methods: ${explainer}
  parser: ${parser}
  target: ${explain.target}
  precision: ${explain.precision}
  token_budget: ${explain.token_budget}
  windows: ${explain.windows}
  fixed: ${explain.fixed}
  cache_trees: true
evaluate:
  _target_: idg_lightning.callbacks.evaluate.Evaluate
  protocol: ${evaluate.protocol}
  removal: ${evaluate.removal}
  max_failures: ${evaluate.max_failures}
  high_order: ${evaluate.high_order}
  normalised: ${evaluate.normalised}
report:
  _target_: idg_lightning.callbacks.report.Report
  figures: true
