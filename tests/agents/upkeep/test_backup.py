import gzip
import io
import os
import random
import sqlite3
import subprocess
import tarfile
import threading
from contextlib import closing

import pytest

from agents.upkeep import archive
from agents.upkeep.backup import DRAFT, back_up, back_up_to, scratch_in
from agents.upkeep.restore import restore
from config.home import Home
from config.lock import AlreadyRunning, locked
from config.problem import Problem
from storage import credentials, evidence
from storage.credentials import Credential, CredentialKind
from storage.database import now, schema_version
from tests.support.patchroom import PATCHROOM, calc_repo
from tests.support.record import OWNER, add_run, add_team, transaction
from tests.support.repos import git


@pytest.fixture
def home(tmp_path):
    home = Home(tmp_path / "old ? home")
    home.root.mkdir()
    with transaction(home.database) as tx:
        add_run(tx, add_team(tx))
    home.signing_key.write_text("the key")
    return home


def taken(home):
    back_up(home, packed := io.BytesIO(), home.root.parent)
    return packed.getvalue()


def put_back(packed, root):
    return restore(io.BytesIO(packed), "b.tar.gz", Home(root), lambda *_: None)


def files_in(root):
    return {str(path.relative_to(root)) for path in root.rglob("*") if path.is_file()}


def test_it_holds_what_cannot_be_made_again_and_nothing_else(home, tmp_path):
    kept = {"blueprints/api.team.yaml", "saved/api.bundle", "homeserver/media/a/b", "github-app.pem"}
    made_again = {
        "teams/1/trees/a/x",
        "teams/1/environments/a/x",
        "teams/1/cache/x",
        "patchroom.log",
        "worker/x",
    }
    for name in kept | made_again:
        (home.root / name).parent.mkdir(parents=True, exist_ok=True)
        (home.root / name).write_text(name)
    (tmp_path / "linked.yaml").write_text("owners: []")
    home.settings.symlink_to(tmp_path / "linked.yaml")
    clone = home.workspace(1) / "repository.git"
    git(tmp_path, "clone", "--bare", calc_repo(tmp_path / "calc"), clone)
    git(clone, "gc", "--quiet")
    unnamed = git(clone, "commit-tree", "HEAD^{tree}", "-m", "Only a run names this")
    (clone / "HEAD.lock").touch()
    with transaction(home.database) as tx:
        token = Credential(
            kind=CredentialKind.PERSONAL_TOKEN, person=OWNER, created_at=0, expires_at=now() * 2
        )
        credentials.add(tx, token)

    for name in ("monday", "tuesday", "tuesday"):
        back_up_to(home, file := home.root / name)
    put_back(file.read_bytes(), new := tmp_path / "new")

    expected = kept | {"patchroom.db", "patchroom.yaml", "signing-key.pem", "lock"}
    assert {name for name in files_in(new) if "repository.git/" not in name} == expected
    assert (new / "patchroom.yaml").read_text() == "owners: []"
    assert git(new / "teams/1/repository.git", "cat-file", "-t", unnamed) == "commit"
    git(new / "teams/1/repository.git", "fsck")
    assert not (new / "teams/1/repository.git/HEAD.lock").exists()
    assert [path for path in (file, new, *(new / n for n in kept)) if path.stat().st_mode & 0o077] == []
    with transaction(new / "patchroom.db") as tx:
        assert credentials.of_person(tx, OWNER) == []


def test_backups_taken_beside_a_busy_writer_restore_with_every_chain_valid(home, tmp_path):
    stop = threading.Event()

    def write():
        for _ in range(2000):
            with transaction(home.database) as tx:
                for chain in range(1, 21):
                    evidence.for_team(tx, chain, "admin", "note", {"text": "x" * 2000})
            if stop.wait(0.01):
                return

    (writer := threading.Thread(target=write)).start()
    try:
        command = (PATCHROOM, "backup", "-", "--home", home.root)
        packed = subprocess.run(command, capture_output=True, check=True).stdout
    finally:
        stop.set()
        writer.join()
    restored = put_back(packed, tmp_path / "new")
    assert restored.chains > 20 and not restored.faults
    with closing(sqlite3.connect(tmp_path / "new/patchroom.db")) as db:
        lengths = db.execute("SELECT DISTINCT count(*) FROM evidence WHERE kind = 'note' GROUP BY chain")
        assert len(lengths.fetchall()) == 1


