from cryptography.hazmat.primitives.serialization import load_pem_private_key

from agents.record.signing import Signer, signed_by


def test_keys_and_signatures_are_those_of_another_library(tmp_path):
    signer = Signer(tmp_path / "key.pem")
    theirs = load_pem_private_key((tmp_path / "key.pem").read_bytes(), password=None)
    assert signer.public_key == theirs.public_key().public_bytes_raw().hex()
    assert signer.sign(b"data") == theirs.sign(b"data").hex()
    assert signed_by(signer.public_key, signer.sign(b"data"), b"data")
    assert not signed_by(signer.public_key, signer.sign(b"data"), b"other")


def test_a_key_that_fits_any_data_has_signed_nothing():
    assert not any(signed_by("00" * size, "0000" * size, b"data") for size in (0, 32, 57))
