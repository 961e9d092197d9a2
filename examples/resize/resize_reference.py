import numpy as np
from numpy.typing import NDArray

Arrays = dict[str, NDArray[np.int64]]


def ref(inputs: Arrays, attributes: Arrays, version: str) -> Arrays:
    x, (height, width) = inputs["x"], inputs["size"]
    rows = np.arange(height) * x.shape[2] // height
    columns = np.arange(width) * x.shape[3] // width
    return {"y": x[:, :, rows[:, None], columns]}
