"""Scores JSON columns with a SavedModel, in a process that has only TensorFlow.

Usage: python bare_model.py MODEL < columns.json
"""

import json
import sys

import tensorflow as tf

columns = json.load(sys.stdin)
signatures = tf.saved_model.load(sys.argv[1]).signatures
rows = range(len(next(iter(columns.values()))))


def score(indices):
    inputs = {name: tf.constant([values[i] for i in indices]) for name, values in columns.items()}
    return signatures["serving_default"](**inputs)


def as_example(row):
    example = tf.train.Example()
    for name, values in columns.items():
        if isinstance(values[row], str):
            example.features.feature[name].bytes_list.value.append(values[row].encode())
        elif values[row] == values[row]:
            example.features.feature[name].float_list.value.append(values[row])
    return example.SerializeToString()


together = score(rows)
from_examples = signatures["serve_examples"](examples=tf.constant([as_example(i) for i in rows]))
answer = {
    "together": together["probabilities"].numpy().tolist(),
    "alone": [score([i])["probabilities"].numpy()[0].tolist() for i in rows],
    "reversed": score(rows[::-1])["probabilities"].numpy()[::-1].tolist(),
    "examples": from_examples["probabilities"].numpy().tolist(),
    "mutual_information": together["mutual_information"].numpy().tolist(),
    "prediction": [name.decode() for name in together["prediction"].numpy()],
    "modules": sorted({name.partition(".")[0] for name in sys.modules}),
}
print(json.dumps(answer))
