"""A painted tree, a trait under OU, and their comparison."""

from tests import trait_cases as cases
from tests.trait_cases import BM, OU, analyse

TREE = cases.painted(cases.yule(40))
Y = cases.simulated_trait(TREE, "OU")


def compare(tree=TREE, y=Y, null=BM, alternative=OU, **keys):
    return analyse(
        "compare", tree, y, null=null, alternative=alternative, **{"replicates": 200} | keys
    )
