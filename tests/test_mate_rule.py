"""The rule by which two names are those of mates."""

import pytest

from fastdoopy.kernels.mates import count_paired
from fastdoopy.records.batch import Column

NAMINGS = [
    "r{read}/{mate}",
    "r{read}_{mate}",
    "r_{read}-{mate}",
    "SRR1.{read}.{mate} {read} length=100",
    "SRR1.{read} {read}/{mate}",
    "SRR1.{read}/{mate}_CAG",
    "HS2:1:12:47:{read}#CGATGT/{mate};1",
    "M1:2:FC:1:1101:15:{read}.{mate}:N:0:15#0/{mate}",
    "M1:2:FC:1:1101:15:{read} {mate}:N:0:15",
    "M1:2:FC:1:1101:15:{read}_{mate}:N:0:15",
    "V300012345L1C001R001{read:07}/{mate}",
    "fragment{read}_R{mate}",
    "fragment{read}R{mate}",
    "fragment_{read}_read{mate}",
    " c{read}/{mate}",
]


def paired(names, mate_names):
    one, other = (Column.of([name.encode() for name in each]) for each in (names, mate_names))
    return count_paired(one.offsets, one.data, other.offsets, other.data)


def named(naming, mate, reads):
    return [naming.format(read=read, mate=mate) for read in reads]


@pytest.mark.parametrize("numbers", [(1, 2), (2, 1), (1, 3), (2, 3), (1, 4), (1, 1)])
@pytest.mark.parametrize("naming", NAMINGS)
def test_names_that_differ_in_the_mates_number_are_mates(naming, numbers):
    assert paired(*(named(naming, mate, range(1, 30)) for mate in numbers)) == 29


@pytest.mark.parametrize("shift", [1, 2, 10])
@pytest.mark.parametrize("naming", [*NAMINGS, "SRR1.{read}", "read_{read}", " c{read}", "{read}"])
def test_files_out_of_step_are_not(naming, shift):
    names, mate_names = named(naming, 1, range(1, 4)), named(naming, 2, range(1 + shift, 4 + shift))
    assert paired(names, mate_names) <= 1
    assert paired(mate_names, names) <= 1


@pytest.mark.parametrize(
    ("names", "mate_names", "count"),
    [
        (["SRR1.1"], ["SRR1.2"], 0),
        (["read_1", "read_2"], ["read_2", "read_3"], 0),
        (["read_1", "read_2"], ["read_1", "read_3"], 1),
        (["read_1", "read_3"], ["read_2", "read_4"], 0),
        ([" c1"], [" c2"], 0),
        ([" c1"], ["c1 x"], 1),
        ([""], ["c1"], 0),
        ([""], [" "], 1),
        (["r/1"], ["r/5"], 0),
        (["r/11"], ["r/21"], 0),
        (["r_1/2"], ["r_2/1"], 0),
        (["r7_I1", "r8_I1"], ["r7_R1", "r8_R1"], 2),
        (["r7_I1"], ["r7_R2"], 1),
        (["r7_I"], ["r7_R"], 0),
        (["r7_a1"], ["r7_R1"], 0),
        (["r/1", "r/1"], ["r/2", "r/2"], 2),
        (["a/1", "b", "c.1"], ["a/2", "b", "c.3"], 3),
    ],
)
def test_the_first_row_that_is_no_pair_is_found(names, mate_names, count):
    assert paired(names, mate_names) == count
