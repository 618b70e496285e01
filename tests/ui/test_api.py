import base64
import errno
import json
import os
import re
import shutil
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import gradio as gr
import httpx
import psutil
import pytest
from gradio_client import Client, handle_file
from gradio_client.exceptions import AppError
from PIL import Image

from benchmarks.app import run_app
from gramufen import limits
from gramufen.classifier.scorer import MAX_POST_TOKENS
from gramufen.ui.examples import AI_SOURCE_XMP
from gramufen.ui.guard import translate_errors
from tests.conftest import ROOT, run_python
from tests.inputs.variants import generate_bad_files, generate_variants
from tests.servers import serve_responses
from tests.synthetic import encode_image, generate_scene
from tests.ui.actions import FILE_META, read_answers, request_check
from tests.ui.conftest import encode_clip

MCP_HEADERS = {"Accept": "application/json, text/event-stream"}


@pytest.fixture(scope="module")
def client(app):
    return Client(app.url, verbose=False)


def request_verdict(http, text, image):
    """Return the verdict, or the error's message."""
    (answer,) = read_answers(http, "predict", text, image)
    return answer


@pytest.fixture
def http(app):
    with httpx.Client(base_url=app.url, timeout=120) as http:
        yield http


def to_inline_file(data):
    return {"url": "data:image/png;base64," + base64.b64encode(data).decode(), **FILE_META}


def send_mcp_request(http, method, **parameters):
    body = {"jsonrpc": "2.0", "id": 1, "method": method, "params": parameters}
    stream = http.post("/gradio_api/mcp/", json=body, headers=MCP_HEADERS).text
    return json.loads(re.findall("data: (.*)", stream)[-1])["result"]


def call_tool(http, name, **arguments):
    return send_mcp_request(http, "tools/call", name=name, arguments=arguments)["content"][0][
        "text"
    ]


def test_the_examples_in_the_docs(app, small_detector, photos, tmp_path):
    page = (
        (ROOT / "docs/api.md").read_text(encoding="utf-8").replace("http://127.0.0.1:7860", app.url)
    )
    blocks = dict(re.findall(r"```(python|sh)\n(.*?)```", page, re.DOTALL))
    shutil.copy(photos / "rocket.jpg", tmp_path / "photo.jpg")
    expected = small_detector.predict("A rocket on its launch pad", tmp_path / "photo.jpg")
    label, p_fake = run_python("-c", blocks["python"], cwd=tmp_path).stdout.split()[-2:]
    assert (label, float(p_fake)) == (expected.label, pytest.approx(expected.p_fake, abs=1e-3))
    printed = subprocess.run(
        ["sh", "-c", blocks["sh"]], cwd=tmp_path, capture_output=True, text=True
    ).stdout
    (verdict,) = json.loads(printed.partition("data: ")[2])
    assert verdict.keys() == expected.to_dict().keys() and verdict["p_fake"] == pytest.approx(
        float(p_fake)
    )


def test_only_the_documented_endpoints_are_public_and_either_input_may_be_left_out(client, photos):
    assert list(client.view_api(print_info=False, return_format="dict")["named_endpoints"]) == [
        "/predict",
        "/search",
    ]
    assert client.predict(text="just some words", api_name="/predict")["p_fake_image"] is None
    assert (
        client.predict(image=handle_file(photos / "rocket.jpg"), api_name="/predict")["p_fake_text"]
        is None
    )


def test_photos_reach_the_model_as_they_were_saved(client, http, small_detector, photos, tmp_path):
    for name, _, data in generate_variants(Image.open(photos / "coffee.png"))[5:]:
        (tmp_path / name).write_bytes(data)
        uploaded = client.predict(None, handle_file(tmp_path / name), api_name="/predict")
        expected = small_detector.predict(None, data)
        assert uploaded["p_fake"] == pytest.approx(expected.p_fake, abs=1e-3), name
        assert request_verdict(http, None, to_inline_file(data))["p_fake"] == uploaded["p_fake"], (
            name
        )


