import pytest

from logpipe.formats.common.lines import split_lines
from logpipe.formats.common.spreadsheet import Numbers, read_tables
from logpipe.model.problems import Code, InputRejected


def tables(text):
    return read_tables(split_lines(text.encode()), ("layer", "timems"))


def read(*cells):
    numbers = Numbers("a.csv", enumerate(cells, 1))
    return [numbers.read(cell, line) for line, cell in enumerate(cells, 1)]


@pytest.mark.parametrize(
    "text",
    [
        "Layer,Time (ms)\nconv,2\n",
        "Layer;Time (ms)\r\nconv;2\r\n",
        "Layer\tTime (ms)\nconv\t2\n",
        '"Layer", "Time (ms)"\n"conv", "2"\n',
        '"Layer,Time (ms)\nconv,2\n',
        "TIME (MS) ,layer\n 2 ,conv\n",
        "sep=;\nMy layers, Monday;\n;\nLayer;Time (ms)\n;\n\nconv;2\n;\n",
    ],
)
def test_every_dialect_gives_the_same_row(text):
    [table] = tables(text)
    assert [table.named(row) for row in table.rows] == [{"layer": "conv", "timems": "2"}]


def test_each_header_starts_a_table_with_its_own_delimiter():
    found = tables("Layer,Time (ms)\na;b,1\nLayer;Time (ms)\nc,d;2\n")
    assert [(table.line, table.rows[0].cells) for table in found] == [
        (1, ["a;b", "1"]),
        (3, ["c,d", "2"]),
    ]


def test_a_quoted_cell_spans_lines():
    [table] = tables('Layer,Time (ms)\n"a ""b""\nc",1\nd,2\n')
    assert table.rows == [(2, ['a "b"\nc', "1"], True), (4, ["d", "2"], True)]


@pytest.mark.parametrize("end", ["b,2", 'b,"2\n'])
def test_a_row_that_may_be_cut_says_so(end):
    [table] = tables(f"Layer,Time (ms)\na,1\n{end}")
    assert [row.whole for row in table.rows] == [True, False]


def test_a_cell_of_absurd_length_costs_only_its_row():
    [table] = tables(f"Layer,Time (ms)\n{'x' * 200_000},1\nb,2\n")
    assert [row.cells for row in table.rows] == [["?"], ["b", "2"]]


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1.234", "7"], [1.234, 7]),
        (["1,234", "0,5"], [1.234, 0.5]),
        (["1,234", "0.5"], [1234, 0.5]),
        (["1.234", "11,63", "107.233.280"], [1234, 11.63, 107233280]),
        (["107\xa0233\xa0280", "1'234", "1,5E+02"], [107233280, 1234, 150]),
        (["1.0E7", "-1", "18 ms"], [1e7, -1, 18]),
    ],
)
def test_one_cell_settles_the_decimal_mark_for_the_rest(cells, values):
    assert read(*cells) == values


@pytest.mark.parametrize(
    "cell", ["", "NaN", "inf", "1e999", "9" * 400, "#DIV/0!", "about 3", "1_0", "\u0663", "3 s"]
)
def test_what_is_no_real_number_is_none(cell):
    assert read(cell) == [None]


@pytest.mark.parametrize(
    ("cells", "words"),
    [
        (["7", "1,234"], "'1,234' may mean 1.234 or 1234"),
        (["11.63", "7.619.396"], "'7.619.396' and '11.63' (line 1)"),
    ],
)
def test_an_ambiguous_number_is_refused_by_line_and_value(cells, words):
    with pytest.raises(InputRejected) as rejected:
        read(*cells)
    problem = rejected.value.problem
    assert (problem.code, problem.path, problem.line) == (Code.AMBIGUOUS, "a.csv", 2)
    assert words in problem.message
