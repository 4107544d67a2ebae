import pytest

from allkin.formats.faults import InputError
from allkin.formats.inputs.curation import read_curated_clusters
from allkin.store.curation import CuratedCluster

HEADER = "cluster,genome,protein,representative,min_score,min_coverage\n"
KNOWN = {("g", "a"), ("g", "b"), ("h", "a")}


def read(tmp_path, text):
    (tmp_path / "clusters.csv").write_text(text)
    return read_curated_clusters(tmp_path / "clusters.csv", KNOWN)


def test_clusters_have_their_own_representatives_and_thresholds(tmp_path):
    rows = "rpoB,g,a,1,,\nother,h,a,TRUE\nrpoB,h,a,0,300,0.8\nrpoB,g,b,yes,300,\n"
    assert read(tmp_path, HEADER + rows) == [
        CuratedCluster("rpoB", (("g", "a"), ("g", "b")), (("h", "a"),), 300, 0.8),
        CuratedCluster("other", (("h", "a"),)),
    ]


@pytest.mark.parametrize(
    "rows",
    [
        "c;g;a;WAHR;250,5;0,8\nc;g;b;FALSCH;;\n",
        '"c";"g";"a";TRUE;250,5;0,8\n"c";"g";"b";FALSE;NA;NA\n',
        "c;g;a;1.0;250.5;0.8\nc;g;b;0.0;;\n",
    ],
)
def test_values_as_excel_r_and_pandas_write_them(tmp_path, rows):
    expected = CuratedCluster("c", (("g", "a"),), (("g", "b"),), 250.5, 0.8)
    assert read(tmp_path, HEADER.replace(",", ";") + rows) == [expected]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("c,h,b,1", "line 2, protein b: not a protein of the genome 'h'"),
        ('c,g,a,1,"1,000"', "min_score is '1,000'"),
        ("c,g,a,0", "the cluster 'c' has no representative"),
        (",g,a,1", "no cluster is named"),
        ("c,g,a,1\nc,g,a,1", "line 3, protein a: twice in the cluster 'c'"),
        ("c,g,a,maybe", "representative is 'maybe'"),
        ("c,g,a,1,high", "min_score is 'high'"),
        ("c,g,a,1,,80", "min_coverage is '80'. Give a share from 0 to 1"),
        ("c,g,a,1,200\nc,g,b,0,300", "min_score is 300, but 200 on an earlier row"),
    ],
)
def test_faults_name_their_line(tmp_path, rows, message):
    with pytest.raises(InputError) as caught:
        read(tmp_path, HEADER + rows)
    assert message in str(caught.value)
