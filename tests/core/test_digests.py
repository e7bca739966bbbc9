import pytest

from surrogate_core.core.digests import source_digest


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("a = 1", "a = 1.0"),
        ("a = 0", "a = False"),
        ("a = ''", "a = None"),
        ("f(a)(b)", "f(a, b)"),
        ("x[a:]", "x[:a]"),
        ("{**a}", "{None: a}"),
        ("f'{a:3}'", "f'{a}3'"),
        ("if a:\n  b\n  c", "if a:\n  b\nc"),
        ("if a:\n  b\n  c", "if a:\n  b\nelse:\n  c"),
    ],
)
def test_code_counts_and_its_layout_does_not(one, other):
    assert source_digest(one.encode()) != source_digest(other.encode())
    assert source_digest(one.encode()) == source_digest(f"# why\n\n{one}  # so\r\n".encode())
