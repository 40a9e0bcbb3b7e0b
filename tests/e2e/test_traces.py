import json
import threading

from tests.support.collector import Collector, attributes
from tests.support.listening import eventually
from tests.support.patchroom import PATIENCE, calc_repo, good_fix, open_office
from tests.support.repos import git

SECRET = "quince-and-medlar"


async def test_a_run_that_spans_a_kill_is_one_connected_trace(synapse, tmp_path):
    with Collector() as collector:
        env = {
            "OTEL_EXPORTER_OTLP_ENDPOINT": collector.url,
            "OTEL_EXPORTER_OTLP_HEADERS": f"x-key={SECRET}",
            "OTEL_SERVICE_NAME": "bots",
            "OTEL_METRIC_EXPORT_INTERVAL": "500",
        }
        async with open_office(synapse, tmp_path / "home", model=True, env=env) as office:
            killed = threading.Event()
            office.model.script("fixer", lambda _: killed.wait(PATIENCE) and "", good_fix())
            repo = calc_repo(tmp_path / "calc")
            (repo / "calc.py").write_text(f"# {SECRET}\n{(repo / 'calc.py').read_text()}")
            git(repo, "commit", "-am", "Leak a key")
            room = await office.team("calc", repo)
            await room.send("!fix half(3) gives 1")
            await eventually(lambda: office.model.asked("fixer") and collector.spans("chat")[1:], PATIENCE)
            await office.bots.kill()
            killed.set()
            assert "half" not in collector.everything

            office.bots.env["OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"] = "true"
            await office.bots.start()
            request = await room.expect("approval")
            await eventually(lambda: depths(collector).get("approvals") == 1, PATIENCE)
            await office.owner.react(request, "👍")
            bundle = await room.bundle("calc-1")
            (root,) = await eventually(lambda: collector.spans("run"), PATIENCE)
            (wait,) = await eventually(lambda: collector.points("patchroom.approval.wait"), PATIENCE)

    spans = [span for span in collector.spans() if span.attributes.get("patchroom.card") == "calc-1"]
    assert {span.trace for span in spans} == {bundle["run"]["trace_id"]}
    assert {(span.resource["service.name"], span.attributes["patchroom.team"]) for span in spans} == {
        ("bots", "calc")
    }
    steps = {span.id: span for span in spans if span.parent == root.id}
    assert [step.name for step in steps.values()] == [f"step {step['member']}" for step in bundle["steps"]]
    leaves = [span for span in spans if span != root and span.id not in steps]
    assert {(steps[leaf.parent].name, leaf.name) for leaf in leaves} >= {
        ("step lead", "chat scripted"),
        ("step fixer", "chat scripted"),
        ("step verifier", "gate"),
    }

    answered = [leaf for leaf in leaves if "gen_ai.usage.input_tokens" in leaf.attributes]
    assert (
        sum(call.attributes["patchroom.tokens"] for call in answered) == root.attributes["patchroom.tokens"]
    )
    fix = next(call.attributes for call in answered if steps[call.parent].name == "step fixer")
    assert "half(3) gives 1" in json.loads(fix["gen_ai.input.messages"])[0]["parts"][0]["content"]
    assert "# [redacted]" in fix["gen_ai.input.messages"]
    assert "n / 2" in fix["gen_ai.output.messages"]
    assert SECRET not in collector.everything
    assert {request.headers["x-key"] for request in collector.requests} == {SECRET}

    (approval,) = bundle["approvals"]
    assert (wait.count, attributes(wait)["patchroom.approval.outcome"]) == (1, "granted")
    assert abs(wait.sum - (approval["votes"][0]["at"] - approval["requested_at"]) / 1000) < 1
    since_the_kill = [call for call in answered if "gen_ai.input.messages" in call.attributes]
    (tokens,) = collector.points("patchroom.tokens")
    assert tokens.as_double == sum(call.attributes["patchroom.tokens"] for call in since_the_kill)
    assert attributes(collector.points("patchroom.cost")[0]) == {"patchroom.team": "calc"}


def depths(collector):
    points = collector.points("patchroom.queue.depth")
    return {attributes(point)["patchroom.queue"]: point.as_int for point in points}
