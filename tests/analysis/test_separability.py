from dataclasses import replace

import numpy as np
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import RidgeClassifier
from sklearn.metrics import balanced_accuracy_score, silhouette_score
from sklearn.model_selection import KFold, cross_val_predict

from skillrag.analysis.separability.claim import judge_claim
from skillrag.analysis.separability.classifier import held_out_predictions
from skillrag.analysis.separability.controls import CONTROLS, Sample, control_inputs
from skillrag.analysis.separability.linear_probe import Separability, separability
from skillrag.analysis.separability.silhouette import silhouette
from skillrag.trace import Passage

LAYERS = (3, 6, 9)


def samples(gap, words=False, seed=0, planted=1):
    random, found = np.random.default_rng(seed), []
    for n in range(60):
        label, states = "abc"[n % 3], random.normal(size=(3, 120))
        states[planted, 20 * (n % 3) : 20 * (n % 3) + 20] += gap
        question = f"{label if words else ''} q{n}"
        # Two near-identical rounds per question: noise would score well if they were split.
        found += [
            Sample(states + random.normal(size=(3, 120)) / 9, label, question, r, 9, "")
            for r in (1, 2)
        ]
    return found


def test_a_sample_without_its_text_is_the_same_to_every_control():
    passages = (Passage("a", "Oda Lind", "Oda Lind was raised in Tromso."),)
    worded = [
        Sample(np.zeros(1), "a", question, 1, 9, "", reply, passages[:held])
        for question, reply, held in [
            ("Where was Oda Lind raised?", "In Tromso, in the north.", 1),
            ("Where is the Lind house?", "", 1),
            ("Who raised ODA?", "Her aunt, in Bergen.", 0),
        ]
    ]
    bare = [each.without_text() for each in worded]
    assert not any(word in repr(bare).lower() for word in ("oda", "tromso", "aunt"))
    expected, found = (control_inputs(each, list(CONTROLS)) for each in (worded, bare))
    for name in CONTROLS:
        # The words' columns come in another order.
        assert np.allclose(
            found[name] @ found[name].T, expected[name] @ expected[name].T, atol=1e-5
        )


def verdict(**results):
    return judge_claim("M", results)


def test_planted_clusters_are_found_in_their_layer_alone():
    result = separability(samples(gap=1.5), LAYERS)
    assert (result.holds, result.layer, result.p, result.n) == (True, 6, 0.001, 120)
    assert result.intervals["score"].low > 0.85
    assert result.intervals["silhouette"].low > 0.1
    assert max(result.shuffled, result.text_only, result.circumstances_only) < 0.5
    assert [layer.score.value > 0.5 for layer in result.layers] == [False, True, False]
    assert all(row[label] >= 36 for label, row in result.confusion.items())
    assert verdict(skill=result).sentence.startswith("Yes. The hidden states of M tell ")


def test_noise_is_not_found():
    results = [separability(samples(gap=0, seed=seed), LAYERS) for seed in range(5)]
    assert not any(result.holds for result in results)
    assert 0.3 < np.mean([layer.p for result in results for layer in result.layers]) < 0.7
    assert max(abs(result.silhouette) for result in results) < 0.05
    claim = verdict(skill=results[0])
    assert (claim.answer, claim.findings[0].answer) == ("No", "No")
    assert "not clearly above chance" in claim.findings[0].reason


def test_the_best_layer_does_not_rescue_the_claim():
    result = separability(samples(gap=1.5, planted=2), LAYERS)
    assert (result.layers[2].p, result.holds) == (0.001, False)


@pytest.mark.parametrize(
    ("found", "control"),
    [
        (samples(gap=1.5, words=True), "the question's words gets 100%"),
        (
            [replace(it, source=it.label) for it in samples(gap=1.5)],
            "length and data set gets 100%",
        ),
    ],
)
def test_clusters_that_a_control_explains_do_not_count(found, control):
    result = separability(found, LAYERS)
    assert (result.p, result.holds) == (0.001, False)
    assert control in verdict(skill=result).findings[0].reason


def test_the_verdict_says_how_much_held_and_how_much_was_tested():
    strong, noise = (separability(samples(gap), LAYERS) for gap in (1.5, 0))
    partly = verdict(skill=noise, fixable=strong)
    assert (partly.verdict, partly.answer) == ("holds in part", "Partly")
    assert "1 of 2 tests" in partly.sentence
    assert [each.answer for each in partly.findings] == ["No", "Yes"]
    assert "the one test" in verdict(skill=strong, fixable=Separability({})).sentence
    circular = replace(strong, router_reading_states="diagnosis")
    assert verdict(skill=circular, fixable=noise).answer == "No"
    assert verdict(skill=Separability({})).verdict == "untested"


def test_too_few_questions_give_no_score():
    result = separability(samples(gap=2)[:24], LAYERS)
    assert (result.score, result.holds, result.classes) == (None, None, {"a": 4, "b": 4, "c": 4})
    rare = [replace(it, label="rare") for it in samples(gap=2)[:4]]
    result = separability(rare + samples(gap=2)[4:], LAYERS)
    assert (list(result.confusion), result.n) == (["a", "b", "c"], 116)
    assert "rare" in result.note


def test_the_classifier_does_as_well_as_scikit_learns_on_unequal_classes():
    random, labels = np.random.default_rng(0), np.repeat([0, 1, 2], [300, 80, 40])
    inputs = random.normal(size=(420, 12)) + 1.5 * np.eye(12)[labels]
    folds = list(KFold(5, shuffle=True, random_state=0).split(inputs))
    shuffles = [random.permutation(labels) for _ in range(120)]
    ours = held_out_predictions(inputs, np.array([*shuffles, labels]), folds)
    theirs = cross_val_predict(RidgeClassifier(class_weight="balanced"), inputs, labels, cv=folds)
    assert balanced_accuracy_score(labels, ours[-1]) == pytest.approx(
        balanced_accuracy_score(labels, theirs), abs=0.04
    )
    assert (ours[-1] == held_out_predictions(inputs, labels[None], folds)[0]).all()


def test_a_class_between_two_others_is_found_as_by_scikit_learns_discriminants():
    random, labels = np.random.default_rng(0), np.tile([0, 1, 2], 100)
    inputs = random.normal(size=(300, 60)) + 4 * np.outer(labels, np.eye(60)[0])
    folds = list(KFold(5).split(inputs))
    plain, ours = (held_out_predictions(inputs, labels[None], folds, it)[0] for it in (False, True))
    theirs = cross_val_predict(LinearDiscriminantAnalysis(), inputs, labels, cv=folds)
    assert (ours == labels).mean() == pytest.approx((theirs == labels).mean(), abs=0.04)
    assert (plain == labels).mean() < (ours == labels).mean() - 0.1


def test_the_silhouette_is_scikit_learns():
    random, labels = np.random.default_rng(0), np.repeat([0, 1, 2], [30, 12, 8])
    vectors = random.normal(size=(50, 12)) + 3 * np.eye(12)[labels] + 5
    found = silhouette(vectors, labels, np.arange(50))
    expected = silhouette_score(vectors - vectors.mean(0), labels, metric="cosine")
    assert found.low < found.value < found.high
    assert found.value == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("seed", range(3))
def test_a_silhouette_lies_inside_its_interval_though_resampling_biases_it(seed):
    noise = np.random.default_rng(seed).normal(size=(240, 64))
    width = silhouette(noise, np.arange(240) % 8, np.arange(240))
    assert width.low < width.value < width.high
