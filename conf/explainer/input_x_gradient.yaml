input_x_gradient:
  _target_: idg_lightning.explainers.Captum
  name: InputXGradient
  output: ${explain.output}
