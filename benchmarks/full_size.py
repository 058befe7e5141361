"""MOSAHit at its published size: 17,720 genes and 1,881 miRNAs."""

from coordinator.contract.feature_list import FeatureList
from coordinator.contract.templates import StudyRequest, new_study


def full_size_study(sites=4):
    sizes = {"expression": 17_720, "mirna": 1881}
    lists = {
        kind: FeatureList([f"{kind}-{n}" for n in range(size)]) for kind, size in sizes.items()
    }
    return new_study(
        StudyRequest(
            template="multiomics-survival",
            name="trial",
            sites=sites,
            recipe="published",
            features=lists,
        )
    )
