from benchmarks.accuracy.common import measure
from benchmarks.accuracy.icb import design_of, flipped
from siteapp.federation.experiment import Setting


def test_the_icb_model_learns_from_the_labels(real_data):
    design = design_of(real_data)
    assert flipped(design, 10).mean() < 0.47
    assert measure(design, [Setting(epsilon=1)], 10)[0].mean() > 0.53
