import numpy as np


def ref(inputs, attributes, version):
    return {"y": np.outer(attributes["scales"], inputs["x"]).ravel()}
