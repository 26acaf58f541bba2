"""Tell fours from nines when one mistake costs five times the other.

The handwritten digits come with scikit-learn (Alpaydin and Kaynak 1998). They are described at 4x4
pixels, so that there are mistakes to weigh.
"""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from PIL import Image
from sklearn.datasets import load_digits

import eyespot

digits = load_digits()
chosen = np.isin(digits.target, (4, 9))
images, labels = np.uint8(digits.images[chosen] * 15), digits.target[chosen]
for n in range(60):
    Path(f"digits/{labels[n]}").mkdir(parents=True, exist_ok=True)
    Image.fromarray(images[n]).save(f"digits/{labels[n]}/{n}.png")
images, is_four = images[60:], labels[60:] == 4

figure = Figure(figsize=(6, 3.2), layout="constrained")
axes = figure.subplots()
for kind, name in (("generative", "naive-bayes"), ("discriminative", "svm")):
    options = {"descriptor": "pixels", "classifier": name, "size": 4}
    model = eyespot.train_classifier("digits", method="window", **options)
    careful = model.with_losses({("4", "9"): 5, ("9", "4"): 1})
    answers = [careful.classify(image) for image in images]
    p_four = np.array([answer.probabilities[0] for answer in answers])
    assert [answer.class_name == "4" for answer in answers] == list(p_four > 1 / 6)

    thresholds = np.linspace(0.01, 0.99, 99)
    says_four = p_four > thresholds[:, None]
    risk = (5 * (is_four & ~says_four) + (~is_four & says_four)).mean(1)
    axes.plot(thresholds, risk, label=f"{kind}: {name}")
axes.axvline(1 / 6, color="grey", linestyle=":", label="the rule's threshold")
axes.set(xlabel="answer 4 above this P(4|x)", ylabel="mean loss", ylim=(0, 0.6))
axes.legend()
figure.savefig("risk.png")
