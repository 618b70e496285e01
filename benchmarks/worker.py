"""Runs one detector, and responds to each line of JSON on stdin with one on stdout.

PYTHONPATH can select an earlier release, which then supports every task but "prediction".
"""

import json
import sys
import time
from typing import Any

from gramufen import Detector

SCORE_NAMES = "p_fake", "p_fake_text", "p_fake_image", "agreement"


def load_detector(runtime: str) -> Detector:
    if runtime in ("optimized", "reference"):
        return Detector.load(device="cpu", fast=runtime == "optimized")
    from benchmarks.peers import load_peer_detector

    return load_peer_detector(runtime)


def run_task(detector: Detector, task: str, posts: list[Any]) -> list[Any]:
    if task == "table":
        return list(detector.predict_many(posts))
    if task == "prediction":
        return [detector.scorer.predict([post])[0] for post in posts]
    verdicts = []
    for text, image in posts:
        verdicts.append(detector.predict(text, image))
        if task == "explanation":
            detector.explain(text, image)
    return verdicts


def summarize_verdict(verdict: Any) -> dict[str, Any]:
    return {name: getattr(verdict, name, None) for name in ("label", "assessment", *SCORE_NAMES)}


def main() -> None:
    detector = load_detector(sys.argv[1])
    for line in sys.stdin:
        task, posts = json.loads(line)
        if task == "prediction":  # Preprocessing is the same in every runtime, and is not timed.
            posts = [detector.preprocess(*post) for post in posts]
        start = time.perf_counter()
        verdicts = run_task(detector, task, posts)
        seconds = time.perf_counter() - start
        print(json.dumps([seconds, list(map(summarize_verdict, verdicts))]), flush=True)


if __name__ == "__main__":
    main()
