"""A mock coordinator on loopback misbehaves; the site must refuse, and release nothing more."""

import asyncio
from contextlib import closing, suppress

import numpy as np
import pytest
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey
from msgspec.structs import replace
from websockets.asyncio.server import serve
from websockets.exceptions import ConnectionClosed

from coordinator.authority import Authority
from coordinator.contract import tls
from coordinator.contract.channel import Channel
from coordinator.contract.errors import CohortiumError, ProtocolError
from coordinator.contract.layout import Layout
from coordinator.contract.messages import Finished, Join, Offer, Roster, Round, Upload, Welcome
from coordinator.contract.upload import upload_words
from coordinator.rounds.state import RunState
from coordinator.store import Store
from siteapp.federation.records import Budget
from tests.support import PATIENCE, Federation, icb_study

EVERYONE = ("North", "South", "West")


class Mock:
    """Holds the federation's real authority, as a hostile coordinator would."""

    def __init__(self, federation):
        federation.serve()
        self.north, *others = [federation.enrol(name) for name in EVERYONE]
        self.study_file = federation.open_study(min_sites=3)
        self.layout = Layout(self.study_file.study)
        self.model = self.layout.initial_model(np.random.default_rng()).values
        self.others = [
            each.site.memberships.all()[0].declare(each.approve(), X25519PrivateKey.generate())
            for each in others
        ]
        self.south = others[0]
        self.account = self.north.approve()
        federation.kill()
        with closing(Store(federation.home)) as store:
            authority = Authority(store.settings.authority_key, store.settings.authority)
        self.context = tls.pinned_context(authority.certificate, server=True)
        authority.present_server(self.context, "127.0.0.1")
        self.port = federation.port

    async def roster(self, *others):
        await self.channel.send(Roster((self.me, *(others or self.others))))

    async def ask(self, index, attempt=0, roster=EVERYONE, model=None):
        payload = (self.model if model is None else model).data
        await self.channel.send(Round(index, attempt, roster), payload)

    async def round(self, index, attempt=0):
        await self.ask(index, attempt)
        header = await self.channel.expect(Upload)
        return header, await self.channel.payload(4 * upload_words(self.layout, index))

    def play(self, script):
        """Returns the site's error, and whatever it sent after the script ended."""
        extra, failures = [], []

        async def handle(connection):
            self.connection, self.channel = connection, Channel(connection)
            await self.channel.send(Welcome(0, 0))
            self.me = (await self.channel.expect(Join)).member
            try:
                with suppress(ConnectionClosed):
                    await script(self)
                    extra.extend([frame async for frame in connection])
            except Exception as error:
                failures.append(error)

        async def main():
            async with serve(handle, "127.0.0.1", self.port, ssl=self.context, compression=None):
                return await asyncio.to_thread(self.north.attend(self.account).exception, PATIENCE)

        error = asyncio.run(main())
        assert not failures
        return error, extra

    @property
    def releases(self):
        return sum(self.north.site.ledger.book().releases.values())


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    with Federation(tmp_path_factory.mktemp("mock")) as federation:
        mock = Mock(federation)
        yield mock, mock.north.site.store.query("SELECT * FROM records")


@pytest.fixture
def mock(prepared):
    """The site as it was just after approving the study."""
    mock, records = prepared
    store = mock.north.site.store
    with store.transaction():
        store.query("DELETE FROM records")
        for record in records:
            store.query("INSERT INTO records VALUES (?, ?)", *record)
    return mock


def swapped(member):
    return replace(member, mask_key=X25519PrivateKey.generate().public_key().public_bytes_raw())


def with_value(model, value):
    return np.concatenate([model[:-1], np.float32([value])])


def resigned(mock):
    """A new key for South that South's own identity has signed."""
    site = mock.south.site
    return site.memberships.all()[0].declare(site.accounts()[0], X25519PrivateKey.generate())


