"""Whole studies, through a real coordinator."""

import numpy as np
import pytest

from coordinator.contract.errors import CancelledError, CohortiumError, RefusedError
from coordinator.contract.model_file import read_model
from siteapp.privacy.gaussian_dp import epsilon_for, mu_squared_for
from siteapp.privacy.masks import Masker
from tests.support import PATIENCE, wait_until


def finish(*futures):
    for future in futures:
        future.result(PATIENCE)


def stop_at(round_):
    """A report callback that stops the site there, as a crash would."""

    def report(progress):
        if progress.round >= round_:
            raise CancelledError

    return report


def tally(hospital):
    return hospital.site.accounts()[-1].tally


def events(federation):
    return [entry["event"] for entry in federation.json("audit")["entries"]]


@pytest.fixture
def hospitals(federation):
    return [federation.enrol(name, patients=200) for name in ("North", "South", "Zürich")]


def test_sites_with_different_budgets_get_one_good_model(federation, hospitals, tmp_path):
    federation.open_study()
    budgets = (1.0, 4.0, 0.05)
    accounts = [each.approve(epsilon=e) for each, e in zip(hospitals, budgets, strict=True)]
    finish(*(each.attend(account) for each, account in zip(hospitals, accounts, strict=True)))

    federation.run("export", "trial", "--out", tmp_path / "lead.safetensors")
    exported = read_model(tmp_path / "lead.safetensors")
    assert "Zürich: ε at most 0.05" in (tmp_path / "lead.card.txt").read_text("utf-8")
    for hospital, epsilon in zip(hospitals, budgets, strict=True):
        assert hospital.site.ledger.summary().epsilon_spent == pytest.approx(epsilon)
        hospital.run("export", "trial", "--out", tmp_path / "site.safetensors")
        saved = read_model(tmp_path / "site.safetensors")
        assert np.array_equal(saved.model.values, exported.model.values)
    # Only the first five genes carry the signal; the very private site has not drowned it.
    weights = exported.model.named_arrays()["output.weight"][0]
    assert weights[:5].mean() > 0.05
    assert weights[:5].mean() > 2 * abs(weights[5:].mean())


def test_published_recipe_is_charged_whole_at_its_start(federation):
    hospital = federation.enrol("Alone")
    federation.open_study("trial", "--recipe", "published", sites=1, rounds=4)
    account = hospital.approve(epsilon=2.0)
    with pytest.raises(CancelledError):
        hospital.attend(account, stop_at(1)).result(PATIENCE)
    assert tally(hospital).epsilon_spent < 1.6
    assert hospital.site.ledger.summary().epsilon_spent == pytest.approx(2)

    finish(hospital.attend(account))
    assert tally(hospital).rounds_trained == 4
    assert 1.9 < tally(hospital).epsilon_spent <= 2


def test_a_study_carries_on_after_both_sides_restart(federation, hospitals):
    federation.open_study()
    north, *others = hospitals
    account = north.approve()
    running = [each.attend(each.approve()) for each in others]
    with pytest.raises(CancelledError):
        north.attend(account, stop_at(4)).result(PATIENCE)
    wait_until(lambda: federation.study()["waiting_for"] == ["North"])
    spent = north.site.ledger.summary().epsilon_spent
    federation.kill()
    north.close()
    federation.serve()

    assert 0.5 < north.json("ledger")["epsilon_spent"] == spent < 1
    reports = []
    finish(north.attend(account, reports.append), *running)
    assert [point.round for point in reports[-1].curve] == list(range(11))
    for hospital in hospitals:
        assert hospital.site.ledger.book().releases == {account.federation: 12}
        assert tally(hospital).epsilon_spent == pytest.approx(1)


def test_masked_rounds_go_on_without_a_silent_site(federation, hospitals):
    federation.open_study(deadline_seconds=3)
    north, *others = hospitals
    account = north.approve()
    running = [each.attend(each.approve()) for each in others]
    with pytest.raises(CancelledError):
        north.attend(account, stop_at(3)).result(PATIENCE)
    finish(*running)

    assert federation.study()["rounds_trained"] == 9
    assert "round spoiled" not in events(federation)
    finish(north.attend(account))
    assert tally(north).rounds_trained == 3
    assert north.site.ledger.summary().epsilon_committed < 0.75


