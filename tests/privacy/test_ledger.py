import multiprocessing
import shutil
import sqlite3
from contextlib import closing
from datetime import UTC, datetime

import dp_accounting as dp
import keyring
import numpy as np
import pytest
from dp_accounting.pld import PLDAccountant
from keyring.backend import KeyringBackend
from msgspec.structs import replace

from coordinator.contract.errors import CohortiumError
from coordinator.contract.messages import DELTA, Round
from siteapp.cohort import Cohort
from siteapp.federation.home import KEY_FILE, LEDGER_FILE, restore_backup
from siteapp.federation.records import Budget, Federation, StudyOffer
from siteapp.federation.site import Site
from siteapp.privacy.account import Tally
from siteapp.privacy.gaussian_dp import mu_squared_for
from siteapp.privacy.ledger import LedgerBookkeeper
from siteapp.privacy.vault import PassphraseNeededError
from tests.support import PASSPHRASE, icb_study

PAYLOAD = memoryview(b"noisy")


@pytest.fixture
def site(tmp_path):
    with closing(Site(tmp_path / "home", PASSPHRASE)) as opened:
        yield opened


def join(site, name, epsilon, patients="abc", permanent_ids=False, federation="one"):
    unknown = np.zeros(len(patients))
    cohort = Cohort(tuple(patients), {"expression": np.ones((len(patients), 16))}, *[unknown] * 3)
    offer = StudyOffer(
        federation=Federation(
            id=federation, name="", site="", host="", port=1, certificate_expires=datetime.now(UTC)
        ),
        study_file=icb_study(name),
        status="open",
        sites=(),
    )
    return site.join(offer, cohort, Budget(epsilon=epsilon, permanent_ids=permanent_ids))


def spend(site, account, share=1.0, payload=PAYLOAD):
    account = site.ledger.account(account.id)
    before = account.tally
    after = replace(before, spent=before.spent + share * account.reserved, round=Round(1, 0, ()))
    return site.ledger.charge(account, after, payload)


def current_books(site, account):
    return LedgerBookkeeper(site.ledger, site.ledger.account(account.id))


def run(site, *arguments, share=1.0, **terms):
    account = join(site, *arguments, **terms)
    spend(site, account, share)
    site.close_study(account.id, "finished")
    return account


def test_spending_composes_over_studies_and_federations_and_survives_a_restart(site, tmp_path):
    oracle = PLDAccountant()
    for name, epsilon in [("one", 1), ("two", 2), ("three", 0.5)]:
        run(site, name, epsilon, federation=name)
        oracle.compose(dp.GaussianDpEvent(mu_squared_for(epsilon) ** -0.5))
    site.close()
    with closing(Site(tmp_path / "home", PASSPHRASE)) as reopened:
        spent = reopened.ledger.summary().epsilon_spent
        assert reopened.ledger.book().releases == {"one": 1, "two": 1, "three": 1}
    assert oracle.get_epsilon(DELTA) - 1e-4 <= spent <= oracle.get_epsilon(DELTA) * 1.002


def test_the_cap_stops_a_study_until_it_is_raised_with_a_reason(site):
    run(site, "first", 6)
    with pytest.raises(CohortiumError, match="cap is 8"):
        join(site, "second", 6)
    with pytest.raises(CohortiumError, match="reason"):
        site.ledger.set_cap(10, " ")
    with pytest.raises(CohortiumError, match="can't go below"):
        site.ledger.set_cap(5, "regret")
    site.ledger.set_cap(10, "the ethics board agreed")
    join(site, "second", 6)
    assert site.ledger.audit_log()[0][-2].details["reason"] == "the ethics board agreed"


def test_all_that_is_shown_as_left_can_be_spent_and_no_more(site):
    run(site, "first", 3)
    left = site.ledger.summary().epsilon_left
    with pytest.raises(CohortiumError):
        join(site, "too much", left + 0.01)
    run(site, "second", left)
    assert 7.99 < site.ledger.summary().epsilon_spent <= 8


@pytest.mark.parametrize("epsilon", [0, -1, float("nan"), float("inf"), 1e9])
def test_a_real_study_needs_a_real_epsilon(site, epsilon):
    with pytest.raises(CohortiumError, match="must be between"):
        join(site, "study", epsilon)


def test_a_running_study_reserves_and_a_stopped_one_frees(site):
    account = join(site, "first", 8)
    spend(site, account, 0.1)
    with pytest.raises(CohortiumError, match="No patient"):
        join(site, "second", 0.1)
    site.close_study(account.id, "withdrawn")
    assert join(site, "second", 7).patients == 3
    with pytest.raises(CohortiumError):
        spend(site, account, 0.1)


