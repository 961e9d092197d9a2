import numpy as np
from numpy.typing import NDArray

Arrays = dict[str, NDArray[np.float64]]


def ref(inputs: Arrays, attributes: Arrays, version: str) -> Arrays:
    x, alpha = inputs["x"].astype(np.float64), attributes["alpha"][0]
    return {"y": x + np.sin(alpha * x) ** 2 / alpha}
