"""Check one post."""

import json
from argparse import ArgumentParser, Namespace
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from gramufen.cli.options import add_model_options, escape_control_characters, load_detector

if TYPE_CHECKING:
    from gramufen.explanation.effects import Explanation
    from gramufen.verdict import Verdict

MAX_PHRASE_COUNT, MAX_PHRASE_LENGTH = 10, 80


def add_options(parser: ArgumentParser) -> None:
    add_model_options(parser)
    parser.add_argument("--text")
    parser.add_argument(
        "--image", type=Path, action="append", help="an image or a video; repeat it for up to ten"
    )
    parser.add_argument("--json", action="store_true")
    parser.add_argument("--explain", action="store_true", help="also show what moved the score")
    parser.set_defaults(run=predict)


def predict(args: Namespace) -> None:
    detector = load_detector(args)
    post = detector.preprocess(args.text, args.image)
    (verdict,) = detector.predict_batch([post])
    explanation = detector.explain_post(post) if args.explain else None
    if args.json:
        extra = {"explanation": asdict(explanation)} if explanation else {}
        print(json.dumps(verdict.to_dict() | extra))
        return
    lines = _format_evidence(verdict, len(post.files))
    lines += _format_prediction(verdict, detector.calibration.own_scores)
    if explanation:
        lines += _format_explanation(explanation)
    print("\n".join(map(escape_control_characters, lines)))


def _format_evidence(verdict: "Verdict", file_count: int) -> list[str]:
    """The assessment, and then each finding, the decisive one first."""
    from gramufen.evidence.fact_checks.check import FactCheck
    from gramufen.messages import describe_assessment, describe_location

    lines = [f"{verdict.assessment}: {describe_assessment(verdict)}."]
    for finding in sorted(verdict.findings, key=lambda f: f is not verdict.decisive_finding):
        if finding.summary:
            title = ", ".join(filter(None, [finding.title, describe_location(finding, file_count)]))
            lines.append(f"  {title}: {finding.summary} {finding.link or ''}".rstrip())
        if finding is verdict.decisive_finding and isinstance(finding, FactCheck):
            lines.append(f"    The post's words: “{finding.passage}”")
    notes = dict.fromkeys(provenance.note for provenance in verdict.provenances)
    return lines + [f"  {note}" for note in notes if note and len(notes) == 1]


def _format_prediction(verdict: "Verdict", has_own_scores: bool) -> list[str]:
    from gramufen import messages

    if not verdict.has_lean:
        return [f"Prediction: {verdict.label} (no score)", *verdict.notes]
    scores = {
        "text": verdict.p_fake_text if verdict.has_text_lean else None,
        "image": verdict.p_fake_image if verdict.has_image_lean else None,
        "agreement": verdict.agreement,
        "the classifier's own score": verdict.p_fake_uncalibrated if has_own_scores else None,
    }
    p_shown = verdict.p_fake_uncalibrated if has_own_scores else verdict.p_fake
    reliability = messages.describe_reliability(verdict.record, p_shown)
    lines = [
        f"Prediction: {verdict.label} (probability of fake {verdict.p_fake:.2f})",
        *(f"  {name}: {score:.2f}" for name, score in scores.items() if score is not None),
        f"{messages.describe_lean(p_shown)}. {reliability}",
    ]
    if verdict.unsure_because:
        lines.append(messages.ABSTENTION_MESSAGES[verdict.unsure_because])
    return [*lines, *verdict.notes, messages.SCORE_DISCLAIMER]


def _format_explanation(explanation: "Explanation") -> list[str]:
    phrases = (explanation.uncalibrated or explanation).phrases
    strongest = sorted(phrases, key=lambda phrase: -abs(phrase.effect))[:MAX_PHRASE_COUNT]
    lines = ["What moved the score, in points toward fake:"]
    for phrase in strongest:
        lines.append(f"  {100 * phrase.effect:+5.1f}  {phrase.text[:MAX_PHRASE_LENGTH]}")
    return lines if strongest else []
