"""Whether a passage asserts a claim, denies it or is only related to it.

An NLI model's label misses claims in slang, and takes a quoted or reported claim for an asserted
one. So a small classifier, fitted by train/stance, reads its hidden features instead, with
sentence vectors and cue words.
"""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import regex
import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from gramufen.encoders.sentences import GRANITE, MINILM
from gramufen.evidence.fact_checks.check import Stance
from gramufen.evidence.fact_checks.cues import has_cue
from gramufen.evidence.fact_checks.retrieval import Retriever
from gramufen.model.config import Backbone

NLI_MODEL = Backbone(
    id="MoritzLaurer/mDeBERTa-v3-base-mnli-xnli",
    revision="8adb042d524ecd5c26d3e3ba0e3fbcf7e2d0864c",
)
SENTENCE_ENCODERS = GRANITE, MINILM
WEIGHTS_PATH = Path(__file__).with_name("stance.safetensors")
CLASSES = "asserts", "denies", "mentions", "related"  # "mentions": asks, reports or mocks.
HIDDEN_SIZE = 256
# Probabilities, chosen on the development posts. A publisher's wording is a worse hypothesis than
# a statement, and a feed holds far more of them, so it needs a higher one.
ASSERTS_THRESHOLD, PUBLISHED_ASSERTS_THRESHOLD, DENIES_THRESHOLD = 0.6, 0.85, 0.88

NUMBER = regex.compile(r"(?<!covid-?)\b\d+", regex.IGNORECASE)
YEAR = regex.compile(r"(?<![0-9])(?:19|20)[0-9]{2}(?![0-9])")
QUESTION_MARK = regex.compile(r"[?؟]")
FINAL_QUESTION_MARK = regex.compile(r"[?؟]\W*$")
OPENING_QUOTE = regex.compile(r"(?:^|[\s:])'")


class StancePair(NamedTuple):
    passage: str  # The sentence or run of a post that is nearest to the claim.
    context: str  # The passage with its neighboring sentences.
    claim: str
    is_published_wording: bool = False  # False for the catalog's statements and the desk's claims.


class StanceFeatures(NamedTuple):
    summary: Tensor  # (pairs, 20): NLI logits, cosines and cues.
    hidden: Tensor  # (pairs, 9984): the NLI model's pooled layers, and a difference of vectors.


def classify_stances(pairs: Sequence[StancePair], retriever: Retriever) -> list[Stance]:
    """The stance of each of `pairs`. With no pairs, the cross-encoder is not loaded."""
    if not pairs:
        return []
    features = torch.cat(compute_features(pairs, retriever), dim=1)
    probabilities = _load_classifier()(features).softmax(dim=1)
    stances: list[Stance] = []
    for pair, (asserts, denies, _, _) in zip(pairs, probabilities.tolist(), strict=True):
        threshold = PUBLISHED_ASSERTS_THRESHOLD if pair.is_published_wording else ASSERTS_THRESHOLD
        if _names_another_year(pair):
            stances.append("related")
        elif asserts >= threshold or _is_verbatim(pair):
            stances.append("asserts")
        else:
            stances.append("denies" if denies >= DENIES_THRESHOLD else "related")
    return stances


def compute_features(pairs: Sequence[StancePair], retriever: Retriever) -> StanceFeatures:
    cross_encoder = retriever.encoders.get_cross_encoder(NLI_MODEL)
    outputs = cross_encoder([(pair.context, pair.claim) for pair in pairs])
    logits, pooled_layers = outputs[:, :3], outputs[:, 3:]
    passages, contexts, claims = (
        retriever.embed([getattr(pair, name) for pair in pairs], SENTENCE_ENCODERS)
        for name in ("passage", "context", "claim")
    )
    cosines = [  # One for each encoder.
        (vectors * claims).unflatten(1, (len(SENTENCE_ENCODERS), -1)).sum(dim=2)
        for vectors in (passages, contexts)
    ]
    cues = torch.tensor([_list_cues(pair) for pair in pairs], dtype=torch.float32)
    return StanceFeatures(
        summary=torch.cat([logits - logits.mean(dim=1, keepdim=True), *cosines, cues], dim=1),
        hidden=torch.cat([pooled_layers, contexts - claims], dim=1),
    )


def _list_cues(pair: StancePair) -> list[bool]:
    """A word such as "hoax" refutes a claim, unless the claim itself calls something a hoax."""
    passage, context, claim, _ = pair
    surroundings = context.replace(passage, " ")
    claim_refutes, passage_refutes = has_cue("refutation", claim), has_cue("refutation", passage)
    claim_numbers, post_numbers = set(NUMBER.findall(claim)), set(NUMBER.findall(context))
    return [
        claim_refutes,
        passage_refutes and claim_refutes,
        passage_refutes and not claim_refutes,
        has_cue("refutation", surroundings),
        has_cue("attribution", passage) and not has_cue("attribution", claim),
        has_cue("attribution", surroundings),
        has_cue("question", context),
        bool(QUESTION_MARK.search(passage)),
        bool(FINAL_QUESTION_MARK.search(context)),
        bool(OPENING_QUOTE.search(context)),
        bool(claim_numbers - post_numbers),
        bool(claim_numbers - post_numbers and post_numbers - claim_numbers),
        passage != context,
    ]


def _names_another_year(pair: StancePair) -> bool:
    """Who won in 2024 says nothing about 2020, though the two sentences are nearly the same."""
    post_years, claim_years = set(YEAR.findall(pair.context)), set(YEAR.findall(pair.claim))
    return bool(post_years and claim_years) and post_years.isdisjoint(claim_years)


def _is_verbatim(pair: StancePair) -> bool:
    """Whether the post says the claim and nothing else. A question asserts nothing."""
    context, claim = (text.casefold().rstrip(".!。। ") for text in (pair.context, pair.claim))
    return context == claim and not QUESTION_MARK.search(context)


def create_classifier(feature_size: int) -> nn.Sequential:
    """Features (pairs, feature_size) to logits (pairs, CLASSES)."""
    return nn.Sequential(
        nn.Linear(feature_size, HIDDEN_SIZE),
        nn.GELU(),
        nn.Dropout(0.4),
        nn.Linear(HIDDEN_SIZE, len(CLASSES)),
    )


@cache
def _load_classifier() -> nn.Module:
    weights = {name: tensor.float() for name, tensor in load_file(WEIGHTS_PATH).items()}
    with torch.device("meta"):
        classifier = create_classifier(weights["0.weight"].shape[1])
    classifier.load_state_dict(weights, strict=True, assign=True)
    return classifier.eval().requires_grad_(False)