def test_budget_follows_permanent_ids_and_leaves_out_the_exhausted(site):
    run(site, "first", 8, patients=["P1", "P2"], permanent_ids=True)
    account = join(site, "second", 8, patients=["p1 ", "P3", "P4"], permanent_ids=True)
    assert site.archive(account.id).cohort().patient_ids == ("P3", "P4")
    assert site.ledger.summary().epsilon_committed == pytest.approx(8)


@pytest.mark.parametrize("permanent", [(False, False), (True, False), (False, True)])
def test_other_ids_are_charged_as_if_they_overlap(site, permanent):
    run(site, "first", 8, patients="abc", permanent_ids=permanent[0])
    with pytest.raises(CohortiumError, match="No patient"):
        join(site, "second", 1, patients="xyz", permanent_ids=permanent[1])


def test_a_charge_past_the_reservation_or_from_stale_state_or_a_seed_is_refused(site):
    account = join(site, "study", 1)
    stale = LedgerBookkeeper(site.ledger, account)
    spend(site, account, 0.6)
    with pytest.raises(CohortiumError, match="budget"):
        spend(site, account, 0.6)
    books, after = current_books(site, account), Tally(round=Round(2, 0, ()))
    with pytest.raises(CohortiumError, match="moved it on"):
        stale.record(after, PAYLOAD, seeded=False)
    with pytest.raises(CohortiumError, match="rehearsals"):
        books.record(after, PAYLOAD, seeded=True)
    assert books.last_release() == (1, PAYLOAD)


def test_a_large_release_is_kept_whole_and_removed_with_its_study(site, tmp_path):
    account, generator = join(site, "study", 1), np.random.default_rng(0)
    for number in (1, 2, 3):
        payload = memoryview(generator.bytes(5_000_001))
        spend(site, account, 0.1, payload)
        assert current_books(site, account).last_release() == (number, payload)
    site.close_study(account.id, "finished")
    site.close()
    files = [path for path in (tmp_path / "home").rglob("*") if path.is_file()]
    assert sum(path.stat().st_size for path in files) < 1_000_000


def grab(home, name, barrier):
    with closing(Site(home, PASSPHRASE)) as site:
        barrier.wait()
        for number in range(10):
            try:
                run(site, f"{name} {number}", 2)
            except CohortiumError:
                return


def test_two_processes_cannot_overspend(site, tmp_path):
    context = multiprocessing.get_context("spawn")
    barrier = context.Barrier(2)
    rivals = [context.Process(target=grab, args=(tmp_path / "home", n, barrier)) for n in "ab"]
    for rival in rivals:
        rival.start()
    for rival in rivals:
        rival.join()
    assert [rival.exitcode for rival in rivals] == [0, 0]
    assert len(site.accounts()) == mu_squared_for(8) // mu_squared_for(2)
    site.ledger.audit_log()


def execute(path, statement):
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute(statement)


DAMAGE = {
    "deleted": lambda home: (home / LEDGER_FILE).unlink(),
    "emptied": lambda home: (home / LEDGER_FILE).write_bytes(b""),
    "overwritten": lambda home: (home / LEDGER_FILE).write_bytes(b"junk" * 4096),
    "cut short": lambda home: (home / LEDGER_FILE).write_bytes(
        (home / LEDGER_FILE).read_bytes()[:5000]
    ),
    "rows gone": lambda home: execute(home / LEDGER_FILE, "DELETE FROM records"),
    "row changed": lambda home: execute(
        home / LEDGER_FILE, "UPDATE records SET sealed = randomblob(200) WHERE name = 'book'"
    ),
    "key deleted": lambda home: (home / KEY_FILE).unlink(),
    "key damaged": lambda home: (home / KEY_FILE).write_bytes(b"\xff"),
}


@pytest.mark.parametrize("damage", DAMAGE.values(), ids=DAMAGE)
def test_a_missing_or_damaged_ledger_stops_the_site(site, tmp_path, damage):
    run(site, "study", 1)
    site.close()
    damage(tmp_path / "home")
    for _ in range(2):
        with pytest.raises(CohortiumError, match="backup"):
            Site(tmp_path / "home", PASSPHRASE)


def test_a_newer_ledger_says_what_to_upgrade(site, tmp_path):
    site.close()
    execute(tmp_path / "home" / LEDGER_FILE, "PRAGMA user_version = 99")
    with pytest.raises(CohortiumError, match="Upgrade Cohortium on this computer"):
        Site(tmp_path / "home", PASSPHRASE)