def test_junk_under_masks_pauses_the_study_before_it_drains_budgets(
    federation, hospitals, monkeypatch
):
    apply = Masker.apply

    def spoil(masker, words, round_):
        apply(masker, words, round_)
        words[:1] += np.uint32(masker._site == "North" and round_.index > 1)

    monkeypatch.setattr(Masker, "apply", spoil)
    federation.open_study()
    north, *others = (each.attend(each.approve()) for each in hospitals)
    wait_until(lambda: federation.study()["status"] == "paused")
    assert "spoiled 2" in federation.run("status").stdout
    assert [tally(each).rounds_trained for each in hospitals] == [3] * 3

    federation.run("study", "drop", "trial", "North")
    federation.run("study", "resume", "trial")
    finish(*others)
    assert isinstance(north.exception(PATIENCE), RefusedError)
    assert federation.study()["rounds_trained"] == 7


def test_below_the_minimum_a_study_waits_and_says_for_whom(federation, hospitals):
    federation.open_study(deadline_seconds=0.1, min_sites=3)
    north, *others = hospitals
    account, reports = north.approve(), []
    running = [each.attend(each.approve(), reports.append) for each in others]
    with pytest.raises(CancelledError):
        north.attend(account, stop_at(2)).result(PATIENCE)
    wait_until(lambda: reports[-1].message == "Waiting for North.")
    assert "waiting for North" in federation.run("status").stdout
    finish(north.attend(account), *running)
    assert federation.study()["rounds_trained"] == 10


def test_withdrawing_frees_the_unspent_budget_and_the_others(federation, hospitals):
    federation.open_study()
    north, *others = hospitals
    account = north.approve()
    running = [each.attend(each.approve()) for each in others]
    with pytest.raises(CancelledError):
        north.attend(account, stop_at(1)).result(PATIENCE)
    assert north.site.ledger.summary().epsilon_committed == pytest.approx(1)
    north.run("withdraw", "trial")
    finish(*running)

    summary = north.site.ledger.summary()
    assert summary.epsilon_committed == summary.epsilon_spent < 0.6
    with pytest.raises(CohortiumError, match="withdrawn"):
        north.attend(account).result(PATIENCE)


def test_shared_noise_needs_the_same_roster_and_counts_the_own_share(federation, hospitals):
    federation.open_study(colluders=1)
    questions = []

    def confirm(question):
        questions.append(question)
        return True

    accounts = [
        each.approve(epsilon=epsilon, shared_noise=True)
        for each, epsilon in zip(hospitals, (1.0, 0.5, 2.0), strict=True)
    ]
    finish(*(h.attend(a, confirm=confirm) for h, a in zip(hospitals, accounts, strict=True)))

    assert len(questions) == 3
    assert len({question.fingerprint for question in questions}) == 1
    own = epsilon_for(mu_squared_for(0.5) * (0.05 + 0.95 * 2))
    for hospital in hospitals:
        [line] = hospital.site.ledger.summary().studies
        assert (line.epsilon_shared, line.epsilon_spent) == pytest.approx((0.5, own))
    assert federation.study()["rounds_trained"] == 10


def test_a_cohort_that_could_overflow_a_shared_sum_is_refused(federation, monkeypatch):
    monkeypatch.setattr("siteapp.federation.site.MAX_MASS", 150)
    federation.open_study()
    with pytest.raises(CohortiumError, match="at most 50 patients"):
        federation.enrol("North", patients=60).approve(shared_noise=True)


def test_noise_is_not_shared_unless_every_site_agrees(federation, hospitals):
    federation.open_study()
    accounts = [each.approve(shared_noise=each.name != "South") for each in hospitals]
    finish(*(h.attend(a, confirm=pytest.fail) for h, a in zip(hospitals, accounts, strict=True)))
    assert [tally(each).epsilon_spent for each in hospitals] == pytest.approx([1, 1, 1])


