import pytest
from lines import Machine, line_of, objection, pythons_for

DEBIAN_12 = Machine("Linux", "x86_64", (2, 36))
UBUNTU_24 = Machine("Linux", "x86_64", (2, 39))


@pytest.mark.parametrize(
    ("machine", "line"),
    [(DEBIAN_12, "wide"), (UBUNTU_24, "current"), (Machine("Darwin", "arm64", ()), "current")],
)
def test_the_current_line_is_preferred_where_it_runs(machine, line):
    assert line_of(pythons_for(machine)[0]) == line


@pytest.mark.parametrize(
    ("machine", "python", "words"),
    [
        (DEBIAN_12, (3, 11), "Python 3.11 on Linux x86_64 with glibc 2.36. Use Python 3.10."),
        (UBUNTU_24, (3, 9), "Use Python 3.11 or 3.12 or 3.13 or 3.10."),
        (Machine("Linux", "aarch64", (2, 41)), (3, 11), "Use Linux on x86-64"),
        (Machine("Windows", "AMD64", ()), (3, 10), "WSL 2"),
    ],
)
def test_an_unsupported_python_is_told_what_to_use(machine, python, words):
    assert words in objection(machine, python)
    assert objection(DEBIAN_12, (3, 10)) is None
