"""Who gets in, over real TLS, and what the others are told."""

import asyncio
import json
import socket
import sqlite3
import ssl
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest
from msgspec.structs import replace

from coordinator.authority import Authority
from coordinator.contract import tls
from coordinator.contract.channel import SITE_PATH
from coordinator.contract.errors import CohortiumError, RefusedError
from coordinator.contract.invitation import read_invitation, write_invitation
from coordinator.store import STATE_FILE, Store
from siteapp.federation import connection
from siteapp.federation.connection import Route, UntrustedError, open_link
from tests.support import PATIENCE, Federation


def authority_of(federation):
    with closing(Store(federation.home)) as store:
        return Authority(store.settings.authority_key, store.settings.authority)


def knock(federation, context):
    async def first_message():
        async with open_link(Route("127.0.0.1", federation.port, ""), context, SITE_PATH) as link:
            return await link.receive()

    return asyncio.run(first_message())


def reissue(hospital, authority, **options):
    [membership] = hospital.site.memberships.all()
    key = tls.load_key(membership.key).public_key()
    certificate = authority.site_certificate(hospital.name, key, **options)
    changed = replace(membership, certificate=certificate)
    hospital.site.store.put(f"federation/{membership.federation.id}", changed)


def test_no_certificate_is_refused(federation):
    context = tls.pinned_context(authority_of(federation).certificate, server=False)
    with pytest.raises(RefusedError, match="with no certificate"):
        knock(federation, context)


def test_a_foreign_certificate_is_refused(federation):
    hospital = federation.enrol("North")
    reissue(hospital, Authority.create())
    assert "not issued to it by this federation" in hospital.run("studies", status=1).stderr

    # The coordinator doesn't rely on the site's own check.
    [membership] = hospital.site.memberships.all()
    context = tls.pinned_context(membership.authority, server=False)
    tls.present(context, membership.key, membership.certificate)
    with pytest.raises(CohortiumError, match="coordinator"):
        knock(federation, context)


def test_only_tls_1_3_is_spoken(federation):
    context = tls.pinned_context(authority_of(federation).certificate, server=False)
    context.minimum_version = context.maximum_version = ssl.TLSVersion.TLSv1_2
    with socket.create_connection(("127.0.0.1", federation.port)) as plain, pytest.raises(OSError):
        context.wrap_socket(plain, server_hostname="127.0.0.1")


def test_an_invitation_works_once(federation):
    north, other = federation.invite("North"), federation.invite("Other")
    assert "as North" in north.run("enroll", north.invitation).stdout
    for hospital in (other, north):
        assert "already been used" in hospital.run("enroll", north.invitation, status=1).stderr
    assert north.json("studies") == {"studies": []}


def test_expired_replaced_and_revoked_invitations_are_refused(federation):
    late = federation.invite("Late", "--days", 0)
    assert "has expired" in late.run("enroll", late.invitation, status=1).stderr
    first, second = federation.invite("North"), federation.invite("North")
    federation.run("revoke", "North")
    for hospital in (first, second):
        assert "does not know" in hospital.run("enroll", hospital.invitation, status=1).stderr


def test_a_lost_answer_does_not_waste_the_invitation(federation, monkeypatch):
    hospital = federation.invite("North")

    async def lose(channel, kind):
        await channel.receive()
        raise ConnectionResetError

    with monkeypatch.context() as patch:
        patch.setattr(connection.wire.Channel, "expect", lose)
        hospital.run("enroll", hospital.invitation, status=1)
    hospital.run("enroll", hospital.invitation)
    assert hospital.json("studies") == {"studies": []}


def test_a_new_invitation_replaces_the_old_key(federation):
    old, _new = federation.enrol("North"), federation.enrol("North")
    assert "does not know this site's certificate" in old.run("studies", status=1).stderr


def test_a_coordinator_with_the_wrong_fingerprint_is_refused(federation, tmp_path):
    with Federation(tmp_path / "other") as other:
        hospital = other.invite("North")
        misdirected = replace(read_invitation(hospital.invitation), port=federation.port)
        write_invitation(misdirected, hospital.invitation)
        error = hospital.run("enroll", hospital.invitation, status=1).stderr
        assert "does not have the fingerprint in the invitation" in error
        doctor = hospital.run("doctor", hospital.invitation, status=1).stdout
        assert "another federation's coordinator" in doctor

        fields = json.loads(hospital.invitation.read_text()) | {"fingerprint": "0" * 64}
        hospital.invitation.write_text(json.dumps(fields))
        assert "has been altered" in hospital.run("enroll", hospital.invitation, status=1).stderr


def test_a_certificate_failure_is_never_retried(federation, tmp_path):
    hospital = federation.enrol("North")
    federation.open_study()
    account = hospital.approve()
    federation.kill()
    (federation.home / STATE_FILE).unlink()
    for leftover in federation.home.glob(f"{STATE_FILE}-*"):
        leftover.unlink()
    assert "no coordinator" in federation.run("serve", status=1).stderr
    federation.run("init", "--host", "127.0.0.1", "--port", federation.port)
    federation.serve()
    with pytest.raises(UntrustedError):
        hospital.attend(account).result(PATIENCE)


def test_a_certificate_renews_in_band_and_warns_before_it_expires(federation):
    hospital = federation.enrol("North")
    reissue(hospital, authority_of(federation), lifetime=timedelta(days=20))
    soon = (datetime.now(UTC) + timedelta(days=20, hours=1)).timestamp()
    with closing(sqlite3.connect(federation.home / STATE_FILE)) as state, state:
        state.execute("UPDATE sites SET certificate_expires = ?", (soon,))
    assert "expires in 20 days" in federation.run("status").stdout

    hospital.run("studies")
    assert "expires" not in federation.run("status").stdout
    assert hospital.site.ledger.audit_log()[0][-1].event == "certificate renewed"
    assert hospital.site.federations()[0].certificate_expires > datetime.now(UTC) + timedelta(364)

    reissue(hospital, authority_of(federation), lifetime=timedelta(hours=-1))
    assert "has expired" in hospital.run("studies", status=1).stderr


@pytest.mark.parametrize(("protocol", "advice"), [(0, "at this site"), (2, "lead to upgrade")])
def test_a_version_mismatch_says_which_side_to_upgrade(federation, monkeypatch, protocol, advice):
    hospital = federation.enrol("North")
    monkeypatch.setattr(connection, "PROTOCOL", protocol)
    assert advice in hospital.run("studies", status=1).stderr


def test_repeated_failed_enrolments_are_cut_off(federation):
    hospital = federation.invite("North", "--days", 0)
    invitation, errors = read_invitation(hospital.invitation), []
    for _ in range(11):
        with pytest.raises(CohortiumError) as refusal:
            hospital.site.enrol(invitation)
        errors.append(str(refusal.value))
    assert ["Too many" in error for error in errors] == [False] * 10 + [True]