def test_nothing_is_sent_until_the_roster_is_confirmed(federation, hospitals):
    federation.open_study()
    north, *others = hospitals
    for each in others:
        each.attend(each.approve(shared_noise=True))
    with pytest.raises(CancelledError, match="not confirmed"):
        north.attend(north.approve(shared_noise=True), confirm=lambda _: False).result(PATIENCE)
    assert north.site.ledger.book().releases == {}


def test_the_lead_drops_a_site_that_never_confirms(federation, hospitals):
    federation.open_study()
    north, *others = hospitals
    running = [each.attend(each.approve(shared_noise=True)) for each in others]
    account = north.approve(shared_noise=True)
    north.attend(account, confirm=lambda _: False).exception(PATIENCE)
    wait_until(lambda: federation.study()["waiting_for"] == ["North"])
    federation.run("study", "drop", "trial", "North")
    finish(*running)
    for hospital in others:
        [line] = hospital.site.ledger.summary().studies
        assert (line.rounds, line.epsilon_shared) == (10, pytest.approx(1))


def test_lead_starts_early_pauses_and_admits_a_late_site(federation, hospitals):
    federation.open_study(sites=4, late_joining=True, deadline_seconds=600)
    north, south, late = hospitals
    accounts = [north.approve(), south.approve()]
    first = north.attend(accounts[0], stop_at(2))
    wait_until(lambda: federation.study()["sites"])
    assert "at least 2 sites" in federation.run("study", "start", "trial", status=1).stderr
    running = [south.attend(accounts[1])]
    wait_until(lambda: len(federation.study()["sites"]) == 2)
    federation.run("study", "start", "trial")
    with pytest.raises(CancelledError):
        first.result(PATIENCE)
    wait_until(lambda: federation.study()["round"] == 3)
    federation.run("study", "pause", "trial")
    assert "--unfinished" in federation.run("export", "trial", "--out", "m", status=1).stderr

    reports = []
    running += [north.attend(accounts[0]), late.attend(late.approve(), reports.append)]
    wait_until(lambda: reports and reports[-1].state == "paused")
    assert federation.study()["round"] == 3
    federation.run("study", "resume", "trial")
    finish(*running)
    assert [tally(each).rounds_trained for each in hospitals] == [10, 10, 7]


def test_cancelling_ends_one_study_and_not_another(federation, hospitals):
    federation.open_study("first", sites=3)
    federation.open_study("second", sites=2, open_to=["North", "South"])
    north, south, other = hospitals
    assert [each["name"] for each in other.json("studies")["studies"]] == ["first"]
    doomed = north.attend(north.approve("first"))
    kept = north.attend(north.approve("second"))
    wait_until(lambda: federation.study("first")["sites"])
    federation.run("study", "cancel", "first")
    with pytest.raises(RefusedError, match="cancelled"):
        doomed.result(PATIENCE)
    finish(south.attend(south.approve("second")), kept)
    assert north.site.ledger.summary().epsilon_committed == pytest.approx(1)


def test_revocation_cuts_a_live_connection(federation):
    hospital = federation.enrol("North")
    federation.open_study()
    waiting = hospital.attend(hospital.approve())
    wait_until(lambda: federation.json("status")["sites"][0]["connected"])
    federation.run("revoke", "North")
    with pytest.raises(RefusedError, match="revoked"):
        waiting.result(PATIENCE)
    assert federation.study()["sites"] == []
    assert "revoked" in hospital.run("studies", status=1).stderr


def test_a_withdrawn_patient_is_left_out_of_later_rounds(federation):
    hospital = federation.enrol("Alone")
    federation.open_study(sites=1, validation_share=0)
    account = hospital.approve()
    with pytest.raises(CancelledError):
        hospital.attend(account, stop_at(1)).result(PATIENCE)
    output = hospital.run("withdraw-patients", " synthetic-1-0007", "nobody").stdout
    assert output.strip().endswith("spelling: nobody")
    finish(hospital.attend(account))
    assert hospital.site.archive(account.id).results().training_patients == 59
