import asyncio

import pytest

from agents.search import store
from agents.search.store import File, open_index
from agents.search.terms import Field, hashes
from config.problem import Problem


async def opened(folder, texts, reads=None):
    async def read(files):
        if reads is not None:
            reads.extend(file.path for file in files)
        await asyncio.sleep(0)
        return [file.content.encode() for file in files]

    return await open_index(folder, [File(path, text, len(text)) for path, text in texts.items()], read)


def having(index, word):
    return sorted(index.paths[file] for file in index.find(Field.WORD, hashes([word])).file)


def segments(folder):
    return [path for path in folder.iterdir() if path.name != "lock"]


async def test_only_what_changed_is_read_and_the_earlier_tree_is_kept(tmp_path):
    first, second, reads = {"a": "cat", "b": "dog"}, {"a": "cat", "b": "cow"}, []
    await opened(tmp_path, first)
    new = await opened(tmp_path, second, reads)
    old = await opened(tmp_path, first, reads)
    assert reads == ["b"]
    assert (having(old, "dog"), having(new, "dog"), having(new, "cow")) == (["b"], [], ["b"])


async def test_trees_opened_at_once_share_the_work_and_each_sees_its_own_files(tmp_path):
    words, reads = ["cat", "dog", "cow", "hen"], []
    indexes = await asyncio.gather(*(opened(tmp_path, {"same": "fox", "own": word}, reads) for word in words))
    assert reads.count("same") == 1
    for word, index in zip(words, indexes, strict=True):
        assert [other for other in words if having(index, other)] == [word]


async def test_many_commits_leave_few_segments_and_no_file_is_lost(tmp_path):
    texts, reads = {}, []
    for number in range(20):
        texts[f"{number:02}.py"] = f"def name{number}(): cat"
        index = await opened(tmp_path, texts, reads)
    assert len(segments(tmp_path)) <= store.MOST_SMALL
    assert having(index, "cat") == reads == list(texts)
    assert [index.name(index.passages_of(file)[1]) for file in range(20)] == [f"name{n}" for n in range(20)]


async def test_old_versions_are_dropped_while_their_readers_go_on(tmp_path, monkeypatch):
    monkeypatch.setattr(store, "SPARE_BYTES", 0)
    first = await opened(tmp_path, {"a": "dog", "z.py": "def keep(): cat"})
    size = sum(path.stat().st_size for path in segments(tmp_path))
    for number in range(20):
        last = await opened(tmp_path, {"a": f"cow {number}", "z.py": "def keep(): cat"})
    assert sum(path.stat().st_size for path in segments(tmp_path)) < 3 * size
    assert (having(first, "dog"), having(last, "cat")) == (["a"], ["z.py"])
    assert last.name(last.passages_of(1)[1]) == "keep"


@pytest.mark.parametrize("kept_bytes", [0, 100])
async def test_a_segment_that_was_cut_short_is_rebuilt(tmp_path, kept_bytes):
    await opened(tmp_path, {"a": "cat"})
    (segment,) = segments(tmp_path)
    segment.write_bytes(segment.read_bytes()[:kept_bytes])
    assert having(await opened(tmp_path, {"a": "cat"}), "cat") == ["a"]
    assert not segment.exists()


async def test_a_cancelled_build_does_not_hold_up_the_next(tmp_path):
    reading = asyncio.Event()

    async def stuck(files):
        reading.set()
        await asyncio.Future()

    build = asyncio.create_task(open_index(tmp_path, [File("a", "cat", 3)], stuck))
    await reading.wait()
    build.cancel()
    assert having(await opened(tmp_path, {"a": "cat"}), "cat") == ["a"]


async def test_a_file_that_changes_while_it_is_read_is_not_remembered(tmp_path):
    async def changed(files):
        return [None]

    assert await open_index(tmp_path, [File("a", "cat", 3)], changed) is None
    assert having(await opened(tmp_path, {"a": "cat"}), "cat") == ["a"]


async def test_too_many_files_are_refused_with_the_remedy(tmp_path, monkeypatch):
    monkeypatch.setattr(store, "MOST_FILES", 1)
    with pytest.raises(Problem, match="smaller folder"):
        await opened(tmp_path, {"a": "cat", "b": "dog"})
