import numpy as np
import pytest
from PIL import Image

import hopfield_circuit as hc

UPDATES = ["graded", "parallel", "sequential", "random"]


def patterns(count, n, seed=0):
    return np.random.default_rng(seed).choice([-1.0, 1.0], (count, n))


def overlaps(memory, wanted):
    return (hc.solve(memory, threads=1, seed=0).answers.solution * wanted).mean(axis=1)


@pytest.mark.parametrize("update", ["sequential", "parallel"])
def test_hebbian_recall_collapses_near_a_load_of_0_14(update):
    held = {}
    for count in (110, 140, 190):
        stored = patterns(count, 1000)
        held[count] = np.mean(overlaps(hc.Memory(stored, stored[:32], update=update), stored[:32]) > 0.9)
    assert held[110] > 0.95
    assert 0.5 < held[140] < 1
    assert held[190] < 0.2


@pytest.mark.parametrize("update", ["graded", "parallel"])
def test_the_projection_rule_holds_every_pattern_at_a_load_of_a_half(update):
    assert hc.solve(hc.Memory(patterns(500, 1000), rule="projection", update=update, steps=10)).valid_rate == 1


def test_storkeys_weights_are_those_of_his_rule():
    stored, w = patterns(4, 9), np.zeros((9, 9))
    for x in stored:
        h = np.array([[sum(w[i, k] * x[k] for k in range(9) if k not in (i, j)) for j in range(9)] for i in range(9)])
        w += (np.outer(x, x) - x[:, None] * h.T - h * x) / 9 * (1 - np.eye(9))
    np.testing.assert_allclose(hc.Memory(stored, rule="storkey").encode().circuit.T, w, atol=1e-14)


@pytest.mark.parametrize("update", UPDATES)
@pytest.mark.parametrize("rule", ["hebbian", "storkey", "projection"])
def test_noisy_and_partial_cues_are_recalled(rule, update):
    stored = patterns(5, 200)
    assert (overlaps(hc.Memory(stored, flip=0.15, hide=0.3, rule=rule, update=update), stored) == 1).all()


@pytest.mark.parametrize("update", ["parallel", "sequential"])
def test_discrete_updates_are_the_textbook_ones_and_hold_at_zero(update):
    stored, cues = patterns(6, 21), patterns(40, 21, 1)
    T, v, ties = stored.T @ stored - 6 * np.eye(21), cues.copy(), 0
    for group in [slice(None)] if update == "parallel" else range(21):
        field = v @ T[:, group]
        v[:, group], ties = np.where(field == 0, v[:, group], np.sign(field)), ties + (field == 0).sum()
    assert ties
    np.testing.assert_array_equal(hc.solve(hc.Memory(stored, cues, update=update, steps=1)).result.v, v)


@pytest.mark.parametrize("update", UPDATES)
def test_mixtures_and_inverses_are_named(update):
    stored = patterns(3, 300)
    memory = hc.Memory(stored, [stored[1], -stored[0], np.sign(stored.sum(axis=0))], update=update)
    answers = hc.solve(memory).answers
    assert answers.details["status"].tolist() == ["recalled", "inverted", "spurious"]
    assert answers.valid.tolist() == [True, False, False]


def test_a_cycle_is_named():
    assert hc.solve(hc.Memory([[1, 1]], [1, -1], update="parallel")).details["status"] == "cycle"


def test_patterns_of_0_and_1_come_back_as_such_from_a_cue_with_gaps():
    stored = (patterns(3, 64) > 0).reshape(3, 8, 8) * 1.0
    cue = stored[2].copy()
    cue[5:] = np.nan
    np.testing.assert_array_equal(hc.solve(hc.Memory(stored, cue)).solution, stored[2])


def test_large_images_are_recalled_from_files(tmp_path):
    dark = patterns(3, 120 * 150).reshape(3, 120, 150) > 0
    for k, image in enumerate(dark):
        Image.fromarray(~image).save(tmp_path / f"{k}.png")
    cue = np.where(dark[1], 0, 255).astype(np.uint8)
    cue[40:] = 128
    Image.fromarray(cue).convert("RGB").save(tmp_path / "cue.bmp")
    (tmp_path / "m.yaml").write_text("network: {kind: memory, images: [0.png, 1.png, 2.png], cue_images: [cue.bmp]}")
    np.testing.assert_array_equal(hc.solve(hc.load(tmp_path / "m.yaml").problem).solution > 0, dark[1])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"patterns": [[1, 2]]}, "two values"),
        ({"patterns": [[1, -1, 1]], "cues": [1, 1]}, "3 numbers"),
        ({"patterns": [[1, 0, 1]], "cues": [1, -1, 1]}, "alike"),
        ({"patterns": [[1, 1], [1, -1]], "rule": "projection"}, "Store fewer"),
        ({"images": ["absent.png"]}, "absent.png"),
        ({}, "patterns or images"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(hc.InputError, match=message):
        hc.Memory(**options).encode()
