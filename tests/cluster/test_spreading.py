import ipaddress
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import skillrag
from skillrag.loop.calibration import load_calibration
from skillrag.study.store import Study
from tests.cluster.conftest import environment, family, free_port, kill_family, wait_until
from tests.conftest import SMALL_MODEL
from tests.scripted import LIBRARY

QUESTIONS = 24
STUDY = ["study", "q.jsonl", "--name", "s", "--collection", "ferries", "--model", "scripted"]
STUDY += ["--method", "single", "--method", "skill", "--passage-tokens", "16"]


class Caller:
    """The machine on which the commands are typed."""

    def __init__(self, home, cluster):
        self.home, self.variables = home, environment(home, cluster.scratch)

    def run(self, *arguments, status=0):
        command = [sys.executable, "-m", "skillrag", *arguments]
        done = subprocess.run(
            command, cwd=self.home, env=self.variables, capture_output=True, text=True, timeout=240
        )
        assert done.returncode == status, done.stderr
        assert "Traceback" not in done.stderr
        return done

    def error(self, *arguments):
        return self.run(*arguments, status=1).stderr.splitlines()[-1]

    @property
    def study(self):
        return Study("s", self.home / "studies" / "s.sqlite")

    def stored(self):
        traces = [self.study.trace(*key, states=True) for key in self.study.finished()]
        states = [np.stack([each.states for each in trace.rounds]).tolist() for trace in traces]
        return self.study.note("setup"), [trace.to_dict() for trace in traces], states


@pytest.fixture(scope="module")
def new_caller(cluster, tmp_path_factory):
    def make():
        caller = Caller(tmp_path_factory.mktemp("caller"), cluster)
        passages = [{"id": it.id, "title": it.title, "text": it.text} for it in LIBRARY.passages]
        questions = [
            {
                "id": f"q{n}",
                "question": f"Where was {'odd' if n % 2 else 'Red'} ferry {n}x directed?",
                "answers": ["Tromso"],
            }
            for n in range(QUESTIONS)
        ]
        for name, rows in {"p.jsonl": passages, "q.jsonl": questions}.items():
            (caller.home / name).write_text("\n".join(map(json.dumps, rows)))
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("SKILLRAG_HOME", str(caller.home))
            skillrag.index(caller.home / "p.jsonl", name="ferries")
        return caller

    return make


@pytest.fixture
def caller(new_caller):
    """It has no orders, so it would fail if it loaded the model itself."""
    return new_caller()


@pytest.fixture(scope="module")
def plain(new_caller):
    """The same study without Ray."""
    caller = new_caller()
    (caller.home / "orders.json").write_text("{}")
    caller.run(*STUDY)
    assert len(caller.study.finished()) == 2 * QUESTIONS
    return caller


def test_the_cluster_listens_on_loopback_alone(cluster):
    sockets = [each for process in family(cluster.pid) for each in process.net_connections()]
    addresses = {ipaddress.ip_address(each.laddr.ip) for each in sockets}
    assert addresses
    assert all((getattr(each, "ipv4_mapped", None) or each).is_loopback for each in addresses)


def test_a_study_is_shared_by_question_and_stored_as_a_plain_one(cluster, caller, plain):
    cluster.order({}, {})
    assert json.loads(caller.run(*STUDY, "--json", "--ray").stdout)["questions"] == QUESTIONS
    assert caller.stored() == plain.stored()
    first, second = (node.asked() for node in cluster.nodes)
    assert first and second and not set(first) & set(second)
    assert sorted(first + second) == sorted((plain.home / "asked").read_text().split())
    assert not any((node.home / "studies").exists() for node in cluster.nodes)


