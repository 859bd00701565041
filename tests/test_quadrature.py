"""The quadrature with no model, on slopes whose integrals are known in closed form."""

from dataclasses import dataclass

import numpy as np
import pytest
from scipy.interpolate import CubicSpline
from scipy.special import expit

from idg_lightning.scoring.quadrature import FIRST_NODES, NOISE, Runs, Samples, Splines, gauss_legendre, round_size

MAX_STEPS = 512


@dataclass
class Steps:
    """Each word adds sigmoid steps to the output. The arrays are (steps, words), or broadcast to that."""

    heights: np.ndarray
    centres: np.ndarray
    widths: np.ndarray
    noise: float = 0.0
    """In bf16, the relative standard error of a slope."""
    offset: float = 0.0
    """What bf16 adds to every output."""

    def parts(self, node):
        return (self.heights * expit((node - self.centres) / self.widths)).sum(0)

    def slopes(self, node):
        rise = expit((node - self.centres) / self.widths)
        return (self.heights * rise * (1 - rise) / self.widths).sum(0)

    def true_error(self, samples):
        integrals = self.parts(1) - self.parts(0)
        return np.abs(samples.integrals[0] - integrals).sum() / np.abs(integrals).sum()

    def runs(self, runs):
        """`runs` are pairs of a node and whether it is in fp32, which then replaces bf16."""
        nodes, exact = map(np.array, zip(*runs, strict=True))
        outputs = np.array([self.parts(node).sum() for node in nodes]) + self.offset * ~exact
        slopes = np.array([self.slopes(node) for node in nodes])
        for row in np.flatnonzero(~exact):
            slopes[row] *= np.random.default_rng(int(nodes[row] * 2**40)).normal(1, self.noise, slopes.shape[1])
        return Runs(nodes[None], exact[None], outputs[None], slopes[None], np.abs(slopes)[None])

    def sample(self, runs):
        ((_, _, samples),) = self.runs(runs).samples(NOISE["bf16"])
        return samples

    def first_round(self, exact=True):
        return self.sample([(node, exact) for node in FIRST_NODES])

    def refine(self, tolerance, exact=True):
        runs = [(node, exact) for node in FIRST_NODES]
        while (samples := self.sample(runs)).relative_error() > tolerance:
            assert len(runs) < MAX_STEPS
            nodes, in_fp32 = samples.next_nodes(round_size(len(runs)))
            runs += zip(nodes[0], in_fp32[0], strict=True)
        assert len(set(runs)) == len(runs)
        return samples


def spline_weights(nodes):
    return Splines(nodes[None]).weights()[0]


def smooth(**options):
    return Steps(np.array([[1.0, -0.5, 2.0]]), np.array([[0.3, 0.5, 0.8]]), np.array([[0.2, 0.1, 0.15]]), **options)


def random_steps(seed, **options):
    generator = np.random.default_rng(seed)
    heights = generator.normal(size=(3, 10))
    return Steps(heights, generator.uniform(0.1, 0.9, (3, 1)), generator.uniform(0.01, 0.1, (3, 1)), **options)


def test_gauss_legendre_equals_its_closed_form():
    nodes, weights = gauss_legendre(3)
    assert nodes == pytest.approx([0.5 - 0.15**0.5, 0.5, 0.5 + 0.15**0.5])
    assert weights == pytest.approx(np.array([5, 8, 5]) / 18)


@pytest.mark.parametrize("n_nodes", [1, 4, 16])
def test_gauss_legendre_is_exact_below_twice_its_nodes(n_nodes):
    nodes, weights = gauss_legendre(n_nodes)
    degrees = np.arange(2 * n_nodes)
    assert weights @ nodes[:, None] ** degrees == pytest.approx(1 / (degrees + 1))


@pytest.mark.parametrize("shares", [[1, 1], [3, 10, 3], [4, 11, 11, 4], [11, 32, 26, 32, 11]])
def test_spline_weights_on_even_nodes_equal_their_closed_form(shares):
    assert spline_weights(np.linspace(0, 1, len(shares))) == pytest.approx(np.array(shares) / sum(shares))


def test_spline_weights_on_uneven_nodes_integrate_a_natural_spline_exactly():
    # Σ c (x - knot)₊³ has no curvature at either end when Σ c (1 - knot) = 0, and integrates to Σ c (1 - knot)⁴ / 4.
    nodes = np.array([0, 0.1, 0.2, 0.6, 0.75, 1])
    values = 1 + nodes + (nodes - 0.1).clip(0) ** 3 - 3.6 * (nodes - 0.75).clip(0) ** 3
    assert spline_weights(nodes) @ values == pytest.approx(1.5 + (0.9**4 - 3.6 * 0.25**4) / 4)


def test_splines_equal_scipy_s_on_each_path_s_own_nodes():
    generator = np.random.default_rng(0)
    nodes = np.sort(generator.uniform(size=(3, 9)))
    values = generator.normal(size=(3, 9, 4))
    for path, (x, y) in enumerate(zip(nodes, values, strict=True)):
        theirs = CubicSpline(x, y, bc_type="natural")
        assert Splines(nodes).curvatures(values)[path] == pytest.approx(theirs(x, 2), abs=1e-6)
        assert Splines(nodes).gap_integrals(values)[path] == pytest.approx(np.diff(theirs.antiderivative()(x), axis=0))


