"""Where to put nodes on the path, how to weigh them, and how wrong the result may be.

A classifier changes its mind in a few narrow stretches of the path, at places that differ by text. So nodes
go where the error is, and a cubic spline through them is integrated. A gap lies between two neighbouring nodes.

`rules` gives the weights, `estimate` the error, and `refinement` the next nodes. `Samples` applies them to many paths
at once, and `Runs` keeps what the model gave so far.
"""

from idg_lightning.scoring.quadrature.estimate import NOISE, Noise
from idg_lightning.scoring.quadrature.refinement import round_size
from idg_lightning.scoring.quadrature.rules import FIRST_NODES, Splines, gauss_legendre
from idg_lightning.scoring.quadrature.runs import Runs
from idg_lightning.scoring.quadrature.samples import Samples

__all__ = ["FIRST_NODES", "NOISE", "Noise", "Runs", "Samples", "Splines", "gauss_legendre", "round_size"]