def test_a_calibration_is_as_a_plain_one_and_a_recording_uses_it(cluster, caller, new_caller):
    cluster.order({}, {})
    alone = new_caller()
    (alone.home / "orders.json").write_text("{}")
    command = ["calibrate", "--set", "q.jsonl", "ferries", "--model", "scripted"]
    alone.run(*command)
    caller.run(*command, "--ray", cluster.address)
    expected, found = (
        load_calibration(next(each.home.glob("calibrations/*.safetensors")))
        for each in (alone, caller)
    )
    assert found.card == expected.card
    np.testing.assert_equal(vars(found.probes), vars(expected.probes))
    caller.run("record", "--name", "s", "--limit", "2", "--model", "scripted", "--ray")
    assert len(caller.study.questions()) == 2 and caller.study.note("setup")["calibration"]


def test_with_no_worker_left_it_says_so_and_the_same_command_resumes(cluster, caller, plain):
    cluster.order({"die after": 12}, {"die after": 20})
    assert caller.error(*STUDY, "--ray").startswith("skillrag: No Ray worker is left")
    assert 0 < len(caller.study.finished()) < 2 * QUESTIONS
    cluster.order({"fail on": "23"}, {"fail on": "23"})
    assert caller.error(*STUDY, "--ray").endswith("The first is q23: RuntimeError: boom")
    cluster.order({}, {"refuse": "It is gated."})
    assert "It is gated." in caller.run(*STUDY, "--ray").stderr
    assert (set(cluster.nodes[0].asked()), caller.stored()) == ({"23"}, plain.stored())


@pytest.mark.parametrize(
    ("orders", "message"),
    [
        ([{}, {"weights": "tuned"}], "runs scripted in full (weights tuned)"),
        ([{"refuse": "It is gated."}] * 2, "(127.0.0.1): It is gated."),
    ],
)
def test_workers_without_one_model_are_refused(cluster, caller, orders, message):
    cluster.order(*orders)
    assert message in caller.error(*STUDY, "--ray")
    assert not (caller.home / "studies").exists()


def test_a_wrong_address_is_one_line(caller):
    address = f"127.0.0.1:{free_port()}"
    (line,) = caller.run(*STUDY, "--ray", address, status=1).stderr.splitlines()
    assert f"Found no Ray cluster at {address}" in line


def test_a_wrong_token_is_named(cluster, caller):
    caller.variables["RAY_AUTH_TOKEN"] = "mistyped"
    assert "token is missing or wrong" in caller.error(*STUDY, "--ray", cluster.address)


@pytest.mark.model
def test_a_real_model_runs_with_no_weights_on_the_calling_machine(caller, new_caller):
    alone = new_caller()
    command = [*STUDY[:6], "--method", "single", "--limit", "2", "-k", "1"]
    command += ["--passage-tokens", "16", "--model", SMALL_MODEL, "--precision", "full"]
    alone.run(*command)
    caller.variables |= {"HF_HUB_CACHE": str(caller.home / "none"), "HF_HUB_OFFLINE": "1"}
    caller.run(*command, "--ray")
    (setup, traces, states), (plain_setup, plain_traces, plain_states) = (
        each.stored() for each in (caller, alone)
    )
    assert setup == plain_setup
    for trace, expected in zip(traces, plain_traces, strict=True):
        for field in ("text", "passages"):
            assert trace["rounds"][-1][field] == expected["rounds"][-1][field]
    np.testing.assert_allclose(states, plain_states, atol=0.01)


def test_a_node_killed_mid_run_changes_nothing_that_is_stored(cluster, caller, plain):
    """Last in this file, since the cluster does not get its node back."""
    cluster.order({}, {"hang after": 5})
    survivor, victim = cluster.nodes
    with ThreadPoolExecutor(1) as background:
        running = background.submit(caller.run, *STUDY, "--ray", cluster.address)
        wait_until(lambda: (victim.home / "hanging").exists() or running.done())
        kill_family(victim.pid)
        assert "Note: Lost worker" in running.result().stderr
    assert set(victim.asked()) & set(survivor.asked())
    assert caller.stored() == plain.stored()
