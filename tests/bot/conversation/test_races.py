from types import SimpleNamespace

from agents.approval import requests
from agents.approval.deadlines import remind_and_expire
from agents.messages.approvals import ApprovalRequest
from agents.messages.post import in_room, in_thread, post
from agents.messages.rooms import Notice
from agents.record.signing import Signer
from agents.teams.people import tell_owners
from bot.commands.declaration import Installation
from bot.conversation import membership, receipts, speech
from bot.conversation.dispatcher import Dispatcher
from bot.conversation.parcels import address
from bot.matrix.events import Echo, Membership, Said
from config.accounts import Account
from config.home import Home
from config.settings import Settings
from storage import approvals, outbox, rooms
from storage.approvals import Action
from tests.support.record import OWNER, add_run, add_team, transaction


def test_a_message_that_waited_when_its_dm_was_left_gets_a_new_room(tmp_path):
    with transaction(tmp_path / "db") as tx:
        add_team(tx)
        (opening,) = outbox.heads(tx)
        receipts.delivered(tx, opening.marker, "!old", None)
        tell_owners(tx, "Trouble")
        left = {"event_id": "$e", "room": "!old", "sender": OWNER, "at_ms": 1, "heard_by": Account.MANAGER}
        membership.changed(tx, Membership(user=OWNER, membership="leave", **left), {}, has_model=False)
        (opening,) = (head for head in outbox.heads(tx) if address(tx, head))
        receipts.delivered(tx, opening.marker, "!new", None)
        assert [(head.type, address(tx, head).room) for head in outbox.heads(tx)] == [("Trouble", "!new")]


def test_an_approve_that_was_typed_before_the_request_appeared_does_not_count(tmp_path):
    home = Home(tmp_path)
    installation = Installation(home, Settings(), Signer(home.signing_key), {})
    with transaction(home.database) as tx:
        team = add_team(tx)
        run = add_run(tx, team)
        rooms.bind(tx, rooms.of_team(team.id), "!room")
        terms = {"action": Action.MERGE, "requester": OWNER, "target": "main", "sha": "c", "suspect": True}
        requests.ask(tx, team, run, in_thread(run, Account.LEAD), ApprovalRequest(), **terms)
        here = {"room": "!room", "sender": OWNER, "heard_by": Account.ADMIN}
        marker = receipts.installation(tx) + requests.marker_of(1)
        receipts.echoed(tx, Echo(event_id="$request", at_ms=1000, marker=marker, **here))
        speech.said(tx, installation, Said(event_id="$late", at_ms=999, text="!approve api-1 anyway", **here))
        assert not approvals.votes(tx, 1)
        assert "before the request appeared" in str(outbox.waiting_for(tx, rooms.of_team(team.id)))


def test_runs_speak_one_at_a_time_and_a_reply_waits_for_none_of_them(tmp_path):
    dispatcher = Dispatcher(None, SimpleNamespace(user_ids={account: account for account in Account}))
    with transaction(tmp_path / "db") as tx:
        team = add_team(tx)
        runs = {account: add_run(tx, team) for account in (Account.FIXER, Account.VERIFIER)}
        tx.execute("DELETE FROM outbox")
        rooms.bind(tx, rooms.of_team(team.id), "!room")
        for account, run in runs.items():
            post(tx, in_thread(run, account), Notice(text="News"), run=run)
        post(tx, in_room(team.id, Account.ADMIN).but(target="$asked"), Notice(text="A reply"))
        parcels, look_again_at = dispatcher._choose(tx, set(), {})
        assert [parcel.letter.account for parcel in parcels] == [Account.FIXER, Account.ADMIN]
        assert look_again_at, "a letter that hangs must not hold up the next for long"


def test_a_deadline_that_fails_holds_up_no_other_teams(tmp_path):
    with transaction(tmp_path / "db") as tx:
        for name in ("broken", "sound"):
            run = add_run(tx, team := add_team(tx, name))
            terms = {"action": Action.MERGE, "requester": OWNER, "target": "main"}
            requests.ask(tx, team, run, in_thread(run, Account.LEAD), ApprovalRequest(), **terms)
        tx.execute("UPDATE approvals SET expires_at = 0, remind_at = NULL")
        tx.execute("UPDATE runs SET graph = '{}' WHERE card = 'broken-1'")
        assert len(remind_and_expire(tx)) == 1
        assert [approvals.get(tx, id).state for id in (1, 2)] == ["pending", "expired"]
