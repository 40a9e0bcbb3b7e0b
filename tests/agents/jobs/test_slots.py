import asyncio

from agents.jobs.slots import Slots


async def test_a_team_with_many_jobs_leaves_room_for_others_and_a_cancelled_job_frees_its_slot():
    slots, started = Slots(4), []

    async def job(team):
        async with slots.take(team):
            started.append(team)
            await asyncio.Future()

    jobs = [asyncio.create_task(job(team)) for team in (1, 1, 1, 1, 2, 2, 2, 3)]
    await asyncio.sleep(0)
    assert started == [1, 1, 2, 2]
    jobs[2].cancel()
    jobs[0].cancel()
    await asyncio.wait([jobs[0], jobs[2]])
    await asyncio.sleep(0)
    assert started == [1, 1, 2, 2, 3]
    for task in jobs:
        task.cancel()
