from storage import cards
from tests.support.record import add_run, add_team, transaction


def test_a_secret_in_a_title_is_redacted_before_the_title_is_cut(tmp_path):
    secret = "correct-horse-battery-staple"
    with transaction(tmp_path / "db", [secret]) as tx:
        run = add_run(tx, add_team(tx), "x" * 100 + secret + "y" * 100)
        assert "correct-horse" not in cards.get(tx, run.card).title
