"""The real `spaces` package, against a local mock of ZeroGPU's scheduler."""

import re
import time
from functools import partial
from pathlib import Path
from threading import Event
from unittest.mock import Mock
from urllib.parse import parse_qsl, urlsplit

import httpx
import pytest

from benchmarks import app as apps
from gramufen import Detector, Verdict, workload
from gramufen.inputs.chunks import ChunkSize
from gramufen.ui import zero_gpu
from tests.conftest import ROOT
from tests.servers import serve_responses
from tests.synthetic import encode_image, generate_scene
from tests.ui.actions import read_answers, request_check

TEXT = "A shark near the city street today"
JSON_HEADERS = {"Content-Type": "application/json"}
EVENT_HEADERS = {"Content-Type": "text/event-stream"}
GRANT = (
    200,
    JSON_HEADERS,
    b'{"idle": true, "nvidiaIndex": 0, "nvidiaUUID": "GPU-0", "allowToken": "a"}',
)
REFUSALS = {
    "no seconds left": (429, JSON_HEADERS, b'{"left": 0, "wait": 3600}'),
    "no runs left": (429, JSON_HEADERS, b'{"left": 100, "wait": 0}'),
    "expired token": (401, {}, b""),
    "no GPU": (503, {}, b""),
    "queue timeout": (200, EVENT_HEADERS, b"event: failed\n\n"),
    "scheduler down": (500, {}, b""),
}


class Space:
    """The app, and the scheduler that it calls."""

    def __init__(self):
        self.response = GRANT
        self.calls = []

    def respond(self, method, url, body):
        url = urlsplit(url)
        if url.path != "/schedule":
            return 200, {}, b""
        self.calls.append(dict(parse_qsl(url.query)))
        return self.response

    def send_request(self, send, image_seed, response=GRANT):
        """Call `send(http, image_path)`, and record its scheduler `calls` and traced `steps`."""
        self.response, self.calls = response, []
        previous_log = self.app.log.read_text()
        with httpx.Client(base_url=self.app.url, headers={"X-IP-Token": "a.e30.c"}) as http:
            files = {"files": encode_image(generate_scene(image_seed))}
            result = send(http, http.post("/gradio_api/upload", files=files).json()[0])
        self.steps = re.findall("step: (.*)", self.app.log.read_text().removeprefix(previous_log))
        return result


def request_table(http, image_path):
    """`emulated_gpu.py` makes this endpoint score its post as a large table."""
    *_, verdict = read_answers(http, "predict", TEXT, {"path": image_path})
    return verdict


@pytest.fixture(scope="module")
def space(tmp_path_factory, small_options):
    directory, space = tmp_path_factory.mktemp("space"), Space()
    (directory / "cgroup").write_text("0::/space\n")
    with serve_responses(space.respond) as scheduler_url, pytest.MonkeyPatch.context() as patch:
        patch.setattr(apps, "APP", Path(__file__).with_name("emulated_gpu.py"))
        patch.setenv("PYTHONPATH", str(ROOT))
        patch.setenv("SPACES_ZERO_GPU", "true")
        patch.setenv("SPACES_ZERO_DEVICE_API_URL", scheduler_url)
        patch.setenv("ZEROGPU_PROC_SELF_CGROUP_PATH", str(directory / "cgroup"))
        with apps.run_app(directory, *small_options) as space.app:
            patch.undo()
            yield space
    assert "Traceback" not in space.app.log.read_text()


def test_a_single_check_makes_no_gpu_call(space):
    html = space.send_request(lambda http, path: request_check(http, TEXT, [path], "small"), 5)
    assert "Download the report" in html
    assert space.calls == []


def test_a_table_uses_the_users_quota_and_the_cpu_repeats_nothing(space, small_detector):
    verdict = space.send_request(request_table, image_seed=0)
    (call,) = space.calls
    assert call["token"] == "a.e30.c"
    assert space.steps == ["predict in the worker", "prepare in the worker"]
    expected = small_detector.predict(TEXT, encode_image(generate_scene(0)))
    assert verdict["p_fake"] == pytest.approx(expected.p_fake, abs=0.01)
    assert len(verdict["matches"]) == 1


@pytest.mark.parametrize("refusal", REFUSALS)
def test_after_a_refusal_the_cpu_scores_the_table(space, refusal):
    assert "p_fake" in space.send_request(request_table, 6, REFUSALS[refusal])
    assert len(space.calls) == 1 and "predict in the server" in space.steps


def test_the_requested_duration_grows_with_the_work(small_detector):
    post = small_detector.preprocess(TEXT, generate_scene(1))
    seconds = [zero_gpu.estimate_duration("small", [post] * count) for count in (1, 100, 1000)]
    assert seconds == sorted(set(seconds))


def test_a_queued_call_is_abandoned_and_no_other_joins_its_queue(small_model, monkeypatch):
    is_granted = Event()

    def wait_in_queue(name, posts):
        is_granted.wait(60)
        return zero_gpu.GpuResult(detector.scorer.predict(posts), {})

    predict_on_gpu = Mock(side_effect=wait_in_queue)
    monkeypatch.setattr(zero_gpu, "_predict_on_gpu", predict_on_gpu)
    monkeypatch.setattr(zero_gpu, "WORKER_START_SECONDS", 0)
    monkeypatch.setattr(workload, "SECONDS_PER_CHARACTER", 0.005)
    detector = Detector.load(small_model, archive=False)
    detector.chunk_sizes = [ChunkSize(2, 1, 1000), ChunkSize(5, 1, 1000)]
    detector.remote_predictor = partial(zero_gpu.request_predictions, detector)
    texts = [f"shark number{index}" if index != 7 else "" for index in range(20)]

    def score_table():
        results = detector.predict_many((text, None) for text in texts)
        return [" ".join(r.graph.words) if isinstance(r, Verdict) else "" for r in results]

    assert score_table() == texts and predict_on_gpu.call_count == 1
    is_granted.set()
    while zero_gpu._is_call_overdue.is_set():
        time.sleep(0.01)
    monkeypatch.setattr(workload, "SECONDS_PER_CHARACTER", 10)
    assert score_table() == texts and predict_on_gpu.call_count == 1 + 5
