"""`gramufen score --engine ray` on two nodes."""

import io
import os
import signal
import subprocess
import sys
import time
from dataclasses import replace
from importlib.util import find_spec

import psutil
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image

from gramufen import CheckpointError, InputError, cli, limits
from gramufen.batch.distributed.cluster import plan_workers
from gramufen.batch.distributed.worker import DetectorSpec
from gramufen.inputs.tables.dataset import ParquetDataset
from tests.batch.conftest import SMALL_CHECKPOINT
from tests.batch.ray_cluster import ROOT, EchoSpec, start_two_nodes

TIMEOUT_SECONDS = 300


@pytest.fixture(scope="module")
def address():
    if not find_spec("ray") or sys.platform != "linux":
        pytest.skip("needs the ray extra, on Linux")
    with start_two_nodes() as address:
        yield address


def wait_for_files(directory, pattern, count, driver):
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while len(paths := list(directory.glob(pattern))) < count:
        assert time.monotonic() < deadline and driver.poll() is None
        time.sleep(0.1)
    return paths


def test_cluster_listens_on_loopback_only(address):
    processes = psutil.Process().children(recursive=True)
    commands = {process: " ".join(process.cmdline()) for process in processes}
    hosts = {
        connection.laddr.ip.removeprefix("::ffff:")
        for process, command in commands.items()
        if "ray" in command
        for connection in process.net_connections()
        if connection.status == psutil.CONN_LISTEN
    }
    assert hosts == {"127.0.0.1"}
    assert not any("dashboard.py" in command for command in commands.values())


def test_killing_a_worker_or_the_driver_loses_and_duplicates_no_row(address, tmp_path):
    texts = [f"post{index}" for index in range(40)]
    texts[20] = "block"
    pq.write_table(pa.table({"text": texts}), tmp_path / "in.parquet")
    (log := tmp_path / "log").mkdir()
    command = [
        sys.executable,
        "-m",
        "tests.batch.ray_cluster",
        log,
        "score",
        tmp_path / "in.parquet",
    ]
    command += [
        "-o",
        tmp_path / "out",
        "--engine=ray",
        f"--ray-address={address}",
        "--batch-size=2",
    ]

    with subprocess.Popen(command, cwd=ROOT) as driver:
        try:
            (first_attempt,) = wait_for_files(log, "block.*", 1, driver)
            os.kill(int(first_attempt.suffix[1:]), signal.SIGKILL)
            wait_for_files(log, "block.*", 2, driver)  # Another process has retried the batch.
        finally:
            driver.kill()
    assert not list((tmp_path / "out").glob("*.parquet"))

    for path in log.iterdir():
        path.unlink()
    (log / "release").touch()
    subprocess.run(command, cwd=ROOT, check=True, timeout=TIMEOUT_SECONDS)
    output = pq.read_table(tmp_path / "out")
    assert output["text"].to_pylist() == output["notes"].to_pylist() == texts
    assert list(log.glob("block.*")) and not list(log.glob("post0.*"))  # Saved work was kept.
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["scored.parquet"]


def test_a_worker_s_error_reaches_the_user(address, tmp_path, monkeypatch):
    pq.write_table(pa.table({"text": ["no backbone"]}), tmp_path / "in.parquet")
    monkeypatch.setattr(DetectorSpec, "create", lambda *arguments: EchoSpec(tmp_path))
    arguments = ["score", str(tmp_path / "in.parquet"), "-o", str(tmp_path / "out"), "--engine=ray"]
    with pytest.raises(SystemExit, match="^Error: No backbone.$"):
        cli.main([*arguments, f"--ray-address={address}", "--workers=1"])


def test_a_private_cluster_starts_without_an_address(address, tmp_path):
    pq.write_table(pa.table({"text": ["a", "b"]}), tmp_path / "in.parquet")
    command = [sys.executable, "-m", "tests.batch.ray_cluster", tmp_path, "score"]
    command += [tmp_path / "in.parquet", "-o", tmp_path / "out", "--engine=ray", "--workers=1"]
    process = subprocess.run(command, cwd=ROOT, capture_output=True, timeout=TIMEOUT_SECONDS)
    assert process.stdout.startswith(b"2 rows: 2 no evidence."), process.stderr
    assert all(
        b"post/s" in line or b"s/post" in line for line in process.stderr.strip().splitlines()
    )


