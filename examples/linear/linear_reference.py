import numpy as np
from numpy.typing import NDArray

Arrays = dict[str, NDArray[np.float64]]


def ref(inputs: Arrays, attributes: Arrays, version: str) -> Arrays:
    return {"y": inputs["x"].astype(np.float64) @ attributes["weights"].astype(np.float64).T}