@pytest.mark.parametrize("entry", [1, 2, 4])
def test_a_removed_audit_entry_is_found(site, entry):
    run(site, "study", 1)
    entries, head = site.ledger.audit_log()
    assert [each.event for each in entries][1:] == ["study approved", "release", "study finished"]
    assert head.digest == entries[-1].digest
    site.store.delete(f"audit/{entry:012}")
    with pytest.raises(CohortiumError, match="audit log"):
        site.ledger.audit_log()


def test_a_backup_moves_the_site_with_its_patients(site, tmp_path):
    run(site, "first", 8, permanent_ids=True)
    site.back_up(tmp_path / "backup", "for the journey")
    with pytest.raises(CohortiumError, match="never replaces"):
        restore_backup(tmp_path / "home", tmp_path / "backup", "for the journey", "new")
    with pytest.raises(CohortiumError, match="right passphrase"):
        restore_backup(tmp_path / "new", tmp_path / "backup", "a guess", "new")
    restore_backup(tmp_path / "new", tmp_path / "backup", "for the journey", "new")
    with closing(Site(tmp_path / "new", "new")) as moved:
        assert moved.ledger.audit_log()[0][-1].event == "restored from a backup"
        with pytest.raises(CohortiumError, match="came from a backup"):
            join(moved, "second", 1, patients="d", permanent_ids=True)
        moved.write_off(0, "nothing was sent since")
        assert join(moved, "second", 1, patients="abcd", permanent_ids=True).patients == 1


def test_a_study_that_was_written_off_stays_spent(site):
    join(site, "study", 4)
    with pytest.raises(CohortiumError, match="out of date"):
        site.ledger.compare_releases("one", 12)
    site.write_off(0, "only that study is missing")
    with pytest.raises(CohortiumError, match="already joined"):
        join(site, "study", 4)
    assert site.ledger.summary().epsilon_spent == 4


def test_leaving_a_coordinator_that_miscounts_spares_the_other_federations(site):
    kept = join(site, "kept", 1, federation="honest")
    with pytest.raises(CohortiumError, match="out of date"):
        site.ledger.compare_releases("other", 1)
    site.leave("other", "its count is wrong")
    assert site.ledger.summary().epsilon_spent == 0
    assert spend(site, kept).last_release[0] == 1


def test_a_process_holding_an_earlier_cohort_cannot_charge_a_later_one(site):
    first = join(site, "study", 1, patients="abc", permanent_ids=True)
    stale = LedgerBookkeeper(site.ledger, first)
    site.close_study(first.id, "withdrawn")
    join(site, "study", 1, patients="xyz", permanent_ids=True)
    with pytest.raises(CohortiumError, match="Another window"):
        stale.record(Tally(round=Round(0, 0, ())), PAYLOAD, seeded=False)


def test_an_old_ledger_is_noticed_and_stops_the_site_until_written_off(federation, tmp_path):
    hospital = federation.enrol("North")
    hospital.close()
    shutil.copytree(hospital.home, tmp_path / "old")
    for name in ("first", "second"):
        federation.open_study(name, sites=1)
    hospital.attend(hospital.approve("first")).result()
    hospital.close()
    shutil.rmtree(hospital.home)
    shutil.copytree(tmp_path / "old", hospital.home)

    terms = ["join", "second", "--data", hospital.data, "--epsilon", 1, "--yes"]
    assert "out of date" in hospital.run(*terms, status=1).stderr
    with pytest.raises(CohortiumError, match="out of date"):
        join(hospital.site, "elsewhere", 1)
    hospital.run("ledger", "--write-off", 1, "--reason", "the disk failed")
    hospital.run(*terms)
    assert 1.4 < hospital.json("ledger")["epsilon_spent"] < 1.5


class MemoryKeyring(KeyringBackend):
    priority = 1

    def __init__(self):
        self.secrets = {}

    def get_password(self, service, username):
        return self.secrets.get((service, username))

    def set_password(self, service, username, password):
        self.secrets[service, username] = password


def test_keys_are_locked_by_the_keyring_or_else_a_passphrase(tmp_path, monkeypatch):
    with pytest.raises(PassphraseNeededError) as needed:
        Site(tmp_path / "home", None)
    assert needed.value.new
    assert not (tmp_path / "home").exists()

    monkeypatch.setattr(keyring.core, "_keyring_backend", MemoryKeyring())
    Site(tmp_path / "home", None).close()
    Site(tmp_path / "home", None).close()
    keyring.get_keyring().secrets.clear()
    with pytest.raises(CohortiumError, match="keyring does not give"):
        Site(tmp_path / "home", None)
