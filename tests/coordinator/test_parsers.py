"""Whatever a file or a message holds, reading it gives a result or one clear error."""

import json
import tomllib
from datetime import timedelta

import msgspec
import numpy as np
import pytest
import tomli_w
from hypothesis import given, settings
from hypothesis import strategies as st

from coordinator.contract import messages
from coordinator.contract.errors import CohortiumError
from coordinator.contract.invitation import read_invitation
from coordinator.contract.layout import Layout
from coordinator.contract.model_file import ModelFile, read_model
from coordinator.contract.study import MAX_STUDY_BYTES, parse_study, read_study
from coordinator.lifecycle import initialise
from coordinator.registry import Registry
from coordinator.rounds.state import RunState
from coordinator.store import Store
from tests.support import edited, icb_study

STUDY = icb_study()
MEMBER = messages.Member("North", 1.0, False, bytes(32), b"certificate", b"signature")
MESSAGES = [
    messages.Join("trial", STUDY.digest, MEMBER),
    messages.Roster((MEMBER,)),
    messages.Round(1, 0, ("North",)),
    messages.Upload(1, 0, 1),
    messages.Welcome(1.0, 2, b"certificate"),
    messages.Finished(RunState(members={"North": MEMBER}).record(STUDY.study)),
]
VALUES = st.recursive(
    st.booleans() | st.integers(-(2**63), 2**63 - 1) | st.floats() | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=5), inner),
    max_leaves=4,
)


@st.composite
def corrupted(draw, original):
    data = bytearray(original)
    for _ in range(draw(st.integers(1, 4))):
        start = draw(st.integers(0, len(data)))
        data[start : start + draw(st.sampled_from([0, 1, 1, 9, 10**6]))] = draw(
            st.binary(max_size=3)
        )
    return bytes(data)


@st.composite
def with_a_wrong_value(draw, table):
    key = draw(st.sampled_from(sorted(table)))
    deeper = isinstance(table[key], dict) and table[key] and draw(st.integers(0, 4))
    return table | {key: draw(with_a_wrong_value(table[key]) if deeper else VALUES)}


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    folder = tmp_path_factory.mktemp("samples")
    initialise(folder, "localhost", 1, None)
    store = Store(folder)
    Registry(store).invite("North", timedelta(1), folder / "invitation")
    store.close()
    model = Layout(STUDY.study).initial_model(np.random.default_rng(0))
    return folder / "file", {
        read_study: STUDY.text.encode(),
        read_invitation: (folder / "invitation").read_bytes(),
        read_model: ModelFile(STUDY, model, RunState().record(STUDY.study)).to_bytes(),
    }


def reads_or_explains(reader, source):
    try:
        return reader(source)
    except CohortiumError as error:
        assert str(error).endswith(".")
        assert "Traceback" not in str(error)


@pytest.mark.parametrize("reader", [read_study, read_invitation, read_model])
@settings(max_examples=300)
@given(data=st.data())
def test_a_corrupted_file(samples, reader, data):
    path, originals = samples
    path.write_bytes(originals[reader])
    assert reader(path)
    path.write_bytes(data.draw(corrupted(originals[reader]) | st.binary()))
    reads_or_explains(reader, path)


@settings(max_examples=300)
@given(with_a_wrong_value(tomllib.loads(STUDY.text)))
def test_a_study_with_a_wrong_value(table):
    if study_file := reads_or_explains(parse_study, tomli_w.dumps(table)):
        assert np.isfinite(Layout(study_file.study).typical).all()


@given(data=st.data())
def test_an_invitation_with_a_wrong_value(samples, data):
    path, originals = samples
    path.write_text(
        json.dumps(data.draw(with_a_wrong_value(json.loads(originals[read_invitation]))))
    )
    reads_or_explains(read_invitation, path)


@settings(max_examples=300)
@given(st.sampled_from(MESSAGES), st.data())
def test_a_malformed_message(message, data):
    encoded = msgspec.json.encode(message)
    assert messages.decode_message(encoded) == message
    wrong = with_a_wrong_value(json.loads(encoded)).map(json.dumps) | corrupted(encoded)
    reads_or_explains(messages.decode_message, data.draw(wrong))


@pytest.mark.parametrize("reader", [read_study, read_invitation, read_model])
def test_missing_huge_and_deeply_nested_files(tmp_path, reader):
    (tmp_path / "huge").write_bytes(b" " * (MAX_STUDY_BYTES + 1))
    (tmp_path / "nested toml").write_text("a = " + "[" * 20_000)
    (tmp_path / "nested json").write_text('{"a":' + "[" * 20_000)
    for name in ("missing", "huge", "nested toml", "nested json", "."):
        with pytest.raises(CohortiumError):
            reader(tmp_path / name)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("rounds = 10", "rounds = 0", "recipe.rounds"),
        ("rounds = 10", 'rounds = "ten"', "recipe.rounds"),
        ("rounds = 10", "rounds = ", "Invalid value"),
        ("clip = 0.75", "clip = nan", "recipe.clip"),
        ("colluders = 1", "coluders = 1", "unknown setting"),
        ('name = "trial"', 'name = "../trial"', "letters, digits"),
        ('unit = "tpm"', 'unit = "furlongs"', "furlongs"),
    ],
)
def test_a_study_error_names_the_line(old, new, words):
    line = STUDY.text.splitlines().index(old) + 1
    with pytest.raises(CohortiumError, match=rf"line {line}\b") as error:
        parse_study(STUDY.text.replace(old, new), "trial.toml")
    assert words in str(error.value)


def test_a_study_saved_by_notepad_is_the_same_study(tmp_path):
    (tmp_path / "study").write_text(STUDY.text, encoding="utf-8-sig", newline="\r\n")
    assert read_study(tmp_path / "study") == STUDY


def test_a_newer_study_says_what_to_upgrade():
    with pytest.raises(CohortiumError, match="Upgrade Cohortium on this computer"):
        parse_study(edited(STUDY.text, format=2))
