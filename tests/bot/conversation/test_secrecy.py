from types import SimpleNamespace

from agents.teams import sign_in
from bot.commands.console import ConsoleLink
from bot.conversation import receipts
from bot.conversation.dispatcher import Dispatcher
from bot.matrix.events import Echo
from config.accounts import Account
from storage import outbox, rooms
from tests.support.record import OWNER, transaction


def test_a_first_direct_message_waits_until_its_room_is_encrypted_and_its_reader_invited(tmp_path):
    dispatcher = Dispatcher(None, SimpleNamespace(user_ids={Account.MANAGER: "@manager:example.org"}))

    def due():
        parcels, _ = dispatcher._choose(tx, set(), {})
        return [parcel.letter.type for parcel in parcels]

    with transaction(tmp_path / "db") as tx:
        sign_in.send(tx, OWNER, ConsoleLink(credential=1, url="http://127.0.0.1"))
        opening, link = sorted(outbox.waiting_for(tx, rooms.of_person(OWNER)), key=lambda letter: letter.id)
        marker = receipts.installation(tx) + opening.stamp
        receipts.echoed(tx, Echo.model_construct(marker=marker, room="!dm"))
        assert rooms.room_of(tx, link.place) == "!dm"
        assert due() == ["OpenDirectRoom"]
        receipts.delivered(tx, opening.marker, "!dm", None)
        assert due() == ["ConsoleLink"]
