from synthsieve.index import digests


def test_a_damaged_stamp_means_that_the_file_is_read_again(tmp_path, monkeypatch):
    monkeypatch.setattr(digests, "LEAST_STAMPED", 0)
    monkeypatch.setattr(digests, "_stamps", lambda: tmp_path / "stamps")
    (path := tmp_path / "file").write_bytes(b"content")
    assert digests.has_digest(path, digests.digest_of(path))
    [stamp] = (tmp_path / "stamps").iterdir()
    for digest, right in ((digests.digest_of(path), True), ("0" * 64, False)):
        stamp.write_bytes(b"\xff\xfe\x80")
        assert digests.has_digest(path, digest) == right
