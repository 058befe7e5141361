import pytest
from hypothesis import given
from hypothesis import strategies as st

from coordinator.contract.errors import CohortiumError
from coordinator.contract.feature_list import FeatureList, parse_feature_list


@pytest.mark.parametrize(
    "text",
    [
        "NOD2\nIL23R",
        "Gene\r\nNOD2 \r\n\r\nIL23R\r\n",
        '# genes, by hand\n"NOD2",,\nIL23R,,\n',
        "symbol;notes\nNOD2;a, b\nIL23R;\n",
    ],
)
def test_names(text):
    assert parse_feature_list(text, "list") == FeatureList(["NOD2", "IL23R"])


@pytest.mark.parametrize(
    "text",
    [
        "name,type,min,max,categories\nage,number,0.5,110,\nsex,category,,,F|M\nldh,number,,,",
        "Features of the study\n\nMin;Max;Feature name;Levels\n0,5;110;age\nNA;NA;sex;F, M\n;;ldh",
        "variable\trange\tvalues\nage\t0.5 to 110\t-\nsex\t\tF/M\nldh\t\t",
    ],
)
def test_ranges_and_categories(text):
    expected = FeatureList(["age", "sex", "ldh"], {"age": (0.5, 110)}, {"sex": ["F", "M"]})
    assert parse_feature_list(text, "list") == expected


def test_scores_and_shares_of_publications():
    text = "#HGNC gene\tRVIS\tScore Percentile\tn_pubs\nNOD2\t-1.5\t9\t3\nJAK2\tNA\t50\t1\n"
    assert parse_feature_list(text, "list").scores == {"NOD2": [-1.5, 0.75], "JAK2": [0, 0.25]}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "lists no features"),
        ("NOD2, IL23R", "line 1: it has more values"),
        ("NOD2\nnod2", "line 2: nod2 is already on line 1"),
        ("name;min;max\nldh;0;1,500", "decimals or thousands"),
        ("name;min;max\nage;0,5;99\nldh;0;2.500", "line 3: the mark in .2.500. could mean"),
        ("gene,rvis\nNOD2,1\nTotal,1", "looks like a total"),
        ('"NOD\n2"', "quotation mark"),
        ("name,min,max\nldh,0,", "both ends"),
        ("name,type\nsex,categorical", "needs its categories"),
    ],
)
def test_what_is_unclear_is_named(text, message):
    with pytest.raises(CohortiumError, match=message):
        parse_feature_list(text, "list")


@given(st.lists(st.sampled_from([*'\n\t,;"#|1\0', "name", "min", "max", "rvis", "pubs", "A"])))
def test_any_text_gives_a_list_or_a_message(pieces):
    try:
        assert all(parse_feature_list("".join(pieces), "list").names)
    except CohortiumError as error:
        assert str(error).startswith("list")
