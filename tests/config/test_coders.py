import pytest

from config.coders import BUILT_IN, Coder, CoderSettings, Tier
from config.document import read_document
from config.problem import Problem


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "patchroom.yaml").write_text(text)
        return read_document(tmp_path / "patchroom.yaml", CoderSettings)

    return read


def test_the_default_ladder_is_the_built_in_coder_if_there_is_a_model(read):
    assert read("model: openai:a").rungs() == [(Tier.SMART, BUILT_IN, Coder())]
    assert read("").rungs() == []


def test_rungs_come_lowest_first_however_they_are_written(read):
    settings = read("coders: {oc: {acp: opencode acp}}\nladder: {opus: oc, smart: builtin}")
    assert settings.rungs() == [("smart", BUILT_IN, Coder()), ("opus", "oc", Coder(acp=("opencode", "acp")))]
    assert CoderSettings.model_validate(settings.model_dump()) == settings


def test_coders_without_a_ladder_are_used_in_order(read):
    settings = read("coders: {b: {model: 'openai:b'}, a: {acp: [opencode, acp]}}")
    assert [rung[:2] for rung in settings.rungs()] == [("smart", "b"), ("reasoning", "a")]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (
            "coders: {quick: {model: 'a:b'}}\nladder: {smart: quik}",
            "line 2: .*no coder quik. Did you mean quick",
        ),
        ("ladder: {smart: other}", "no coder other. Add it to `coders`.$"),
        ("ladder: {resoning: builtin}", "no tier resoning. Did you mean reasoning"),
        ("coders: {a: {modle: 'a:b'}}\nladder: {smart: a}", "coders.a.modle. Did you mean model"),
        ("coders: {a: {network: true}}", "are for an ACP agent"),
    ],
)
def test_a_mistake_names_its_remedy(read, text, said):
    with pytest.raises(Problem, match=said):
        read(text)


@pytest.mark.parametrize(
    ("coder", "url", "key"),
    [
        (Coder(), "http://top/v1", "top-key"),
        (Coder(model="OpenAI:b"), "http://top/v1", "top-key"),
        (Coder(model="openai:b", model_api_key="own-key"), "http://top/v1", "own-key"),
        (Coder(model="anthropic:b"), "", None),
        (Coder(model_base_url="http://other/v1"), "http://other/v1", None),
    ],
)
def test_the_top_level_key_goes_only_where_the_top_level_model_is(coder, url, key):
    top = CoderSettings(model="openai:a", model_base_url="http://top/v1", model_api_key="top-key")
    own = top.model_of(coder)
    assert (own.model_base_url, own.model_api_key and own.model_api_key.get_secret_value()) == (url, key)