AFTER_TWO_ROUNDS = {
    "extra round": (lambda m: m.ask(12), "more rounds"),
    "replayed round": (lambda m: m.ask(0), "already past"),
    "same round as a new attempt": (lambda m: m.ask(1, attempt=1), "already past"),
    "census again": (lambda m: m.ask(0, attempt=1), "already past"),
    "changed attempt": (lambda m: m.ask(2, attempt=1), "already past"),
    "short model": (lambda m: m.ask(2, model=m.model[:-1]), "wrong shape"),
    "long model": (lambda m: m.ask(2, model=np.tile(m.model, 2)), "wrong shape"),
    "NaN": (lambda m: m.ask(2, model=with_value(m.model, np.nan)), "not finite"),
    "infinity": (lambda m: m.ask(2, model=with_value(m.model, np.inf)), "not finite"),
    "small round": (lambda m: m.ask(2, roster=EVERYONE[:2]), "fewer sites"),
    "padded round": (lambda m: m.ask(2, roster=("North", "South", "South")), "fewer sites"),
    "stranger": (lambda m: m.ask(2, roster=("East", "North", "South")), "not those"),
    "key swapped later": (lambda m: m.roster(resigned(m), m.others[1]), "changed the key"),
    "changed study": (
        lambda m: m.channel.send(Offer(icb_study(rounds=99).text, "running", ())),
        "out of turn",
    ),
    "settings in a round": (
        lambda m: m.connection.send('{"type":"round","index":2,"attempt":0,"roster":[],"clip":9}'),
        "malformed",
    ),
    "oversize": (lambda m: m.connection.send(bytes(9 << 20)), "too large"),
}
AT_THE_START = {
    "swapped key": (lambda m: m.roster(swapped(m.others[0]), m.others[1]), "not one it signed"),
    "consent forged": (
        lambda m: m.roster(replace(m.others[0], shared_noise=True), m.others[1]),
        "not one it signed",
    ),
    "borrowed certificate": (
        lambda m: m.roster(replace(m.others[0], site="East"), m.others[1]),
        "not issued to it",
    ),
    "own key swapped": (lambda m: m.channel.send(Roster((swapped(m.me), *m.others))), "changed"),
    "small roster": (lambda m: m.roster(m.others[0]), "number of sites"),
    "no roster": (lambda m: m.ask(0), "before giving the roster"),
}


@pytest.mark.parametrize("name", [*AT_THE_START, *AFTER_TWO_ROUNDS])
def test_site_refuses(mock, name):
    misbehave, message = (AT_THE_START | AFTER_TWO_ROUNDS)[name]
    honest_rounds = 2 * (name in AFTER_TWO_ROUNDS)

    async def script(mock):
        if honest_rounds:
            await mock.roster()
            await mock.round(0)
            await mock.round(1)
        await misbehave(mock)
        await mock.ask(2)

    error, extra = mock.play(script)
    assert isinstance(error, ProtocolError)
    assert message in str(error)
    assert (extra, mock.releases) == ([], honest_rounds)


def test_a_repeated_request_gets_the_same_bytes_and_no_new_charge(mock):
    answers = []

    async def script(mock):
        await mock.roster()
        answers.append(await mock.round(1))
        mock.model, original = mock.model + 1, mock.model
        answers.append(await mock.round(1))
        mock.model = original
        await mock.connection.send("")

    for _ in range(2):
        mock.play(script)
    assert answers == [answers[0]] * 4
    assert mock.releases == 1


def test_the_costliest_legal_schedule_spends_just_the_budget(mock):
    async def script(mock):
        await mock.roster()
        for attempt in range(3):
            await mock.round(0, attempt)
        for index in range(1, 12):
            await mock.round(index, 2)
        await mock.channel.send(Finished(RunState().record(mock.layout.study)), mock.model.data)

    assert mock.play(script) == (None, [])
    assert mock.north.site.ledger.summary().epsilon_spent == pytest.approx(1)


def test_extreme_weights_cannot_stop_the_site(mock):
    async def script(mock):
        await mock.roster()
        original = mock.model
        for index, size in [(1, 3e38), (2, -3e38), (11, 3e38)]:
            mock.model = np.full_like(original, size)
            await mock.round(index)
        mock.model = original
        await mock.channel.send(
            Finished(RunState().record(mock.layout.study)), (original + 3e38).data
        )

    assert mock.play(script) == (None, [])
    assert mock.releases == 3


def test_the_real_coordinator_refuses_a_site_with_another_version_of_the_study(federation):
    hospital = federation.enrol("North")
    federation.open_study(sites=1)
    [offer] = hospital.site.offers(hospital.site.federations()[0])
    cohort = hospital.site.archive(hospital.approve().id).cohort()
    changed = replace(offer, study_file=icb_study(sites=1, clip=2))
    account = hospital.site.join(changed, cohort, Budget(epsilon=1))
    with pytest.raises(CohortiumError, match="differs from the one that this site approved"):
        hospital.attend(account).result(PATIENCE)
    assert hospital.site.ledger.book().releases == {}
