import numpy as np
from numpy.typing import NDArray

Arrays = dict[str, NDArray[np.float64]]


def ref(inputs: Arrays, attributes: Arrays, version: str) -> Arrays:
    x = inputs["x"].astype(np.float64)
    mean_square = np.mean(x * x, axis=-1, keepdims=True)
    return {"y": x / np.sqrt(mean_square + attributes["epsilon"][0]) * inputs["weight"]}
