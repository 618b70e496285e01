import pytest

from gramufen.metrics import (
    compute_auc,
    compute_classification_metrics,
    compute_confidence_intervals,
    compute_selective_metrics,
)


def test_metrics_worked_by_hand():
    metrics = compute_classification_metrics([True, False, False, False], [0.95, 0.95, 0.05, 0.05])
    assert metrics["fake"] == pytest.approx(
        {"posts": 1, "right": 1, "precision": 0.5, "recall": 1, "f1": 2 / 3}
    )
    assert metrics["f1_macro"] == pytest.approx((2 / 3 + 4 / 5) / 2)
    assert metrics["calibration_error"] == pytest.approx((0.45 + 0.05) / 2)
    assert compute_auc([True, False, False], [0.5, 0.9, 0.1], [1, 1, 3]) == 0.75


@pytest.mark.parametrize("label", ["fake", "real"])
def test_one_class_has_no_metric_that_needs_two(label):
    metrics = compute_classification_metrics([label == "fake"] * 2, [0.9, 0.1])
    assert metrics["accuracy"] == metrics[label]["recall"] == 0.5
    assert metrics["f1_macro"] is metrics["auc"] is metrics[label]["precision"] is None


def test_answered_metrics_leave_unsure_out():
    answered = compute_selective_metrics(
        [True, True, False, False], ["fake", "unsure", "fake", "real"]
    )
    assert answered == pytest.approx(
        {
            "share": 0.75,
            "accuracy": 2 / 3,
            "balanced_accuracy": 0.75,
            "real_called_fake": 0.5,
            "fake_called_real": 0,
            "fake_called_fake": 0.5,
        }
    )


def test_intervals_widen_when_posts_share_images():
    fake, p_fake = [True] * 200, [0.9] * 100 + [0.1] * 100
    by_post, by_image = (
        compute_confidence_intervals(fake, p_fake, [i // n for i in range(200)])["accuracy"]
        for n in (1, 50)
    )
    assert by_image[0] < 0.3 < by_post[0] and by_post[1] < 0.7 < by_image[1]
