"""Where to put nodes on the path, how to weigh them, and how wrong the result may be.

A classifier changes its mind in a few narrow stretches of the path, at places that differ by text. So nodes
go where the error is, and a cubic spline through them is integrated. A gap lies between two neighbouring nodes.

`rules` gives the weights, `estimate` the error, and `refinement` the next nodes. `Samples` applies them to one path.
"""

from idg_lightning.scoring.quadrature.rules import FIRST_NODES, gauss_legendre, spline_weights
from idg_lightning.scoring.quadrature.samples import Samples

__all__ = ["FIRST_NODES", "Samples", "gauss_legendre", "spline_weights"]
