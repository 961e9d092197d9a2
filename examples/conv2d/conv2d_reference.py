import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

Arrays = dict[str, NDArray[np.float64]]


def ref(inputs: Arrays, attributes: Arrays, version: str) -> Arrays:
    (dy, dx), (sy, sx), (top, left, bottom, right), (group,) = (
        attributes[name].astype(int) for name in ("dilations", "strides", "pads", "group")
    )
    x = np.pad(inputs["x"].astype(np.float64), [(0, 0), (0, 0), (top, bottom), (left, right)])
    weight = inputs["weight"]
    reach = ((weight.shape[2] - 1) * dy + 1, (weight.shape[3] - 1) * dx + 1)
    windows = sliding_window_view(x, reach, (2, 3))[:, :, ::sy, ::sx, ::dy, ::dx]
    groups = zip(np.split(windows, group, axis=1), np.split(weight, group), strict=True)
    y = np.concatenate([np.einsum("nkhwij,mkij->nmhw", *pair) for pair in groups], axis=1)
    return {"y": y + inputs.get("bias", np.zeros(1))[:, None, None]}
