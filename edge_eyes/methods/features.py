"""From a sampled patch to a network's input. Training runs this same kernel."""

from edge_eyes.methods.dct import DctPlan, dct, plan_dct
from edge_eyes.methods.jit import part
from edge_eyes.methods.layout import View
from edge_eyes.methods.sampling import Floats, standardise


def plan_for(view: View) -> DctPlan:
    return (
        plan_dct(view.rows, view.columns, view.coefficients, view.emphasis) if view.coefficients else plan_dct(8, 8, 1)
    )


@part
def describe(patch: Floats, plan: DctPlan, features: Floats) -> None:
    """patch (rows, columns) -> features (n,): all its standardised pixels, or if n is fewer, its planned DCT."""
    standardise(patch)
    if len(features) < patch.size:
        dct(patch, plan, features)
    else:
        for index in range(patch.size):
            features[index] = patch.flat[index]
