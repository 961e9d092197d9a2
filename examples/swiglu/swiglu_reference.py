import numpy as np
from numpy.typing import NDArray

Arrays = dict[str, NDArray[np.float64]]


def ref(inputs: Arrays, attributes: Arrays, version: str) -> Arrays:
    gate, up = np.split(inputs["x"].astype(np.float64), 2, axis=-1)
    return {"y": gate / (1 + np.exp(-gate)) * up}
