from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import hopfield_circuit as hc

LIST = "4 4\n1 2 1.5\n2 3 -2\n1 4 3\n3 3 7\n"
UPPER = np.array([[0, 1.5, 0, 3], [0, 0, -2, 0], [0, 0, 0, 0], [0, 0, 0, 0]])


def saved(folder, text):
    (folder / "graph.txt").write_bytes(text.encode())
    return folder / "graph.txt"


@pytest.mark.parametrize(
    "text",
    [
        LIST,
        LIST.rstrip(),
        "\ufeff" + LIST.replace("\n", " \r\n\r\n"),
        LIST.replace(" ", "\t").replace("-", "−"),
        LIST.replace(" ", ","),
        LIST.replace(" ", ";").replace(".", ","),
        "My graph\n# made today\n" + LIST,
        "c a DIMACS file\np edge 4 3\ne 1 2 1.5\ne 3 2 -2\ne 1 4 3e0\n",
        "from,to,weight\n0,1,1.5\n1,2,-2\n0,3,1\n3,0,2\n",
        "Weight;Target;Source;Type;Id;Label\n1,5;2;1;Undirected;0;\n-2;3;2;Undirected;1;\n3;4;1;Undirected;2;\n",
        "0 1 {'weight': 1.5}\n1 2 {'weight': -2}\n0 3 {}\n3 0 {'weight': 2}\n",
        "0,1.5,0,3\n1.5,0,-2,0\n0,-2,0,0\n3,0,0,0\n",
        ",a,b,c,d\na,0,1.5,0,3\nb,0,0,-2,0\nc,0,0,0,0\nd,0,0,0,0\n",
        ",0,1,2,3\n0,0,1.5,0,3\n1,0,0,-2,0\n2,0,0,0,0\n3,0,0,0,0\n",
    ],
)
def test_every_spelling_gives_the_same_graph(tmp_path, text):
    np.testing.assert_array_equal(hc.MaxCut.read(saved(tmp_path, text)).graph().toarray(), UPPER + UPPER.T)


def test_a_qubo_file_lists_one_triangle_and_an_ising_file_each_term(tmp_path):
    path = saved(tmp_path, LIST)
    all_on = np.ones((1, 4))
    assert hc.QUBO.read(path).encode().decoder(all_on).objective == 2 * 2.5 + 7
    assert hc.Ising.read(path).encode().decoder(-all_on).objective == 2.5 - 7


def test_each_entry_of_a_whole_matrix_counts_once(tmp_path):
    np.save(tmp_path / "Q.npy", UPPER)
    np.savetxt(tmp_path / "Q.txt", UPPER)
    for name in ("Q.npy", "Q.txt"):
        assert hc.QUBO.read(tmp_path / name).encode().decoder(np.ones((1, 4))).objective == 2.5


def test_a_truncated_file_is_an_error(tmp_path):
    for length in range(len(LIST) - 1):
        with pytest.raises(hc.InputError, match=r"graph\.txt"):
            hc.MaxCut.read(saved(tmp_path, LIST[:length]))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (LIST + "1 3 1\n", "txt:1: this line promises 4 entries, but 5"),
        (LIST.replace("2 3", "2 5"), "txt:3: a node is not a whole number from 1 to 4"),
        (LIST.replace("2 3", "0 3"), "txt:3: a node"),
        (LIST.replace("-2", "nan"), 'txt:3: "nan" is not a finite number'),
        (LIST.replace("-2", "1,000"), 'txt:3: "1,000" is not'),
        (LIST.replace("3 3 7", "2 1 7"), "lists both"),
        ("3;2\n1;2;1,5\n2;3;1.200\n", "txt:2"),
        ("1e12 0\n", "over the limit"),
        ("1,2,1\n2,1,3\n1,3,1\n", "may be a matrix"),
        ("0,1,1,0\n1,0,0,1\n1,0,0,1\n", "A matrix is square"),
        ("1 2 NaN\n2 3 1\n3 4 1\n1 4 1\n1 3 1\n", 'txt:1: "NaN" is not'),
        ("1 two 1\n2 3 1\n3 4 1\n1 4 1\n1 3 1\n", 'txt:1: "two" is not'),
        ("from,to,weight\n1,2,\n2,3,1\n", "txt:2: a cell is empty"),
        ("from,to,weight\nAda,Bo,1\nBo,Cy,1\n", "Number the nodes"),
        ("from,to,year,cost\n1,2,2020,1\n2,3,2021,1\n", "which column"),
    ],
)
def test_faults_name_their_line(tmp_path, text, message):
    with pytest.raises(hc.InputError, match=message):
        hc.QUBO.read(saved(tmp_path, text))


@settings(max_examples=300)
@given(st.integers(0, len(LIST)), st.integers(0, 8), st.text("019 e-.,;#p\n٣", max_size=4))
def test_a_mutated_file_gives_a_graph_or_our_error(tmp_path_factory, place, cut, new):
    path = saved(tmp_path_factory.getbasetemp(), LIST[:place] + new + LIST[place + cut :])
    with suppress(hc.InputError):
        assert np.isfinite(hc.MaxCut.read(path).graph().data).all()
