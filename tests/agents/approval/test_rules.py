from hypothesis import given
from hypothesis import strategies as st

from agents.approval.rules import counted
from config.team import TeamSettings
from storage.approvals import Action, Approval, Choice, Vote
from storage.grants import Rank

PEOPLE = ["@a:x", "@b:x", "@c:x"]
approvals = st.builds(
    Approval,
    team=st.just(1),
    run=st.just(1),
    action=st.just(Action.MERGE),
    target=st.just("main"),
    sha=st.just("c"),
    requester=st.sampled_from(PEOPLE),
    suspect=st.booleans(),
    requested_at=st.just(0),
    remind_at=st.none(),
    expires_at=st.just(10),
)
votes = st.builds(
    Vote,
    approval=st.just(0),
    person=st.sampled_from(PEOPLE),
    choice=st.sampled_from(Choice),
    note=st.just(""),
    event=st.just("$e"),
    encrypted=st.booleans(),
    at=st.integers(0, 12),
)
ranks = st.fixed_dictionaries(dict.fromkeys(PEOPLE, st.sampled_from(Rank)))
policies = st.builds(
    TeamSettings, self_approval=st.booleans(), approve_with=st.sampled_from(["reaction", "reply"])
)


@given(approvals, st.lists(votes, max_size=12), ranks, policies)
def test_exactly_the_entitled_people_who_approved_properly_count_and_each_once(approval, cast, rank, policy):
    entitled = {person for person in PEOPLE if rank[person] in (Rank.MAINTAINER, Rank.OWNER)}
    if not policy.self_approval:
        entitled -= {approval.requester}
    enough = {Choice.APPROVE_ANYWAY} if approval.suspect else {Choice.APPROVE_ANYWAY, Choice.APPROVE}
    proper = [
        v
        for v in cast
        if v.choice in enough and v.at < 10 and (v.encrypted or policy.approve_with != "reply")
    ]
    assert sorted(counted(approval, cast, rank.get, policy)) == sorted(entitled & {v.person for v in proper})


@given(approvals, st.lists(votes, max_size=12), ranks, policies, st.sampled_from(PEOPLE))
def test_revoking_someone_takes_away_their_approval_and_no_other(approval, cast, rank, policy, revoked):
    before = counted(approval, cast, rank.get, policy)
    after = counted(approval, cast, (rank | {revoked: Rank.STRANGER}).get, policy)
    assert after == tuple(person for person in before if person != revoked)
