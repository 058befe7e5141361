"""Small studies of every kind, and ways to drive a trainer by hand."""

import dataclasses

import numpy as np
from msgspec.structs import replace

from coordinator.contract.feature_list import FeatureList
from coordinator.contract.layout import Layout
from coordinator.contract.templates import StudyRequest, new_study
from siteapp.federation.experiment import joined
from siteapp.federation.rehearsal import rehearse
from siteapp.learning.device import CPU
from siteapp.privacy.mechanism import Mechanism
from siteapp.privacy.randomness import Randomness

GENES = ["NOD2", "IL23R", "ATG16L1", "CARD9", "LRRK2", "JAK2"]
LISTS = {
    "expression": FeatureList(GENES),
    "mirna": FeatureList([f"hsa-mir-{number}" for number in range(100, 204)]),
    "methylation": FeatureList([f"cg0000{number}" for number in range(1000, 1006)]),
    "variants": FeatureList(GENES, scores={"NOD2": [1.5, 0.4], "JAK2": [-0.5, 0.1]}),
    "mutations": FeatureList(["APC", "TP53", "KRAS", "BRAF", "SMAD4", "PIK3CA"]),
    "radiomics": FeatureList([f"original_glcm_f{number}" for number in range(6)]),
    "timeline": FeatureList(["cea", "albumin"]),
    "clinical": FeatureList(["ldh", "age", "side"], {"age": (0, 110)}, {"side": ["L", "R"]}),
}
KINDS_OF = {
    "icb-response": [],
    "multiomics-survival": ["expression", "mirna", "methylation"],
    "exome-risk": ["variants"],
    "multimodal-gnn": ["mutations", "radiomics", "timeline"],
    "tabular-binary": ["clinical"],
    "tabular-survival": ["clinical"],
}
_NARROW = {"multiomics-survival": {"widths": (24, 12, 12)}, "multimodal-gnn": {"width": 12}}


def study_of(template, recipe="default", kinds=None, network=None, features=None, **settings):
    """As `study new` makes it, but with a narrow network."""
    features = features or {kind: LISTS[kind] for kind in kinds or KINDS_OF[template]}
    request = StudyRequest(template=template, name="test", recipe=recipe, features=features)
    study = new_study(request).study
    narrow = _NARROW.get(template, {}) if recipe == "published" else {}
    return replace(
        study,
        network=replace(study.network, **narrow | (network or {})),
        recipe=replace(study.recipe, **settings),
    )


def random_model(study, seed=0):
    generator = np.random.default_rng(seed)
    model = Layout(study).initial_model(generator)
    model.weights[:] += generator.normal(0, 0.05, len(model.weights))
    return model


def trained(study, cohorts, epsilon=np.inf, seed="test", device=CPU, **options):
    return rehearse(study, cohorts, epsilon, seed=seed, device=device, **options)


def nobody(cohort):
    return cohort.select(np.zeros(len(cohort), bool))


def with_extreme_patient(cohort, value, outcome=1.0, days=1.0):
    """One more patient, at the end, whose features alternate between `value` and its negative."""
    one = cohort.select(np.arange(len(cohort)) == 0)
    features = {k: np.resize([value, -value], v.shape) for k, v in one.features.items()}
    label, days = np.array([outcome]), np.array([days])
    extreme = dataclasses.replace(one, features=features, label=label, event=label, time_days=days)
    return joined([cohort, extreme])


class Spy(Mechanism):
    """Keeps each sum as it was before its noise. Like the real one, it draws each patient's
    group independently, so a patient added at the end leaves the others' as they were.
    """

    def __init__(self, uses=1, seed="spy"):
        super().__init__(Randomness(seed), noise_multiplier=0.0, uses=uses)
        self.sums, self.sensitivities = [], []

    def sample(self, patients):
        return np.arange(patients)

    def add_noise(self, total, *, sensitivity):
        self.sums.append(total.astype(np.float64))
        self.sensitivities.append(sensitivity)
        super().add_noise(total, sensitivity=sensitivity)
