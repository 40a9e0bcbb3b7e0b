import pytest

from agents.search.locate import locate_commit, warm
from tests.support.repos import commit, git, make_repo

SHOP = {
    "shop/__init__.py": "from shop.pricing import apply_discount\n",
    "shop/pricing.py": (
        "from shop.money import cents\n\nVAT_RATE = 20\n\n\ndef add_tax(price):\n"
        "    return price * VAT_RATE\n\n\n"
        "def apply_discount(price, percent):\n    return cents(price * percent)\n"
    ),
    "shop/money.py": "def cents(amount):\n    return int(amount)\n",
    "shop/checkout.py": (
        "from shop import apply_discount\n\n\ndef pay(order):\n    if not order:\n"
        '        raise ValueError(f"nothing is left in basket number {order}")\n'
        "    return apply_discount(order, 1) + apply_discount(order, 2)\n"
    ),
    "shop/east.py": "def ship(parcel):\n    return parcel\n",
    "shop/west.py": "def ship(parcel):\n    return parcel\n",
    "web/menu.ts": "export function toggleMenu() {\n  return null\n}\n",
    "tests/test_pricing.py": "import shop\n\n\ndef test_discount():\n    shop.apply_discount(1, 2)\n",
    "README.md": "# Shop\n\nCall apply_discount for a discount.\n",
    "deploy.yaml": "replicas: 3\n",
}


@pytest.fixture
def shop(tmp_path):
    return make_repo(tmp_path / "shop", SHOP)


@pytest.fixture
def search(shop, tmp_path):
    async def search(text, at="HEAD", **options):
        sha = git(shop, "rev-parse", at)
        return await locate_commit(shop / ".git", sha, text, cache=tmp_path / "cache", **options)

    return search


@pytest.mark.parametrize(
    ("text", "path", "symbol", "line", "why"),
    [
        (
            "shop.apply_discount() is off by one",
            "shop/pricing.py",
            "apply_discount",
            10,
            "defines apply_discount",
        ),
        ("VAT_RATE", "shop/pricing.py", "VAT_RATE", 3, "defines VAT_RATE"),
        ("Toggling the menus does nothing", "web/menu.ts", "toggleMenu", 1, "Toggling"),
        (
            "Odd\nValueError: nothing is left in basket number 7",
            "shop/checkout.py",
            "pay",
            4,
            "has the text of",
        ),
        (
            "Odd\nSee https://example.org/o/r/blob/3f2a/shop/west.py#L2 for ship",
            "shop/west.py",
            "ship",
            2,
            "names",
        ),
        (
            'Odd\n  File "/srv/shop/east.py", line 2, in ship\n  File "/srv/shop/west.py", line 2, in ship',
            *("shop/west.py", "ship", 2, "the trace ends in it at line 2"),
        ),
        ('Odd\n  File "/srv/shop/pricing.py", line 11, in add_tax', "shop/pricing.py", "add_tax", 6, "trace"),
        ("tests for the discount", "tests/test_pricing.py", "test_discount", 4, "matches"),
    ],
)
async def test_the_first_hit_has_the_file_the_definition_and_the_reason(
    search, text, path, symbol, line, why
):
    first = (await search(text))[0]
    assert (first.path, first.symbols[0], first.line) == (path, symbol, line)
    assert why in "; ".join(first.why)


async def test_a_method_is_put_before_its_class(shop, search):
    commit(shop, {"shop/queue.py": "class WaitingList:\n    def reverse(self):\n        pass\n"})
    first = (await search("Reversing a WaitingList fails"))[0]
    assert (first.symbols, first.line) == (("WaitingList.reverse", "WaitingList"), 2)


async def test_a_failing_tests_siblings_do_not_crowd_out_the_code(shop, search):
    commit(shop, {f"tests/test_{name}.py": "def test_it():\n    assert discount\n" for name in "abcdef"})
    hits = await search("FAILED tests/test_pricing.py::test_discount - assert 1 == 2", top=2)
    assert {hit.path for hit in hits} == {"tests/test_pricing.py", "shop/pricing.py"}


async def test_other_text_files_win_when_the_report_is_about_them(search):
    assert (await search("Typo in the README about a discount"))[0].path == "README.md"
    assert (await search("Too few replicas"))[0].path == "deploy.yaml"


async def test_a_frame_in_another_package_is_not_taken_for_ours(search):
    hits = await search('ship fails\n  File "/env/site-packages/other/shop/west.py", line 2, in ship')
    assert hits
    assert "trace" not in str([hit.why for hit in hits])


async def test_a_matching_test_leads_to_the_code_that_it_imports(shop, search):
    commit(shop, {"tests/test_abroad.py": "from shop.west import ship\n\n\ndef test_customs(): ship(1)\n"})
    first = next(hit for hit in await search("A parcel is stuck at customs") if hit.path.startswith("shop/"))
    assert first.path == "shop/west.py"
    assert "tests/test_abroad.py matches and imports it" in first.why


async def test_a_commit_with_a_similar_subject_breaks_a_tie(shop, search):
    commit(shop, {"shop/east.py": SHOP["shop/east.py"] + "\n"}, "Tidy up")
    commit(shop, {"shop/west.py": SHOP["shop/west.py"] + "\n"}, "Send heavy parcels by sea freight")
    first = (await search("Heavy parcels miss the sea freight"))[0]
    assert first.path == "shop/west.py"
    assert "changed by “Send heavy parcels by sea freight”" in first.why


async def test_an_earlier_fix_breaks_a_tie(search):
    assert (await search("parcel"))[0].path == "shop/east.py"
    assert (await search("parcel", earlier_fixes=["gone.py", "shop/west.py"]))[0].path == "shop/west.py"


async def test_a_result_does_not_depend_on_what_the_cache_held_before(shop, search, tmp_path):
    await warm(shop / ".git", git(shop, "rev-parse", "HEAD"), cache=tmp_path / "cache")
    head = commit(shop, {"shop/east.py": None, "shop/money.py": "def cents(price): return price\n"})
    text = "apply_discount gives a parcel the wrong price"
    assert await search(text) == await locate_commit(shop / ".git", head, text, cache=tmp_path / "fresh")
    assert "shop/east.py" in [hit.path for hit in await search(text, at="HEAD~")]


@pytest.mark.parametrize("text", ["", "?!", "zebra"])
async def test_a_report_with_no_word_of_the_project_finds_nothing(search, text):
    assert await search(text) == []


@pytest.mark.parametrize("files", [{}, {"a.bin": b"cart\0"}, {"empty.py": ""}])
async def test_a_tree_with_no_text_finds_nothing(tmp_path, files):
    head = git(make_repo(tmp_path / "bare", files), "rev-parse", "HEAD")
    assert await locate_commit(tmp_path / "bare/.git", head, "cart", cache=tmp_path / "cache") == []