def test_results_equal_the_local_engine_s(address, tmp_path):
    Image.radial_gradient("L").save(tmp_path / "a.png")
    Image.linear_gradient("L").save(buffer := io.BytesIO(), "PNG")
    hoax = "The city will shut off all tap water on Friday"
    texts = [hoax, "people in the street", "council meeting today", "", "the old bridge", hoax]
    images = [None, {"path": "a.png"}, {"bytes": buffer.getvalue()}, None, {"path": "gone"}, None]
    pq.write_table(pa.table({"text": texts, "image": images}), tmp_path / "in.parquet")
    (tmp_path / "checks.csv").write_text("image,rating\na.png,False")
    archive = f"--archive={tmp_path / 'desk.sqlite'}"
    from gramufen.archive.database import Archive
    from gramufen.classifier.checkpoint import load_checkpoint

    Archive.create(
        tmp_path / "desk.sqlite", load_checkpoint(SMALL_CHECKPOINT).manifest.model.image_backbone
    )
    cli.main(["archive", "add", str(tmp_path / "checks.csv"), archive])

    arguments = ["score", str(tmp_path / "in.parquet"), f"--model={SMALL_CHECKPOINT}", archive]
    arguments += ["--device=cpu", "--batch-size=2", "-o"]
    cli.main([*arguments, str(tmp_path / "local.parquet")])
    cli.main([*arguments, str(tmp_path / "out"), "--engine=ray", f"--ray-address={address}"])
    expected, actual = pq.read_table(tmp_path / "local.parquet"), pq.read_table(tmp_path / "out")
    assert actual.schema == expected.schema
    for actual_row, expected_row in zip(actual.to_pylist(), expected.to_pylist(), strict=True):
        assert actual_row.pop("image") == expected_row.pop("image")
        assert actual_row == pytest.approx(expected_row, abs=1e-3)
    assert actual["cluster_size"].to_pylist() == [2, 1, 1, 1, 1, 2]
    assert actual["assessment"][1].as_py() == "false image" and actual["p_fake_image"][2].is_valid


def test_worker_uses_the_driver_s_archives_and_checkpoint(empty_archive, tmp_path, monkeypatch):
    import torch

    monkeypatch.setenv("GRAMUFEN_ARCHIVE", str(empty_archive))
    spec = DetectorSpec.create(str(SMALL_CHECKPOINT), "main", "cpu", archive=None)
    scorer = spec.load_scorer(tmp_path, torch.get_num_threads())
    copy, shipped = scorer.keywords["predict_many"].__self__.archives
    assert (copy.path.parent, shipped.path.parent.name) == (tmp_path, "checkpoints")
    assert copy.path.read_bytes() == empty_archive.read_bytes()
    with pytest.raises(CheckpointError, match="another shipped archive"):
        replace(spec, shipped_archive_digest="other").load_scorer(tmp_path, torch.get_num_threads())
    with pytest.raises(CheckpointError, match="the driver has other"):
        replace(spec, checkpoint_version="other").load_scorer(tmp_path, torch.get_num_threads())


@pytest.mark.parametrize(
    ("nodes", "worker_count", "use_gpu", "expected"),
    [
        ([{"CPU": 1}, {"CPU": 1}], None, False, (2, 1)),
        ([{}, {"CPU": 16}, {"CPU": 8}], None, False, (6, 4)),
        ([{"CPU": 16}], 2, False, (2, 8)),
        ([{"CPU": 2}, {"CPU": 16, "GPU": 2}], None, True, (2, 8)),
    ],
)
def test_worker_plan(nodes, worker_count, use_gpu, expected):
    assert plan_workers(nodes, worker_count, use_gpu) == expected


def test_a_plan_that_would_wait_forever_is_refused():
    with pytest.raises(InputError, match="at most 2 workers"):
        plan_workers([{"CPU": 2}], 3, use_gpu=False)
    with pytest.raises(InputError, match="no node with a GPU"):
        plan_workers([{"CPU": 2}], None, use_gpu=True)


def test_dataset_has_no_size_limit_and_detects_changes(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_TABLE_BYTES", 1)
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 1)
    posts = pa.table({"text": ["a", "b", "c"], "day": ["mon", "mon", "tue"]})
    pq.write_to_dataset(posts, tmp_path, ["day"])
    dataset = ParquetDataset(tmp_path)
    assert [row.cells for row in dataset] == [["a", "mon"], ["b", "mon"], ["c", "tue"]]
    pq.write_table(pa.table({"text": ["new", "c"]}), next(tmp_path.glob("day=tue/*")))
    with pytest.raises(InputError, match="changed during the run"):
        list(dataset)
