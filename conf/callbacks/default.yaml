# These run after `Explain`, in this order.
evaluate:
  _target_: idg_lightning.callbacks.evaluate.Evaluate
  protocol: ${evaluate.protocol}
  removal: ${evaluate.removal}
  max_failures: ${evaluate.max_failures}
  high_order: ${evaluate.high_order}
report:
  _target_: idg_lightning.callbacks.report.Report
  figures: true
