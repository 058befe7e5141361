import numpy as np
import pytest
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from coordinator.contract import upload
from coordinator.contract.errors import ProtocolError
from coordinator.contract.messages import Round
from siteapp.privacy.masks import Masker
from siteapp.privacy.mechanism import Mechanism
from siteapp.privacy.randomness import Keystream, Randomness


def noise(count, sigma=1.0, sensitivity=1.0, seed="noise"):
    total = np.zeros(count, np.float32)
    Mechanism(Randomness(seed), noise_multiplier=sigma).add_noise(total, sensitivity=sensitivity)
    return total.astype(np.float64)


def test_keystream_is_aes_256():
    # The cipher of a zero block under a zero key, from NIST's AESAVS.
    assert Keystream(bytes(32)).read(16).hex() == "dc95c078a2408989ad48a21492842087"


@pytest.mark.parametrize("count", [17, 4000, 2_500_001])
def test_noise_is_normal_and_independent(count):
    draws = np.concatenate([noise(count, 3.0, 2.0, str(n)) for n in range(20_000 // count + 1)])
    # Spread each value over its cell of the grid, to compare with the continuous curve.
    draws = (draws + np.random.default_rng(0).uniform(-0.5, 0.5, len(draws)) / 8) / 6
    assert stats.kstest(draws, "norm").pvalue > 0.01
    assert draws.std() == pytest.approx(1, abs=3 / np.sqrt(len(draws)))
    assert abs(np.corrcoef(draws[1:], draws[:-1])[0, 1]) < 4 / np.sqrt(len(draws))


def test_tails_are_as_heavy_as_a_normals():
    draws = noise(20_000_000)
    for side in (draws, -draws):
        for beyond in (2, 3, 3.5, 4, 4.5):
            found = int((side > beyond).sum())
            assert stats.binomtest(found, len(draws), stats.norm.sf(beyond + 1 / 64)).pvalue > 0.001


@pytest.mark.parametrize("count", [8, 100_000])
def test_the_most_extreme_bits_reach_past_eight_sigma(monkeypatch, count):
    monkeypatch.setattr(Keystream, "read", lambda self, size: bytes(size))
    assert 8 < np.abs(noise(count)).max() < 12


def test_the_two_values_of_a_pair_are_independent():
    first, second = Randomness("pairs").normal(2_000_000).reshape(2, -1)
    cells = np.histogram2d(stats.norm.cdf(first), stats.norm.cdf(second), 40, [[0, 1], [0, 1]])[0]
    assert stats.chisquare(cells.ravel()).pvalue > 0.01


def test_small_draws_are_never_handed_out_twice():
    randomness = Randomness("small")
    draws = np.concatenate([randomness.normal(17) for _ in range(2000)])
    assert len(set(draws)) == len(draws)
    assert stats.kstest(draws, "norm").pvalue > 0.01


def test_threads_never_share_noise():
    parts = noise(4 << 20).reshape(4, -1)
    assert np.abs(np.corrcoef(parts) - np.eye(4)).max() < 0.005


def test_unseeded_noise_never_repeats():
    assert not np.array_equal(noise(64, seed=None), noise(64, seed=None))


def test_low_bits_say_nothing():
    steps = noise(100_000, 40.0, sensitivity=3.0) / 3.0
    assert np.array_equal(steps, np.rint(steps))
    assert not np.signbit(steps[steps == 0]).any()


def test_a_mechanism_gives_only_the_uses_paid_for():
    mechanism = Mechanism(Randomness(), noise_multiplier=1)
    mechanism.add_noise(np.zeros(1, np.float32), sensitivity=1)
    with pytest.raises(RuntimeError):
        mechanism.add_noise(np.zeros(1, np.float32), sensitivity=1)


def test_sampling_is_poisson():
    mechanism = Mechanism(Randomness("sampling"), noise_multiplier=1, one_in=5)
    batches = [mechanism.sample(40) for _ in range(5000)]
    sizes = np.array([len(batch) for batch in batches])
    assert (sizes.mean(), sizes.var()) == pytest.approx((8, 6.4), rel=0.06)
    assert stats.chisquare(np.bincount(np.concatenate(batches))).pvalue > 0.01


def maskers(sites, terms="study"):
    keys = {site: X25519PrivateKey.from_private_bytes(site.encode() * 32) for site in sites}
    public = {site: key.public_key().public_bytes_raw() for site, key in keys.items()}
    return [Masker(site, key, public, terms) for site, key in keys.items()]


@given(st.integers(2, 6), st.sampled_from([1, 17, 70_000, 300_001]), st.integers(0, 1000))
def test_masks_cancel_in_the_sum(sites, size, seed):
    round_ = Round(seed, 0, tuple("abcdef"[:sites]))
    values = np.random.default_rng(seed).normal(0, 50, (sites, size)).astype(np.float32)
    uploads = [upload.encode(each, 30, 0.5) for each in values]
    for masker, words in zip(maskers(round_.roster), uploads, strict=True):
        masker.apply(words, round_)

    assert not upload.is_whole(np.sum(uploads[1:], axis=0, dtype=np.uint32))
    summed = np.sum(uploads, axis=0, dtype=np.uint32)
    assert upload.is_whole(summed)
    total, mass = upload.decode(summed)
    assert mass == 15 * sites
    plain = 0.5 * values.sum(axis=0, dtype=np.float64)
    assert np.abs(total - plain).max() <= sites / upload.STEPS_PER_UNIT


def masked(round_, masker):
    words = upload.encode(np.ones(200_000, np.float32), 30, 1)
    masker.apply(words, round_)
    return words


def test_masked_updates_look_uniform_and_never_share_a_mask():
    masker, everyone = maskers("abc")[0], ("a", "b", "c")
    first = masked(Round(1, 0, everyone), masker)
    others = [
        masked(Round(2, 0, everyone), masker),
        masked(Round(1, 1, everyone), masker),
        masked(Round(1, 0, ("a", "b")), masker),
        masked(Round(1, 0, everyone), maskers("abc", "another study")[0]),
    ]
    # A site that restarts must mask as its peers expect, and no mask is another one shifted.
    assert np.array_equal(others[0], masked(Round(2, 0, everyone), maskers("abc")[0]))
    assert len(np.intersect1d(first, others[0])) < 100
    for words in [first, *(first - other for other in others)]:
        assert stats.chisquare(np.bincount(words.view(np.uint8))).pvalue > 0.001


def test_a_weak_peer_key_is_refused():
    with pytest.raises(ProtocolError):
        Masker("a", X25519PrivateKey.generate(), {"b": bytes(32)}, "study")