def test_a_path_s_error_and_next_nodes_are_the_same_beside_others():
    first = [(node, False) for node in FIRST_NODES]
    later = [[(0.5, False), (0.25, False)], [(0.5, False), (1.0, True)], [(0.3, False), (0.6, False)]]
    alone = [random_steps(seed, noise=0.012).runs(first + own) for seed, own in enumerate(later)]
    together = Runs.blank((3, 14), len(first) + 2)  # with four more words than each has
    for path, runs in enumerate(alone):
        slopes, sizes = (np.pad(by_word, [(0, 0), (0, 0), (0, 4)]) for by_word in (runs.slopes, runs.sizes))
        together.put([path], Runs(runs.nodes, runs.exact, runs.outputs, slopes, sizes))
    groups = list(together.samples(NOISE["bf16"]))
    assert [paths.tolist() for paths, _, _ in groups] == [[1], [0, 2]]
    for paths, _, samples in groups:
        for row, path in enumerate(paths):
            ((_, _, own),) = alone[path].samples(NOISE["bf16"])
            assert samples.relative_error()[row] == pytest.approx(own.relative_error()[0])
            assert samples.sign_error()[row] == pytest.approx(own.sign_error()[0])
            assert samples.next_nodes(3)[0][row] == pytest.approx(own.next_nodes(3)[0][0])


@pytest.mark.parametrize("tolerance", [1e-2, 1e-3, 1e-4])
def test_smooth_slopes_converge_on_few_nodes(tolerance):
    samples = smooth().refine(tolerance)
    assert smooth().true_error(samples) < 2 * tolerance
    assert samples.nodes.size < 30


@pytest.mark.parametrize("exact", [True, False])
def test_a_spike_between_the_first_nodes_is_found_from_the_outputs(exact):
    centre = FIRST_NODES[2] + 0.06
    path = Steps(np.array([[1.0, 1.0], [2.0, 0.5]]), np.array([[0.5], [centre]]), np.array([[0.3], [0.002]]))
    assert path.true_error(path.first_round(exact)) > 0.5
    assert path.first_round(exact).relative_error() > 0.5
    samples = path.refine(0.01, exact)
    assert path.true_error(samples) < 0.02
    added = np.setdiff1d(samples.nodes, FIRST_NODES)
    assert np.mean(np.abs(added - centre) < 0.1) > 0.7


def test_errors_that_cancel_across_words_are_seen():
    path = Steps(np.array([[1.0, -1.0]]), np.array([[0.45]]), np.array([[0.02]]))
    first = path.first_round()
    assert first.integrals.sum() == pytest.approx(0)  # completeness holds, though both words are wrong
    assert path.true_error(first) > 0.2
    assert path.true_error(path.refine(0.01)) < 0.02


@pytest.mark.parametrize("exact", [True, False])
def test_the_estimate_is_of_the_true_error_s_size(exact):
    ratios = []
    for seed in range(30):
        path = random_steps(seed, noise=0.012)
        samples = path.refine(0.02, exact)
        ratios.append(path.true_error(samples) / samples.relative_error())
    assert 0.2 < np.median(ratios) < 1
    assert np.quantile(ratios, 0.9) < 2  # an estimate, and no bound


def test_nodes_are_redone_in_fp32_only_where_rounding_bars_the_tolerance():
    path = smooth(noise=0.012, offset=0.05)
    assert np.isnan(path.refine(0.02, exact=False).outputs[0, :, 1]).all()
    samples = path.refine(0.001, exact=False)
    assert path.true_error(samples) < 0.002
    # The offset between the precisions is no spike to be hunted.
    assert np.array_equal(samples.nodes, smooth(noise=0.012).refine(0.001, exact=False).nodes)


def test_too_few_nodes_vouch_for_nothing():
    nodes, weights = gauss_legendre(3)
    samples = Samples(
        nodes[None], np.dstack([nodes, nodes]), np.ones((1, 3, 1)), np.ones((1, 3, 1)), NOISE["32"], weights
    )
    assert samples.relative_error() > 1


def test_a_wrong_sign_costs_twice_the_word_s_share():
    # The second word rises and falls back, so its integral is 0 and its sign a coin toss. The first is certain.
    path = Steps(np.array([[1.0, 1.0], [1.0, -1.0]]), np.array([[0.3], [0.7]]), np.array([[0.05], [0.05]]))
    samples = path.sample([(node, True) for node in np.linspace(0, 1, 41)])
    sizes = samples.weights[0] @ samples.sizes[0]
    assert samples.sign_error() == pytest.approx(2 * 0.5 * sizes[1] / sizes.sum())


def test_a_path_with_no_slope_has_no_error():
    samples = Steps(np.zeros((1, 2)), np.array([[0.5]]), np.array([[0.1]])).first_round()
    assert samples.relative_error() == samples.sign_error() == 0