def test_bad_files_get_their_message(client, http, tmp_path):
    for name, data, cause in generate_bad_files(generate_scene(1)):
        (tmp_path / name).write_bytes(data)
        with pytest.raises(AppError, match=cause):
            client.predict("text", handle_file(tmp_path / name), api_name="/predict")
        assert re.search(cause, request_verdict(http, "text", to_inline_file(data)))


def test_no_address_is_fetched_and_no_server_file_is_read(http, photos):
    requests = []
    with serve_responses(lambda *request: requests.append(request) or (200, {}, b"")) as address:
        for image in (
            {"path": f"{address}/a.jpg"},
            {"url": f"{address}/a.jpg"},
            {"path": str(photos / "rocket.jpg")},
        ):
            assert "Upload the file itself" in request_verdict(http, "text", image | FILE_META)
        assert "must be a string" in request_verdict(
            http, {"path": f"{address}/a.jpg", **FILE_META}, None
        )
        assert "fetches no address" in http.get(f"/gradio_api/file={address}/a.jpg").text
        assert "Upload the file itself" in request_check(
            http, "text", [f"{address}/a.jpg"], "small"
        )
        for image in f"{address}/a.jpg", {"path": str(photos / "rocket.jpg"), **FILE_META}:
            assert "Upload the file itself" in call_tool(http, "check_post", image=image)
    assert not requests
    assert http.get(f"/gradio_api/file={photos / 'camera.png'}").status_code == 403


def test_limits(http):
    assert next(read_answers(http, "predict", "only the first value"))["label"]
    assert http.post("/gradio_api/call/predict", content=b"{").status_code == 422
    assert "10" in request_verdict(
        http, None, [to_inline_file(encode_image(generate_scene(1)))] * 11
    )
    assert "limit is 30,000" in request_verdict(http, "a" * 30_001, None)
    body = b" " * (limits.MAX_REQUEST_BYTES + 1)
    for content in body, iter([body]):  # With its length declared, and without.
        reply = http.post(
            "/gradio_api/call/predict",
            content=content,
            headers={"Content-Type": "application/json"},
        )
        assert reply.status_code == 413
    files = {"files": bytes(limits.MAX_IMAGE_BYTES + 1)}
    (path,) = http.post("/gradio_api/upload", files=files).json()
    assert "100 MB" in request_verdict(http, None, {"path": path})


def test_an_abandoned_upload_is_no_fault_of_the_servers(app, http):
    start = (
        b"POST /gradio_api/upload HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9000\r\n"
        b"Content-Type: multipart/form-data; boundary=b\r\n\r\n--b\r\n"
    )
    with socket.create_connection((http.base_url.host, http.base_url.port)) as connection:
        connection.sendall(start)
    assert request_verdict(http, "The next user", None)["label"]
    assert "Traceback" not in app.log.read_text()


def test_it_listens_on_loopback_with_analytics_and_history_off(app, http):
    listening = [
        c.laddr.ip for c in psutil.Process(app.pid).net_connections() if c.status == "LISTEN"
    ]
    config = http.get("/config").json()
    assert (
        listening == ["127.0.0.1"] and not config["analytics_enabled"] and not config["run_history"]
    )


def test_the_answer_carries_the_evidence(http):
    tagged = encode_image(generate_scene(0), "JPEG", quality=95, xmp=AI_SOURCE_XMP.encode())
    verdict = request_verdict(http, "The river rose overnight", to_inline_file(tagged))
    (match,) = verdict["matches"]
    assert (match["date"], match["url"]) == ("2019-03-04", "https://desk.example/flood?a=1&b=2")
    assert verdict["provenance"]["declared_ai"]
    assert {"fact_checks", "image_text", "record"} <= verdict.keys()
    assert verdict["assessment"] == "false image" and verdict["is_search_complete"]
    objections = [finding["objection"] for finding in verdict["findings"]]
    assert objections == ["seen before as false", "declared AI image"]


