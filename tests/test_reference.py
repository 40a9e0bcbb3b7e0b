from tests.reference import pages


def test_the_reference_pages_match_the_declarations():
    stale = [path.name for path, text in pages() if path.read_text() != text]
    assert not stale, "Run: python -m tests.reference"
