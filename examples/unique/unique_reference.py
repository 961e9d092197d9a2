import numpy as np
from numpy.typing import NDArray

Arrays = dict[str, NDArray[np.int32]]


def ref(inputs: Arrays, attributes: Arrays, version: str) -> Arrays:
    values = np.unique(inputs["x"])
    return {"values": values, "count": np.array(values.size, np.int32)}
