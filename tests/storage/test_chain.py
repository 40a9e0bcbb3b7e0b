from hypothesis import given
from hypothesis import strategies as st

from storage import chain

texts = dict.fromkeys(["chain", "actor", "kind", "payload_hash", "previous"], st.text())
numbers = dict.fromkeys(["number", "run", "step", "at"], st.none() | st.integers(0, 2**53 - 1))


@given(st.fixed_dictionaries(texts | numbers))
def test_a_records_hash_is_that_of_its_rfc_8785_form(record):
    assert chain.record_hash(record | {"payload": {}}) == chain.digest(record | {"version": 1})