def test_a_tampered_chain_is_named_and_the_rest_is_still_restored(home, tmp_path):
    with closing(sqlite3.connect(home.database)) as db:
        db.executescript("DROP TRIGGER evidence_no_update; UPDATE evidence SET actor = 'eve' WHERE run = 1")
    assert list(put_back(taken(home), tmp_path / "new").faults) == ["run:1"]


def test_a_backup_that_is_cut_short_or_damaged_anywhere_is_refused_and_leaves_nothing(home, tmp_path):
    packed, chance = taken(home), random.Random(1)
    spoilt = [b"", b"not a backup", gzip.compress(b"not a tar"), packed[:-1], packed[:-9]]
    for place in (*chance.sample(range(40, len(packed)), 20), len(packed) - 6):
        # More than a bit, since in a run of zeros another distance can give the same content.
        spoilt += [packed[:place], packed[:place] + chance.randbytes(4) + packed[place + 4 :]]
    for each in spoilt:
        with pytest.raises(Problem, match=r"b\.tar\.gz is damaged"):
            put_back(each, tmp_path / "new" / "home")
        assert not (tmp_path / "new").exists()


def test_a_backup_that_failed_midway_is_neither_kept_nor_restored(home, tmp_path):
    back_up_to(home, file := tmp_path / "b")
    good = file.read_bytes()
    home.matrix.mkdir()
    (home.matrix / "keys.db").write_text("not a database" * 100)
    with pytest.raises(Problem, match=r"Can't copy .*keys\.db"):
        back_up_to(home, file)
    assert {*tmp_path.iterdir()} == {home.root, file} and file.read_bytes() == good
    with pytest.raises(Problem):
        back_up(home, piped := io.BytesIO(), tmp_path)
    with pytest.raises(Problem, match="cut short"):
        put_back(piped.getvalue(), tmp_path / "new")


def test_a_backup_erases_the_draft_of_one_that_was_killed_but_not_of_one_under_way(home, tmp_path):
    with scratch_in(tmp_path) as under_way:
        (killed := tmp_path / f"{DRAFT}killed").mkdir()
        (killed / "snapshot").touch()
        for draft in (under_way, killed):
            os.utime(draft, (0, 0))
        back_up_to(home, tmp_path / "b")
        assert [*tmp_path.glob(f"{DRAFT}*")] == [under_way]


@pytest.mark.parametrize("newer", [{"format": archive.FORMAT + 1}, {"schema_version": schema_version() + 1}])
def test_a_newer_backup_is_refused(tmp_path, newer):
    with archive.writing(
        packed := io.BytesIO(), archive.Label(**{"schema_version": 1, "taken_at": 0} | newer)
    ):
        pass
    with pytest.raises(Problem, match="newer Patchroom"):
        put_back(packed.getvalue(), tmp_path / "new")
    assert not (tmp_path / "new").exists()


@pytest.mark.parametrize(("name", "kind"), [("../../x", tarfile.REGTYPE), ("link", tarfile.SYMTYPE)])
def test_only_plain_files_inside_the_home_are_unpacked(tmp_path, name, kind):
    with archive.writing(packed := io.BytesIO(), archive.Label(schema_version=1, taken_at=0)) as writer:
        member = tarfile.TarInfo(name)
        member.type, member.linkname = kind, "patchroom.db"
        writer._tar.addfile(member)
    with pytest.raises(Problem, match="damaged"):
        put_back(packed.getvalue(), tmp_path / "new")
    assert not any(tmp_path.iterdir())


def test_nothing_is_overwritten(home, tmp_path):
    packed, before = taken(home), files_in(home.root)
    with pytest.raises(Problem, match="already holds"):
        put_back(packed, home.root)
    with pytest.raises(Problem, match="is not a backup"):
        back_up_to(home, home.database)
    assert files_in(home.root) == before
    with locked(Home(tmp_path / "new")), pytest.raises(AlreadyRunning):
        put_back(packed, tmp_path / "new")