def test_an_album_and_a_video_are_accepted_and_findings_name_their_file(client, tmp_path):
    generate_scene(1).save(tmp_path / "new.png")
    generate_scene(0).save(tmp_path / "known.png")
    album = [handle_file(tmp_path / name) for name in ("new.png", "known.png")]
    (match,) = client.predict(None, album, api_name="/predict")["matches"]
    assert (match["media_index"], match["timestamp"]) == (1, None)

    (tmp_path / "clip.mp4").write_bytes(encode_clip())
    (match,) = client.predict(None, handle_file(tmp_path / "clip.mp4"), api_name="/predict")[
        "matches"
    ]
    assert match["media_index"] == 0 and 2 <= match["timestamp"] < 4


def test_the_check_and_the_search_are_mcp_tools(http):
    tools = send_mcp_request(http, "tools/list")["tools"]
    assert [tool["name"] for tool in tools] == ["check_post", "search_archive"]
    image = to_inline_file(encode_image(generate_scene(0)))["url"]
    verdict = json.loads(call_tool(http, "check_post", text="The river rose", image=image))
    assert verdict["assessment"] == "false image" and "graph" not in verdict
    assert json.loads(call_tool(http, "search_archive", query="river"))["checks"] == []
    assert "limit is 30,000" in call_tool(http, "check_post", text="a" * 30_001)


def test_a_photo_with_odd_metadata_gets_its_verdict(client):
    for photo in sorted((ROOT / "tests/inputs/photos").glob("exif_*")):
        assert client.predict(None, handle_file(photo), api_name="/predict")["label"]


def test_a_fault_of_the_servers_is_named_without_its_paths():
    for error, cause in [
        (ZeroDivisionError("/srv/private"), "ZeroDivisionError"),
        (OSError(errno.ENOSPC, "No space left on device", "/srv/private"), "No space left"),
    ]:
        with pytest.raises(gr.Error, match=cause) as raised, translate_errors():
            raise error
        assert "private" not in raised.value.message


def test_calls_at_the_text_limit_do_not_grow_the_server(app, http, client):
    """By default Gradio keeps 10,000 answers, and this one takes 20 MB with its 70,000 edges."""
    text = "a " * (limits.MAX_TEXT_CHARACTERS // 2)
    sizes = []
    for _ in range(4):
        assert len(request_verdict(http, text, None)["graph"]["words"]) == MAX_POST_TOKENS
        client.predict(text, None, api_name="/predict")
        sizes.append(psutil.Process(app.pid).memory_info().rss)
    assert min(sizes[2:]) < max(sizes[:2]) + 25e6


def test_a_busy_server_answers_each_caller_and_then_forgets(small_options, tmp_path):
    def send_request(number):
        kind, text = number % 4, f"shark private{number}"
        if kind == 0:
            photo = encode_image(generate_scene(number, (120, 90)))
            (path,) = http.post("/gradio_api/upload", files={"files": photo}).json()
            return (
                request_verdict(http, text, {"path": path, **FILE_META})["graph"]["words"]
                == text.split()
            )
        if kind == 1:
            return "not a readable photo" in request_verdict(http, text, to_inline_file(b"junk"))
        if kind == 2:
            return "limit is" in request_verdict(http, text * 3000, None)
        return request_verdict(http, text, None)["graph"]["words"] == text.split()

    def list_stored_files():
        return {Path(parent, name) for parent, _, names in os.walk(app.temp) for name in names}

    with (
        run_app(tmp_path, *small_options, "--keep-uploads", "8") as app,
        httpx.Client(base_url=app.url, timeout=120) as http,
        ThreadPoolExecutor(8) as callers,
    ):
        examples = list_stored_files()
        assert all(callers.map(send_request, range(48)))
        assert list_stored_files() > examples
        deadline = time.monotonic() + 60
        while list_stored_files() != examples and time.monotonic() < deadline:
            time.sleep(0.5)
        assert list_stored_files() == examples
        assert not re.search("private|Traceback", app.log.read_text())

        for route in "call/verdict", "call/v2/predict":
            reply = httpx.post(f"{app.url}/gradio_api/{route}", json={"data": ["a", None]})
            assert (reply.status_code, "/predict" in reply.json()["detail"]) == (400, True)
